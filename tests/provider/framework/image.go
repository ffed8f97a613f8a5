package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"example.com/terraform-provider-acme/client"
)

type imageDataSource struct{ api *client.Client }

func (*imageDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "acme_image"
}

func (*imageDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id":   schema.StringAttribute{Computed: true},
		"name": schema.StringAttribute{Required: true},
	}
}

func (d *imageDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.api, _ = req.ProviderData.(*client.Client)
}

func (d *imageDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var name string
	if !succeeded(&resp.Diagnostics, req.Config.GetAttribute(ctx, path.Root("name"), &name)) {
		return
	}
	if image, err := d.api.FindImage(ctx, name); !failed(&resp.Diagnostics, "looking up image", err) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), image.ID)...)
	}
}
