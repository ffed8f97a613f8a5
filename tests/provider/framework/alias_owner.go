package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

type ownerResource struct{ base }

type ownerModel struct {
	Alias string `tfsdk:"alias"`
	Owner string `tfsdk:"owner"`
}

func (*ownerResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	fixed := schema.StringAttribute{Required: true, PlanModifiers: replaceString}
	resp.Schema.Attributes = map[string]schema.Attribute{"alias": fixed, "owner": fixed}
}

func (r *ownerResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan ownerModel
	if succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) &&
		!failed(&resp.Diagnostics, "setting owner", r.api.SetAliasOwner(ctx, plan.Alias, plan.Owner)) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *ownerResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state ownerModel
	if !succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		return
	}
	if alias, err := r.api.GetAlias(ctx, "", state.Alias); !failed(&resp.Diagnostics, "reading owner", err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, ownerModel{state.Alias, alias.Owner})...)
	}
}

// Every change replaces it.
func (*ownerResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}

func (r *ownerResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state ownerModel
	if succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		failed(&resp.Diagnostics, "removing owner", r.api.SetAliasOwner(ctx, state.Alias, ""))
	}
}
