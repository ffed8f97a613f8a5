// Command sdk is the provider on terraform-plugin-sdk/v2, which speaks protocol 5.
package main

import (
	"context"
	"flag"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"example.com/terraform-provider-acme/client"
)

func main() {
	debug := flag.Bool("debug", false, "run on its own, and print TF_REATTACH_PROVIDERS")
	flag.Parse()
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: newProvider, ProviderAddr: "example.com/test/acme", Debug: *debug})
}

func newProvider() *schema.Provider {
	return &schema.Provider{
		Schema: map[string]*schema.Schema{
			"endpoint":      {Type: schema.TypeString, Optional: true, Default: client.DefaultEndpoint},
			"client_id":     {Type: schema.TypeString, Required: true},
			"client_secret": {Type: schema.TypeString, Required: true, Sensitive: true},
		},
		ResourcesMap: map[string]*schema.Resource{
			"acme_server":       resourceServer(),
			"acme_queue":        resourceQueue(),
			"acme_member":       resourceMember(),
			"acme_alias":        resourceAlias(),
			"acme_alias_owner":  resourceAliasOwner(),
			"acme_allowed_host": resourceAllowedHost(),
		},
		DataSourcesMap: map[string]*schema.Resource{"acme_image": dataSourceImage(), "acme_zones": dataSourceZones()},
		ConfigureContextFunc: func(ctx context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
			api, err := client.Login(ctx, d.Get("endpoint").(string), d.Get("client_id").(string), d.Get("client_secret").(string))
			return api, failure("logging in", err)
		},
	}
}

func dataSourceImage() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{"name": {Type: schema.TypeString, Required: true}},
		ReadContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			image, err := meta.(*client.Client).FindImage(ctx, d.Get("name").(string))
			if err == nil {
				d.SetId(image.ID)
			}
			return failure("looking up image", err)
		},
	}
}

func failure(doing string, err error) diag.Diagnostics {
	if err == nil {
		return nil
	}
	return diag.Errorf("%s: %s", doing, err)
}

func setAll(d *schema.ResourceData, values map[string]any) diag.Diagnostics {
	for name, value := range values {
		if err := d.Set(name, value); err != nil {
			return failure("setting "+name, err)
		}
	}
	return nil
}

// Unlike GetOk, this tells a configured zero from an attribute that is not set.
func isConfigured(d *schema.ResourceData, name string) bool {
	return !d.GetRawConfig().GetAttr(name).IsNull()
}

func optionalBool(d *schema.ResourceData, name string) *bool {
	if !isConfigured(d, name) {
		return nil
	}
	return new(d.Get(name).(bool))
}

// optionalInt is the configured value, or else the one in the state, times scale.
func optionalInt(d *schema.ResourceData, name string, scale int) *int64 {
	if !isConfigured(d, name) && d.Id() == "" {
		return nil
	}
	return new(int64(d.Get(name).(int) * scale))
}
