package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"example.com/terraform-provider-acme/bug"
	"example.com/terraform-provider-acme/client"
)

func resourceServer() *schema.Resource {
	return &schema.Resource{
		CreateWithoutTimeout: createServer,
		ReadContext:          readServer,
		UpdateContext:        updateServer,
		DeleteContext:        deleteServer,
		Importer:             &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
		Timeouts:             &schema.ResourceTimeout{Create: schema.DefaultTimeout(time.Minute)},

		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{validateSize},
		Schema: map[string]*schema.Schema{
			"name":        {Type: schema.TypeString, Required: true},
			"size":        {Type: schema.TypeString, Required: true},
			"description": {Type: schema.TypeString, Optional: true},
			"image_id":    {Type: schema.TypeString, Optional: true, Computed: true, ForceNew: true},
			"memory_gb":   {Type: schema.TypeInt, Optional: true, Computed: true},
			"backups":     {Type: schema.TypeBool, Optional: true, Computed: true},
			"firewall":    {Type: schema.TypeBool, Optional: true, Computed: true},
			"public":      {Type: schema.TypeBool, Optional: true, Default: true, ForceNew: true},
			"labels":      {Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString}},
			"ip_address":  {Type: schema.TypeString, Computed: true},
			"status":      {Type: schema.TypeString, Computed: true},
			"disk": {Type: schema.TypeList, Optional: true, ForceNew: true, Elem: &schema.Resource{
				Schema: map[string]*schema.Schema{
					"label":   {Type: schema.TypeString, Required: true, ForceNew: true},
					"size_gb": {Type: schema.TypeInt, Required: true, ForceNew: true},
					"unlock":  {Type: schema.TypeString, Required: true, ForceNew: true, Sensitive: true},
				},
			}},
		},
	}
}

func validateSize(_ context.Context, req schema.ValidateResourceConfigFuncRequest, resp *schema.ValidateResourceConfigFuncResponse) {
	if trespassed != "" {
		panic(trespassed)
	}
	size, text := req.RawConfig.GetAttr("size"), ""
	if size.IsKnown() && !size.IsNull() {
		text = size.AsString()
	} else if !bug.RejectsUnknown {
		return
	}
	if !slices.Contains(client.Sizes, text) {
		resp.Diagnostics = append(resp.Diagnostics, diag.Diagnostic{
			Summary:       "Invalid size",
			Detail:        "Expected small, medium or large, got " + strconv.Quote(text) + ".",
			AttributePath: cty.GetAttrPath("size"),
		})
	}
}

func createServer(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	api := meta.(*client.Client)
	request := client.ServerRequest{
		Name:     d.Get("name").(string),
		Size:     d.Get("size").(string),
		ImageID:  d.Get("image_id").(string),
		Region:   api.Region,
		MemoryMB: optionalInt(d, "memory_gb", 1024),
		Backups:  optionalBool(d, "backups"),
		Firewall: optionalBool(d, "firewall"),
		Public:   new(d.Get("public").(bool)),
		Labels:   expandLabels(d),
	}
	if description, ok := d.GetOk("description"); ok {
		request.Description = new(description.(string))
	}
	for _, block := range d.Get("disk").([]any) {
		disk := block.(map[string]any)
		request.Disks = append(request.Disks, client.Disk{
			Label: disk["label"].(string), SizeGB: int64(disk["size_gb"].(int)), Unlock: disk["unlock"].(string),
		})
	}
	if bug.ZeroForUnset {
		request.Backups = new(d.Get("backups").(bool))
	}
	job, err := api.CreateServer(ctx, request)
	if err != nil {
		return failure("creating server", err)
	}
	d.SetId(job.ServerID)
	if bug.WrongID {
		d.SetId(job.ID)
	}
	if err := api.WaitForJob(ctx, job.ID); err != nil {
		return failure("creating server", err)
	}
	waiter := retry.StateChangeConf{
		Target:       []string{"running"},
		Timeout:      d.Timeout(schema.TimeoutCreate),
		PollInterval: 5 * client.PollInterval,
		Refresh: func() (any, string, error) {
			server, err := api.GetServer(ctx, d.Id())
			if err != nil {
				return nil, "", err
			}
			return server, server.Status, nil
		},
	}
	if bug.WrongWaiter {
		waiter.Target = []string{"active"}
	}
	if _, err := waiter.WaitForStateContext(ctx); err != nil {
		return failure("waiting for server", err)
	}
	return readServer(ctx, d, meta)
}

func readServer(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	server, err := meta.(*client.Client).GetServer(ctx, d.Id())
	if client.IsNotFound(err) {
		d.SetId("")
		return nil
	} else if err != nil {
		return failure("reading server", err)
	}
	values := map[string]any{
		"name":        server.Name,
		"size":        server.Size,
		"description": server.Description,
		"image_id":    server.ImageID,
		"memory_gb":   server.MemoryMB / 1024,
		"backups":     server.Backups,
		"firewall":    server.Firewall,
		"public":      server.Public,
		"labels":      server.Labels,
		"status":      server.Status,
		"ip_address":  "",
	}
	if server.PublicIP != nil || bug.NilPanic {
		values["ip_address"] = server.PublicIP.Address
	}
	if bug.MissingSet {
		delete(values, "description")
	}
	if bug.ReadWrongUnit {
		values["memory_gb"] = server.MemoryMB
	}
	return setAll(d, values)
}

func updateServer(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	var request client.ServerRequest
	if d.HasChange("name") {
		request.Name = d.Get("name").(string)
	}
	if d.HasChange("size") && !bug.MissingHasChange {
		request.Size = d.Get("size").(string)
	}
	if description, ok := d.GetOk("description"); d.HasChange("description") && (ok || !bug.NeverCleared) {
		request.Description = new(description.(string))
	}
	if d.HasChange("memory_gb") {
		request.MemoryMB = optionalInt(d, "memory_gb", 1024)
	}
	if d.HasChange("backups") {
		request.Backups = optionalBool(d, "backups")
	}
	if d.HasChange("firewall") {
		request.Firewall = optionalBool(d, "firewall")
	}
	if d.HasChange("labels") {
		request.Labels = expandLabels(d)
	}
	if _, err := meta.(*client.Client).UpdateServer(ctx, d.Id(), request); err != nil {
		return failure("updating server", err)
	}
	return readServer(ctx, d, meta)
}

func deleteServer(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	return failure("deleting server", meta.(*client.Client).DeleteServer(ctx, d.Id()))
}

func expandLabels(d *schema.ResourceData) map[string]string {
	labels := map[string]string{}
	for key, value := range d.Get("labels").(map[string]any) {
		labels[key] = value.(string)
	}
	return labels
}
