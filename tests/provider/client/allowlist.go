package client

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/terraform-provider-acme/bug"
)

type allowlist struct {
	Hosts []string `json:"hosts"`
}

var allowlistLock sync.Mutex

func (c *Client) IsAllowed(ctx context.Context, host string) (bool, error) {
	answer, err := call[allowlist](ctx, c, "GET", "/v1/allowlist", nil, 200)
	return slices.Contains(answer.Data.Hosts, host), err
}

func (c *Client) SetAllowed(ctx context.Context, host string, allowed bool) error {
	if bug.NoLock {
		// So that every read back comes after all the writes.
		defer time.Sleep(time.Second)
	} else {
		allowlistLock.Lock()
		defer allowlistLock.Unlock()
	}
	answer, err := call[allowlist](ctx, c, "GET", "/v1/allowlist", nil, 200)
	if err != nil {
		return err
	}
	if bug.NoLock {
		// So that the race is lost in every run.
		time.Sleep(2 * time.Second)
	}
	hosts := slices.DeleteFunc(answer.Data.Hosts, func(other string) bool { return other == host })
	if allowed {
		hosts = append(hosts, host)
	}
	_, err = call[any](ctx, c, "PUT", "/v1/allowlist", allowlist{hosts}, 204)
	return err
}
