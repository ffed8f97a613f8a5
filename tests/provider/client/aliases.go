package client

import (
	"context"
	"net/url"

	"example.com/terraform-provider-acme/bug"
)

type Alias struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	TTL    *int64 `json:"ttl,omitempty"`
	Owner  string `json:"owner,omitempty"`
	Secret string `json:"secret,omitempty"`
}

func aliasPath(zone, name string) string {
	if !bug.UnescapedName {
		name = url.PathEscape(name)
	}
	if zone == "" {
		return "/v1/aliases/" + name
	}
	return "/v1/aliases/" + name + "?zone=" + url.QueryEscape(zone)
}

func (c *Client) PutAlias(ctx context.Context, zone string, alias Alias) error {
	_, err := call[any](ctx, c, "PUT", aliasPath(zone, alias.Name), alias, 204)
	return err
}

// UpdateAlias keeps the owner, which another resource manages.
func (c *Client) UpdateAlias(ctx context.Context, zone string, alias Alias) error {
	if current, err := c.GetAlias(ctx, zone, alias.Name); err == nil && !bug.WipesSibling {
		alias.Owner = current.Owner
	}
	return c.PutAlias(ctx, zone, alias)
}

func (c *Client) SetAliasOwner(ctx context.Context, name, owner string) error {
	alias, err := c.GetAlias(ctx, "", name)
	if err != nil {
		return err
	}
	alias.Owner = owner
	return c.PutAlias(ctx, "", *alias)
}

func (c *Client) GetAlias(ctx context.Context, zone, name string) (*Alias, error) {
	if bug.ReadWithoutQuery {
		zone = ""
	}
	if bug.WrongGoType {
		_, err := call[struct {
			TTL string `json:"ttl"`
		}](ctx, c, "GET", aliasPath(zone, name), nil, 200)
		return nil, err
	}
	answer, err := call[*Alias](ctx, c, "GET", aliasPath(zone, name), nil, 200)
	return answer.Data, err
}

func (c *Client) DeleteAlias(ctx context.Context, zone, name string) error {
	_, err := call[any](ctx, c, "DELETE", aliasPath(zone, name), nil, 204)
	if IsNotFound(err) && !bug.GoneFailsDelete {
		return nil
	}
	return err
}

type Zone struct {
	Name string `tfsdk:"name"`
}

func (c *Client) ListZones(ctx context.Context, names []string) ([]Zone, error) {
	if bug.FilterNotSent {
		names = nil
	}
	answer, err := call[[]Zone](ctx, c, "GET", "/v1/zones?"+url.Values{"name": names}.Encode(), nil, 200)
	return answer.Data, err
}
