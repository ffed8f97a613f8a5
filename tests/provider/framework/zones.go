package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

type zonesDataSource struct{ imageDataSource }

func (*zonesDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "acme_zones"
}

func (*zonesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	zone := schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{"name": schema.StringAttribute{Computed: true}}}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"only":  schema.StringAttribute{Required: true},
		"zones": schema.ListNestedAttribute{Computed: true, NestedObject: zone},
	}
}

func (d *zonesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var only string
	if !succeeded(&resp.Diagnostics, req.Config.GetAttribute(ctx, path.Root("only"), &only)) {
		return
	}
	if zones, err := d.api.ListZones(ctx, []string{only}); !failed(&resp.Diagnostics, "listing zones", err) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("zones"), zones)...)
	}
}
