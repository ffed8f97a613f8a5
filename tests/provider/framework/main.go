// Command framework is the provider on terraform-plugin-framework, which speaks protocol 6.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-acme/client"
)

func main() {
	debug := flag.Bool("debug", false, "run on its own, and print TF_REATTACH_PROVIDERS")
	flag.Parse()
	options := providerserver.ServeOpts{Address: "example.com/test/acme", Debug: *debug}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return acme{} }, options); err != nil {
		log.Fatal(err)
	}
}

type acme struct{}

func (acme) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "acme"
}

func (acme) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"endpoint":      schema.StringAttribute{Optional: true},
		"client_id":     schema.StringAttribute{Required: true},
		"client_secret": schema.StringAttribute{Required: true, Sensitive: true},
	}
}

func (acme) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config struct {
		Endpoint     types.String `tfsdk:"endpoint"`
		ClientID     types.String `tfsdk:"client_id"`
		ClientSecret types.String `tfsdk:"client_secret"`
	}
	if !succeeded(&resp.Diagnostics, req.Config.Get(ctx, &config)) {
		return
	}
	endpoint := cmp.Or(config.Endpoint.ValueString(), client.DefaultEndpoint)
	api, err := client.Login(ctx, endpoint, config.ClientID.ValueString(), config.ClientSecret.ValueString())
	if !failed(&resp.Diagnostics, "logging in", err) {
		resp.ResourceData, resp.DataSourceData = api, api
	}
}

func (acme) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &serverResource{base{name: "acme_server"}} },
		func() resource.Resource { return &queueResource{base{name: "acme_queue"}} },
		func() resource.Resource { return &memberResource{base{name: "acme_member"}} },
		func() resource.Resource { return &aliasResource{base{name: "acme_alias"}} },
		func() resource.Resource { return &ownerResource{base{name: "acme_alias_owner"}} },
		func() resource.Resource { return &hostResource{base{name: "acme_allowed_host"}} },
	}
}

func (acme) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &imageDataSource{} },
		func() datasource.DataSource { return &zonesDataSource{} },
	}
}
