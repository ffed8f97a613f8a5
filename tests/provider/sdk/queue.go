package main

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"example.com/terraform-provider-acme/bug"
	"example.com/terraform-provider-acme/client"
)

func resourceQueue() *schema.Resource {
	sameName := func(_, old, new string, _ *schema.ResourceData) bool {
		return strings.EqualFold(old, new) && !bug.CaseSensitive
	}
	samePolicy := func(_, old, new string, _ *schema.ResourceData) bool {
		return client.SameJSON(old, new) && !bug.JSONAsText
	}
	return &schema.Resource{
		CreateContext: createQueue,
		ReadContext:   readQueue,
		UpdateContext: updateQueue,
		DeleteContext: deleteQueue,
		CustomizeDiff: planRevision,
		Importer:      &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
		Schema: map[string]*schema.Schema{
			"name":               {Type: schema.TypeString, Required: true, ForceNew: true, DiffSuppressFunc: sameName},
			"description":        {Type: schema.TypeString, Optional: true},
			"retention_minutes":  {Type: schema.TypeInt, Optional: true, Computed: true},
			"delay_seconds":      {Type: schema.TypeInt, Optional: true, Computed: true},
			"visibility_seconds": {Type: schema.TypeInt, Optional: true, Computed: true},
			"max_retries":        {Type: schema.TypeInt, Optional: true, Computed: true},
			"topics":             {Type: schema.TypeSet, Optional: true, Elem: &schema.Schema{Type: schema.TypeString}},
			"policy":             {Type: schema.TypeString, Optional: true, DiffSuppressFunc: samePolicy},
			"revision":           {Type: schema.TypeInt, Computed: true},
		},
	}
}

func planRevision(_ context.Context, d *schema.ResourceDiff, _ any) error {
	if (len(d.GetChangedKeysPrefix("")) == 0 && !bug.AlwaysRecomputed) || bug.StaleComputed {
		return nil
	}
	return d.SetNewComputed("revision")
}

func expandQueue(d *schema.ResourceData) client.QueueRequest {
	request := client.QueueRequest{
		Name:              d.Get("name").(string),
		Description:       d.Get("description").(string),
		RetentionSeconds:  optionalInt(d, "retention_minutes", 60),
		DelaySeconds:      optionalInt(d, "delay_seconds", 1),
		VisibilitySeconds: optionalInt(d, "visibility_seconds", 1),
		MaxRetries:        optionalInt(d, "max_retries", 1),
		Policy:            json.RawMessage(d.Get("policy").(string)),
	}
	for _, topic := range d.Get("topics").(*schema.Set).List() {
		if bug.LastItemOnly {
			request.Topics = nil
		}
		request.Topics = append(request.Topics, topic.(string))
	}
	switch {
	case bug.GetOk:
		if _, ok := d.GetOk("max_retries"); !ok {
			request.MaxRetries = nil
		}
	case bug.WrongUnit:
		request.RetentionSeconds = optionalInt(d, "retention_minutes", 1)
	case bug.SwappedFields:
		request.DelaySeconds, request.VisibilitySeconds = request.VisibilitySeconds, request.DelaySeconds
	case bug.QuotedTwice:
		request.Description = strconv.Quote(request.Description)
	}
	return request
}

func createQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	api := meta.(*client.Client)
	queue, err := api.CreateQueue(ctx, expandQueue(d))
	if err != nil {
		return failure("creating queue", err)
	}
	d.SetId(queue.ID)
	if queue, err = api.GetNewQueue(ctx, d.Id()); err != nil {
		return failure("reading queue", err)
	}
	return flattenQueue(d, queue)
}

func readQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	queue, err := meta.(*client.Client).GetQueue(ctx, d.Id())
	if client.IsNotFound(err) && !bug.GoneIsAnError {
		d.SetId("")
		return nil
	} else if err != nil {
		return failure("reading queue", err)
	}
	return flattenQueue(d, queue)
}

func flattenQueue(d *schema.ResourceData, queue *client.Queue) diag.Diagnostics {
	return setAll(d, map[string]any{
		"name":               queue.Name,
		"description":        queue.Description,
		"retention_minutes":  queue.RetentionSeconds / 60,
		"delay_seconds":      queue.DelaySeconds,
		"visibility_seconds": queue.VisibilitySeconds,
		"max_retries":        queue.MaxRetries,
		"topics":             queue.Topics,
		"policy":             queue.PolicyText(),
		"revision":           queue.Revision,
	})
}

func updateQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	api, request := meta.(*client.Client), expandQueue(d)
	if !bug.Clobber {
		current, err := api.GetQueue(ctx, d.Id())
		if err != nil {
			return failure("reading queue", err)
		}
		request.Keep(current)
	}
	if err := api.ReplaceQueue(ctx, d.Id(), request); err != nil && !bug.IgnoredError {
		return failure("updating queue", err)
	}
	return readQueue(ctx, d, meta)
}

func deleteQueue(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	return failure("deleting queue", meta.(*client.Client).DeleteQueue(ctx, d.Id()))
}
