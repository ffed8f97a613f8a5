package main

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"example.com/terraform-provider-acme/bug"
	"example.com/terraform-provider-acme/client"
)

func resourceAlias() *schema.Resource {
	isUnset := func(_, old, _ string, _ *schema.ResourceData) bool { return old == "0" && bug.SuppressedDiff }
	resource := &schema.Resource{
		CreateContext: createAlias,
		ReadContext:   readAlias,
		UpdateContext: updateAlias,
		DeleteContext: deleteAlias,
		Importer:      &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
		Schema: map[string]*schema.Schema{
			"name":   {Type: schema.TypeString, Required: true, ForceNew: !bug.RenameInPlace},
			"zone":   {Type: schema.TypeString, Optional: true, ForceNew: true},
			"target": {Type: schema.TypeString, Required: true},
			"ttl":    {Type: schema.TypeInt, Optional: true, Computed: !bug.NotComputed, DiffSuppressFunc: isUnset},
			"owner":  {Type: schema.TypeString, Computed: true},
			"secret": {Type: schema.TypeString, Optional: true, Sensitive: true},
		},
	}
	if bug.NoUpdate {
		resource.UpdateContext = func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
			return diag.Errorf("an alias cannot be updated")
		}
	}
	if bug.BrokenUpgrade {
		resource.SchemaVersion = 1
		resource.StateUpgraders = []schema.StateUpgrader{{
			Type: resource.CoreConfigSchema().ImpliedType(),
			Upgrade: func(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
				return nil, fmt.Errorf("no port in %v", state["target"])
			},
		}}
	}
	return resource
}

func expandAlias(d *schema.ResourceData) client.Alias {
	return client.Alias{Name: d.Get("name").(string), Target: d.Get("target").(string), TTL: optionalInt(d, "ttl", 1), Secret: d.Get("secret").(string)}
}

func createAlias(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	if err := meta.(*client.Client).PutAlias(ctx, d.Get("zone").(string), expandAlias(d)); err != nil {
		return failure("creating alias", err)
	}
	d.SetId(d.Get("name").(string))
	return readAlias(ctx, d, meta)
}

func readAlias(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := d.Id()
	if bug.ImportIDUnused {
		name = d.Get("name").(string)
	}
	alias, err := meta.(*client.Client).GetAlias(ctx, d.Get("zone").(string), name)
	if client.IsNotFound(err) && !d.IsNewResource() {
		if !bug.GoneStays {
			d.SetId("")
		}
		return nil
	} else if err != nil {
		return failure("reading alias", err)
	}
	values := map[string]any{"name": alias.Name, "target": alias.Target, "ttl": *alias.TTL, "owner": alias.Owner}
	if bug.ImportLacksName {
		delete(values, "name")
	}
	return setAll(d, values)
}

func updateAlias(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	if err := meta.(*client.Client).UpdateAlias(ctx, d.Get("zone").(string), expandAlias(d)); err != nil {
		d.Partial(!bug.KeptAfterFailure)
		return failure("updating alias", err)
	}
	d.SetId(d.Get("name").(string))
	return readAlias(ctx, d, meta)
}

func deleteAlias(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	return failure("deleting alias", meta.(*client.Client).DeleteAlias(ctx, d.Get("zone").(string), d.Id()))
}

func resourceAliasOwner() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"alias": {Type: schema.TypeString, Required: true, ForceNew: true},
			"owner": {Type: schema.TypeString, Required: true, ForceNew: true},
		},
		CreateContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			d.SetId(d.Get("alias").(string))
			return failure("setting owner", meta.(*client.Client).SetAliasOwner(ctx, d.Id(), d.Get("owner").(string)))
		},
		ReadContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			alias, err := meta.(*client.Client).GetAlias(ctx, "", d.Id())
			if err != nil {
				return failure("reading owner", err)
			}
			return setAll(d, map[string]any{"owner": alias.Owner})
		},
		DeleteContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			return failure("removing owner", meta.(*client.Client).SetAliasOwner(ctx, d.Id(), ""))
		},
	}
}

func dataSourceZones() *schema.Resource {
	zone := &schema.Resource{Schema: map[string]*schema.Schema{"name": {Type: schema.TypeString, Computed: true}}}
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"only":  {Type: schema.TypeString, Required: true},
			"zones": {Type: schema.TypeList, Computed: true, Elem: zone},
		},
		ReadContext: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			zones, err := meta.(*client.Client).ListZones(ctx, []string{d.Get("only").(string)})
			if err != nil {
				return failure("listing zones", err)
			}
			var blocks []any
			for _, zone := range zones {
				blocks = append(blocks, map[string]any{"name": zone.Name})
			}
			d.SetId("zones")
			return setAll(d, map[string]any{"zones": blocks})
		},
	}
}
