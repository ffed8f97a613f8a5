package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"example.com/terraform-provider-acme/client"
)

func resourceMember() *schema.Resource {
	return &schema.Resource{
		CreateContext: createMember,
		ReadContext:   readMember,
		DeleteContext: deleteMember,
		Importer:      &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
		Schema: map[string]*schema.Schema{
			"email": {Type: schema.TypeString, Required: true, ForceNew: true},
			"role":  {Type: schema.TypeString, Required: true, ForceNew: true},
		},
	}
}

func createMember(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	request := client.Member{Email: d.Get("email").(string), Role: d.Get("role").(string)}
	member, err := meta.(*client.Client).InviteMember(ctx, request)
	if err != nil {
		return failure("inviting member", err)
	}
	d.SetId(member.ID)
	return readMember(ctx, d, meta)
}

func readMember(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	member, err := meta.(*client.Client).FindMember(ctx, d.Id())
	if client.IsNotFound(err) {
		d.SetId("")
		return nil
	} else if err != nil {
		return failure("reading member", err)
	}
	return setAll(d, map[string]any{"email": member.Email, "role": member.Role})
}

func deleteMember(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	return failure("removing member", meta.(*client.Client).RemoveMember(ctx, d.Id()))
}
