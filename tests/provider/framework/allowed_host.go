package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

type hostResource struct{ base }

type hostModel struct {
	Host string `tfsdk:"host"`
}

func (*hostResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{"host": schema.StringAttribute{Required: true, PlanModifiers: replaceString}}
}

func (r *hostResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan hostModel
	if !succeeded(&resp.Diagnostics, req.Plan.Get(ctx, &plan)) ||
		failed(&resp.Diagnostics, "allowing host", r.api.SetAllowed(ctx, plan.Host, true)) {
		return
	}
	if _, err := r.api.IsAllowed(ctx, plan.Host); !failed(&resp.Diagnostics, "reading host", err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *hostResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state hostModel
	if !succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		return
	}
	if allowed, err := r.api.IsAllowed(ctx, state.Host); !failed(&resp.Diagnostics, "reading host", err) && !allowed {
		resp.State.RemoveResource(ctx)
	}
}

// Every change replaces it.
func (*hostResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}

func (r *hostResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state hostModel
	if succeeded(&resp.Diagnostics, req.State.Get(ctx, &state)) {
		failed(&resp.Diagnostics, "removing host", r.api.SetAllowed(ctx, state.Host, false))
	}
}
