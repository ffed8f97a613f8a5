package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-acme/client"
)

var (
	keepString    = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	keepInt       = []planmodifier.Int64{int64planmodifier.UseStateForUnknown()}
	replaceString = []planmodifier.String{stringplanmodifier.UseStateForUnknown(), stringplanmodifier.RequiresReplace()}
)

// base is what all resources share.
type base struct {
	name string
	api  *client.Client
}

func (b *base) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = b.name
}

func (b *base) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	b.api, _ = req.ProviderData.(*client.Client)
}

func (b *base) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("id"), req, resp)
}

func succeeded(all *diag.Diagnostics, more diag.Diagnostics) bool {
	all.Append(more...)
	return !all.HasError()
}

func failed(all *diag.Diagnostics, doing string, err error) bool {
	if err != nil {
		all.AddError("Failed "+doing, err.Error())
	}
	return err != nil
}

func optionalBool(value types.Bool) *bool {
	if value.IsUnknown() {
		return nil
	}
	return value.ValueBoolPointer()
}

func optionalInt(value types.Int64, scale int64) *int64 {
	if value.IsUnknown() || value.IsNull() {
		return nil
	}
	return new(value.ValueInt64() * scale)
}

// The API writes "" for a text that is not set.
func stringOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}
