// Package client is the Go library for Acme Cloud, as a vendor would publish it.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"example.com/terraform-provider-acme/bug"
)

const (
	// The name resolves nowhere, so a proxy has to route it.
	DefaultEndpoint = "https://api.acme.test"
	PollInterval    = 20 * time.Millisecond
	attempts        = 5
)

// A build that sets this with -X has a transport without Proxy, as some vendors' libraries do.
var ignoresProxy string

func init() {
	if ignoresProxy != "" {
		http.DefaultClient.Transport = &http.Transport{}
	}
}

type Client struct {
	endpoint, token string
	// The account's default region.
	Region string
}

// Error is an answer with another status than the call expects.
type Error struct {
	Call   string
	Status int
	Body   string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: unexpected status %d: %s", e.Call, e.Status, e.Body)
}

var errNotListed = errors.New("not found")

func IsNotFound(err error) bool {
	return errors.Is(err, errNotListed) || hasStatus(err, http.StatusNotFound)
}

func hasStatus(err error, status int) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Status == status
}

func Login(ctx context.Context, endpoint, id, secret string) (*Client, error) {
	c := &Client{endpoint: endpoint}
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {id}, "client_secret": {secret}}
	var grant struct {
		AccessToken string `json:"access_token"`
	}
	err := c.send(ctx, "POST", "/oauth/token", "application/x-www-form-urlencoded", []byte(form.Encode()), 200, &grant)
	if err != nil {
		return nil, err
	}
	c.token = grant.AccessToken
	account, err := call[struct {
		DefaultRegion string `json:"default_region"`
	}](ctx, c, "GET", "/v1/account", nil, 200)
	c.Region = account.Data.DefaultRegion
	return c, err
}

type envelope[T any] struct {
	Data  T
	Links struct{ Next string }
}

func call[T any](ctx context.Context, c *Client, method, path string, in any, want int) (out envelope[T], err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return out, err
		}
	}
	for attempt := range attempts {
		time.Sleep(time.Duration(attempt) * PollInterval)
		err = c.send(ctx, method, path, "application/json", body, want, &out)
		if !hasStatus(err, http.StatusTooManyRequests) || bug.NoRetryOn429 {
			break
		}
	}
	return out, err
}

func (c *Client) send(ctx context.Context, method, path, label string, body []byte, want int, out any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "acme-go/1.4.0")
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", label)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode != want:
		return &Error{method + " " + path, response.StatusCode, strings.TrimSpace(string(answer))}
	case len(answer) == 0:
		return nil
	}
	return json.Unmarshal(answer, out)
}

// find returns the first match in a list, on whichever page.
func find[T any](ctx context.Context, c *Client, path string, matches func(*T) bool) (*T, error) {
	for path != "" {
		page, err := call[[]*T](ctx, c, "GET", path, nil, 200)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Data {
			if matches(item) {
				return item, nil
			}
		}
		if bug.FirstPageOnly {
			break
		}
		path = page.Links.Next
	}
	return nil, errNotListed
}

// Poll asks until the answer is yes or an error, or the context ends.
func Poll(ctx context.Context, isDone func() (bool, error)) error {
	for pause := PollInterval; ; pause = min(2*pause, time.Second) {
		if done, err := isDone(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// SameJSON says whether two texts hold the same document.
func SameJSON(a, b string) bool {
	var left, right any
	return json.Unmarshal([]byte(a), &left) == nil && json.Unmarshal([]byte(b), &right) == nil &&
		reflect.DeepEqual(left, right)
}
