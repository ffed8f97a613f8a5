package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"example.com/terraform-provider-acme/client"
)

func resourceAllowedHost() *schema.Resource {
	read := func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		allowed, err := meta.(*client.Client).IsAllowed(ctx, d.Id())
		if err == nil && !allowed {
			d.SetId("")
		}
		return failure("reading host", err)
	}
	return &schema.Resource{
		Schema: map[string]*schema.Schema{"host": {Type: schema.TypeString, Required: true, ForceNew: true}},
		CreateContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			d.SetId(d.Get("host").(string))
			if err := meta.(*client.Client).SetAllowed(ctx, d.Id(), true); err != nil {
				return failure("allowing host", err)
			}
			return read(ctx, d, meta)
		},
		ReadContext: read,
		DeleteContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			return failure("removing host", meta.(*client.Client).SetAllowed(ctx, d.Id(), false))
		},
	}
}
