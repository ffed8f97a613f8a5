package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-acme/client"
)

type memberResource struct{ base }

type memberModel struct {
	ID    types.String `tfsdk:"id"`
	Email types.String `tfsdk:"email"`
	Role  types.String `tfsdk:"role"`
}

func flattenMember(member *client.Member) memberModel {
	return memberModel{types.StringValue(member.ID), types.StringValue(member.Email), types.StringValue(member.Role)}
}

func (*memberResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":    schema.StringAttribute{Computed: true, PlanModifiers: keepString},
		"email": schema.StringAttribute{Required: true, PlanModifiers: replaceString},
		"role":  schema.StringAttribute{Required: true, PlanModifiers: replaceString},
	}
}

func (r *memberResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan memberModel
	if !succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) {
		return
	}
	member, err := r.api.InviteMember(ctx, client.Member{Email: plan.Email.ValueString(), Role: plan.Role.ValueString()})
	if !failed(&resp.Diagnostics, "inviting member", err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, flattenMember(member))...)
	}
}

func (r *memberResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state memberModel
	if !succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		return
	}
	member, err := r.api.FindMember(ctx, state.ID.ValueString())
	if client.IsNotFound(err) {
		resp.State.RemoveResource(ctx)
	} else if !failed(&resp.Diagnostics, "reading member", err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, flattenMember(member))...)
	}
}

// Every change replaces the member.
func (*memberResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}

func (r *memberResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state memberModel
	if succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		failed(&resp.Diagnostics, "removing member", r.api.RemoveMember(ctx, state.ID.ValueString()))
	}
}
