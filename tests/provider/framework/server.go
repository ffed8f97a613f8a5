package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/boolplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-acme/bug"
	"example.com/terraform-provider-acme/client"
)

type serverResource struct{ base }

type serverModel struct {
	ID          types.String      `tfsdk:"id"`
	Name        types.String      `tfsdk:"name"`
	Size        types.String      `tfsdk:"size"`
	Description types.String      `tfsdk:"description"`
	ImageID     types.String      `tfsdk:"image_id"`
	MemoryGB    types.Int64       `tfsdk:"memory_gb"`
	Backups     types.Bool        `tfsdk:"backups"`
	Firewall    types.Bool        `tfsdk:"firewall"`
	Public      types.Bool        `tfsdk:"public"`
	Labels      map[string]string `tfsdk:"labels"`
	IPAddress   types.String      `tfsdk:"ip_address"`
	Status      types.String      `tfsdk:"status"`
	Disks       []diskModel       `tfsdk:"disks"`
	Timeouts    *struct {
		Create string `tfsdk:"create"`
	} `tfsdk:"timeouts"`
}

type diskModel struct {
	Label  string `tfsdk:"label"`
	SizeGB int64  `tfsdk:"size_gb"`
	Unlock string `tfsdk:"unlock"`
}

func (*serverResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":          schema.StringAttribute{Computed: true, PlanModifiers: keepString},
		"name":        schema.StringAttribute{Required: true},
		"size":        schema.StringAttribute{Required: true},
		"description": schema.StringAttribute{Optional: true},
		"image_id":    schema.StringAttribute{Optional: true, Computed: true, PlanModifiers: replaceString},
		"memory_gb":   schema.Int64Attribute{Optional: true, Computed: true, PlanModifiers: keepInt},
		"backups":     schema.BoolAttribute{Optional: true, Computed: true},
		"firewall":    schema.BoolAttribute{Optional: true, Computed: true},
		"labels":      schema.MapAttribute{Optional: true, ElementType: types.StringType},
		"ip_address":  schema.StringAttribute{Computed: true, PlanModifiers: keepString},
		"status":      schema.StringAttribute{Computed: true},
		"disks": schema.ListNestedAttribute{
			Optional: true, PlanModifiers: []planmodifier.List{listplanmodifier.RequiresReplace()},
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"label":   schema.StringAttribute{Required: true},
				"size_gb": schema.Int64Attribute{Required: true},
				"unlock":  schema.StringAttribute{Required: true, Sensitive: true},
			}},
		},
		"public": schema.BoolAttribute{
			Optional: true, Computed: true, Default: booldefault.StaticBool(true),
			PlanModifiers: []planmodifier.Bool{boolplanmodifier.RequiresReplace()},
		},
	}
	resp.Schema.Blocks = map[string]schema.Block{
		"timeouts": schema.SingleNestedBlock{
			Attributes: map[string]schema.Attribute{"create": schema.StringAttribute{Optional: true}},
		},
	}
}

func (*serverResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var size types.String
	if !succeeded(&resp.Diagnostics, req.Config.GetAttribute(ctx, path.Root("size"), &size)) {
		return
	}
	if size.IsUnknown() && !bug.RejectsUnknown {
		return
	}
	if !slices.Contains(client.Sizes, size.ValueString()) {
		detail := "Expected small, medium or large, got " + strconv.Quote(size.ValueString()) + "."
		resp.Diagnostics.AddAttributeError(path.Root("size"), "Invalid size", detail)
	}
}

func (m *serverModel) flatten(server *client.Server) {
	m.ID = types.StringValue(server.ID)
	m.Name = types.StringValue(server.Name)
	m.Size = types.StringValue(server.Size)
	m.ImageID = types.StringValue(server.ImageID)
	m.MemoryGB = types.Int64Value(server.MemoryMB / 1024)
	m.Backups = types.BoolValue(server.Backups)
	m.Firewall = types.BoolValue(server.Firewall)
	m.Public = types.BoolValue(server.Public)
	m.Status = types.StringValue(server.Status)
	m.IPAddress = types.StringNull()
	if len(server.Labels) > 0 || m.Labels != nil {
		m.Labels = server.Labels
	}
	if server.PublicIP != nil || bug.NilPanic {
		m.IPAddress = types.StringValue(server.PublicIP.Address)
	}
	if !bug.MissingSet {
		m.Description = stringOrNull(server.Description)
	}
	if bug.ReadWrongUnit {
		m.MemoryGB = types.Int64Value(server.MemoryMB)
	}
}

func (r *serverResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan serverModel
	if !succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) {
		return
	}
	timeout := time.Minute
	if plan.Timeouts != nil {
		var err error
		if timeout, err = time.ParseDuration(plan.Timeouts.Create); failed(&resp.Diagnostics, "reading timeouts", err) {
			return
		}
	}
	request := client.ServerRequest{
		Name:        plan.Name.ValueString(),
		Size:        plan.Size.ValueString(),
		Description: plan.Description.ValueStringPointer(),
		ImageID:     plan.ImageID.ValueString(),
		Region:      r.api.Region,
		MemoryMB:    optionalInt(plan.MemoryGB, 1024),
		Backups:     optionalBool(plan.Backups),
		Firewall:    optionalBool(plan.Firewall),
		Public:      optionalBool(plan.Public),
		Labels:      plan.Labels,
	}
	for _, disk := range plan.Disks {
		request.Disks = append(request.Disks, client.Disk(disk))
	}
	if bug.ZeroForUnset {
		request.Backups = plan.Backups.ValueBoolPointer()
	}
	job, err := r.api.CreateServer(ctx, request)
	if failed(&resp.Diagnostics, "creating server", err) {
		return
	}
	id := job.ServerID
	if bug.WrongID {
		id = job.ID
	}
	// From here on, a failure leaves the server tainted and not orphaned.
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), id)...)
	if failed(&resp.Diagnostics, "creating server", r.api.WaitForJob(ctx, job.ID)) {
		return
	}
	if server, err := r.waitUntilRunning(ctx, id, timeout); !failed(&resp.Diagnostics, "waiting for server", err) {
		plan.flatten(server)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *serverResource) waitUntilRunning(ctx context.Context, id string, timeout time.Duration) (server *client.Server, err error) {
	target := "running"
	if bug.WrongWaiter {
		target = "active"
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = client.Poll(ctx, func() (bool, error) {
		server, err = r.api.GetServer(ctx, id)
		return err == nil && server.Status == target, err
	})
	return server, err
}

func (r *serverResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state serverModel
	if !succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		return
	}
	server, err := r.api.GetServer(ctx, state.ID.ValueString())
	if client.IsNotFound(err) {
		resp.State.RemoveResource(ctx)
	} else if !failed(&resp.Diagnostics, "reading server", err) {
		state.flatten(server)
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *serverResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state serverModel
	if !succeeded(&resp.Diagnostics, append(req.Plan.Get(ctx, &plan), req.State.Get(ctx, &state)...)) {
		return
	}
	var request client.ServerRequest
	if !plan.Name.Equal(state.Name) {
		request.Name = plan.Name.ValueString()
	}
	if !plan.Size.Equal(state.Size) && !bug.MissingHasChange {
		request.Size = plan.Size.ValueString()
	}
	if !plan.Description.Equal(state.Description) {
		request.Description = new(plan.Description.ValueString())
		if bug.NeverCleared {
			request.Description = plan.Description.ValueStringPointer()
		}
	}
	if !plan.MemoryGB.Equal(state.MemoryGB) {
		request.MemoryMB = optionalInt(plan.MemoryGB, 1024)
	}
	if !plan.Backups.Equal(state.Backups) {
		request.Backups = optionalBool(plan.Backups)
	}
	if !plan.Firewall.Equal(state.Firewall) {
		request.Firewall = optionalBool(plan.Firewall)
	}
	if !maps.Equal(plan.Labels, state.Labels) {
		request.Labels = map[string]string{}
		maps.Copy(request.Labels, plan.Labels)
	}
	server, err := r.api.UpdateServer(ctx, state.ID.ValueString(), request)
	if !failed(&resp.Diagnostics, "updating server", err) {
		plan.flatten(server)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *serverResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state serverModel
	if succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		failed(&resp.Diagnostics, "deleting server", r.api.DeleteServer(ctx, state.ID.ValueString()))
	}
}
