package main

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-acme/bug"
	"example.com/terraform-provider-acme/client"
)

type queueResource struct{ base }

type queueModel struct {
	ID                types.String `tfsdk:"id"`
	Name              types.String `tfsdk:"name"`
	Description       types.String `tfsdk:"description"`
	RetentionMinutes  types.Int64  `tfsdk:"retention_minutes"`
	DelaySeconds      types.Int64  `tfsdk:"delay_seconds"`
	VisibilitySeconds types.Int64  `tfsdk:"visibility_seconds"`
	MaxRetries        types.Int64  `tfsdk:"max_retries"`
	Topics            []string     `tfsdk:"topics"`
	Policy            types.String `tfsdk:"policy"`
	Revision          types.Int64  `tfsdk:"revision"`
}

func (*queueResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	setting := schema.Int64Attribute{Optional: true, Computed: true, PlanModifiers: keepInt}
	revision := schema.Int64Attribute{Computed: true}
	if bug.StaleComputed {
		revision.PlanModifiers = keepInt
	}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":                 schema.StringAttribute{Computed: true, PlanModifiers: keepString},
		"name":               schema.StringAttribute{Required: true, PlanModifiers: replaceString},
		"description":        schema.StringAttribute{Optional: true},
		"retention_minutes":  setting,
		"delay_seconds":      setting,
		"visibility_seconds": setting,
		"max_retries":        setting,
		"topics":             schema.SetAttribute{Optional: true, ElementType: types.StringType},
		"policy":             schema.StringAttribute{Optional: true},
		"revision":           revision,
	}
}

func (*queueResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if bug.AlwaysRecomputed && !req.Plan.Raw.IsNull() {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("revision"), types.Int64Unknown())...)
	}
}

func (m *queueModel) expand() client.QueueRequest {
	request := client.QueueRequest{
		Name:              m.Name.ValueString(),
		Description:       m.Description.ValueString(),
		RetentionSeconds:  optionalInt(m.RetentionMinutes, 60),
		DelaySeconds:      optionalInt(m.DelaySeconds, 1),
		VisibilitySeconds: optionalInt(m.VisibilitySeconds, 1),
		MaxRetries:        optionalInt(m.MaxRetries, 1),
		Topics:            m.Topics,
		Policy:            json.RawMessage(m.Policy.ValueString()),
	}
	switch {
	case bug.LastItemOnly && len(m.Topics) > 0:
		request.Topics = m.Topics[len(m.Topics)-1:]
	case bug.GetOk && m.MaxRetries.ValueInt64() == 0:
		request.MaxRetries = nil
	case bug.WrongUnit:
		request.RetentionSeconds = optionalInt(m.RetentionMinutes, 1)
	case bug.SwappedFields:
		request.DelaySeconds, request.VisibilitySeconds = request.VisibilitySeconds, request.DelaySeconds
	case bug.QuotedTwice:
		request.Description = strconv.Quote(request.Description)
	}
	return request
}

// flatten keeps the user's spelling of the name and the policy.
func (m *queueModel) flatten(queue *client.Queue) {
	m.ID = types.StringValue(queue.ID)
	m.Description = stringOrNull(queue.Description)
	m.RetentionMinutes = types.Int64Value(queue.RetentionSeconds / 60)
	m.DelaySeconds = types.Int64Value(queue.DelaySeconds)
	m.VisibilitySeconds = types.Int64Value(queue.VisibilitySeconds)
	m.MaxRetries = types.Int64Value(queue.MaxRetries)
	m.Revision = types.Int64Value(queue.Revision)
	if len(queue.Topics) > 0 || m.Topics != nil {
		m.Topics = queue.Topics
	}
	if !strings.EqualFold(m.Name.ValueString(), queue.Name) || bug.CaseSensitive {
		m.Name = types.StringValue(queue.Name)
	}
	if !client.SameJSON(m.Policy.ValueString(), queue.PolicyText()) || bug.JSONAsText {
		m.Policy = stringOrNull(queue.PolicyText())
	}
}

func (r *queueResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan queueModel
	if !succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) {
		return
	}
	queue, err := r.api.CreateQueue(ctx, plan.expand())
	if failed(&resp.Diagnostics, "creating queue", err) {
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), queue.ID)...)
	if queue, err = r.api.GetNewQueue(ctx, queue.ID); !failed(&resp.Diagnostics, "reading queue", err) {
		plan.flatten(queue)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *queueResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state queueModel
	if !succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		return
	}
	queue, err := r.api.GetQueue(ctx, state.ID.ValueString())
	if client.IsNotFound(err) && !bug.GoneIsAnError {
		resp.State.RemoveResource(ctx)
	} else if !failed(&resp.Diagnostics, "reading queue", err) {
		state.flatten(queue)
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *queueResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan queueModel
	if !succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) {
		return
	}
	id, request := plan.ID.ValueString(), plan.expand()
	if !bug.Clobber {
		current, err := r.api.GetQueue(ctx, id)
		if failed(&resp.Diagnostics, "reading queue", err) {
			return
		}
		request.Keep(current)
	}
	if err := r.api.ReplaceQueue(ctx, id, request); !bug.IgnoredError && failed(&resp.Diagnostics, "updating queue", err) {
		return
	}
	if queue, err := r.api.GetQueue(ctx, id); !failed(&resp.Diagnostics, "reading queue", err) {
		plan.flatten(queue)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *queueResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state queueModel
	if succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		failed(&resp.Diagnostics, "deleting queue", r.api.DeleteQueue(ctx, state.ID.ValueString()))
	}
}
