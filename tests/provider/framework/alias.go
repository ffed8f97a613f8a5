package main

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-acme/bug"
	"example.com/terraform-provider-acme/client"
)

type aliasResource struct{ base }

type aliasModel struct {
	ID     types.String `tfsdk:"id"`
	Name   types.String `tfsdk:"name"`
	Zone   types.String `tfsdk:"zone"`
	Target types.String `tfsdk:"target"`
	TTL    types.Int64  `tfsdk:"ttl"`
	Owner  types.String `tfsdk:"owner"`
	Secret types.String `tfsdk:"secret"`
}

// keepZero takes a stored 0 for "whatever is configured".
type keepZero struct{ planmodifier.Int64 }

func (keepZero) PlanModifyInt64(_ context.Context, req planmodifier.Int64Request, resp *planmodifier.Int64Response) {
	if req.StateValue.Equal(types.Int64Value(0)) {
		resp.PlanValue = req.StateValue
	}
}

type lowerCase struct{ planmodifier.String }

func (lowerCase) PlanModifyString(_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	resp.PlanValue = types.StringValue(strings.ToLower(req.PlanValue.ValueString()))
}

func (*aliasResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	id := schema.StringAttribute{Computed: true, PlanModifiers: keepString}
	name := schema.StringAttribute{Required: true, PlanModifiers: replaceString}
	ttl := schema.Int64Attribute{Optional: true, Computed: true, PlanModifiers: keepInt}
	target := schema.StringAttribute{Required: true}
	switch {
	case bug.RespelledPlan:
		target.PlanModifiers = []planmodifier.String{lowerCase{keepString[0]}}
	case bug.RenameInPlace:
		id.PlanModifiers, name.PlanModifiers = nil, nil
	case bug.NotComputed:
		ttl = schema.Int64Attribute{Optional: true}
	case bug.SuppressedDiff:
		ttl.PlanModifiers = []planmodifier.Int64{keepZero{keepInt[0]}}
	case bug.BrokenUpgrade:
		resp.Schema.Version = 1
	}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":     id,
		"name":   name,
		"zone":   schema.StringAttribute{Optional: true, PlanModifiers: replaceString[1:]},
		"target": target,
		"ttl":    ttl,
		"owner":  schema.StringAttribute{Computed: true, PlanModifiers: keepString},
		"secret": schema.StringAttribute{Optional: true, Sensitive: true},
	}
}

func (m *aliasModel) expand() client.Alias {
	return client.Alias{Name: m.Name.ValueString(), Target: m.Target.ValueString(), TTL: optionalInt(m.TTL, 1), Secret: m.Secret.ValueString()}
}

func (m *aliasModel) flatten(alias *client.Alias) {
	m.ID = types.StringValue(alias.Name)
	if !bug.ImportLacksName {
		m.Name = m.ID
	}
	m.Target, m.TTL = types.StringValue(alias.Target), types.Int64PointerValue(alias.TTL)
	m.Owner = types.StringValue(alias.Owner)
}

func (r *aliasResource) readBack(ctx context.Context, plan aliasModel, state *tfsdk.State, all *diag.Diagnostics) {
	if alias, err := r.api.GetAlias(ctx, plan.Zone.ValueString(), plan.Name.ValueString()); !failed(all, "reading alias", err) {
		plan.flatten(alias)
		all.Append(state.Set(ctx, plan)...)
	}
}

func (r *aliasResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan aliasModel
	if succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) &&
		!failed(&resp.Diagnostics, "creating alias", r.api.PutAlias(ctx, plan.Zone.ValueString(), plan.expand())) {
		r.readBack(ctx, plan, &resp.State, &resp.Diagnostics)
	}
}

func (r *aliasResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state aliasModel
	if !succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		return
	}
	name := state.ID
	if bug.ImportIDUnused {
		name = state.Name
	}
	alias, err := r.api.GetAlias(ctx, state.Zone.ValueString(), name.ValueString())
	if client.IsNotFound(err) {
		if !bug.GoneStays {
			resp.State.RemoveResource(ctx)
		}
	} else if !failed(&resp.Diagnostics, "reading alias", err) {
		state.flatten(alias)
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *aliasResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan aliasModel
	if bug.NoUpdate {
		resp.Diagnostics.AddError("Failed updating alias", "an alias cannot be updated")
	}
	if !succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) {
		return
	}
	if bug.KeptAfterFailure {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
	if !failed(&resp.Diagnostics, "updating alias", r.api.UpdateAlias(ctx, plan.Zone.ValueString(), plan.expand())) {
		r.readBack(ctx, plan, &resp.State, &resp.Diagnostics)
	}
}

func (r *aliasResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state aliasModel
	if succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		failed(&resp.Diagnostics, "deleting alias", r.api.DeleteAlias(ctx, state.Zone.ValueString(), state.ID.ValueString()))
	}
}
