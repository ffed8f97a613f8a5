package client

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"example.com/terraform-provider-acme/bug"
)

// QueueRequest is a whole queue: the API gives its default to a field that is left out.
type QueueRequest struct {
	Name              string          `json:"name"`
	Description       string          `json:"description,omitempty"`
	RetentionSeconds  *int64          `json:"retention_seconds,omitempty"`
	DelaySeconds      *int64          `json:"delay_seconds,omitempty"`
	VisibilitySeconds *int64          `json:"visibility_seconds,omitempty"`
	MaxRetries        *int64          `json:"max_retries,omitempty"`
	Topics            []string        `json:"topics,omitempty"`
	Policy            json.RawMessage `json:"policy,omitempty"`
	AlertEmail        string          `json:"alert_email,omitempty"`
	CreatedAt         string          `json:"created_at,omitempty"`
}

type Queue struct {
	ID, Name, Description string
	Topics                []string
	Policy                *json.RawMessage
	Revision              int64

	RetentionSeconds  int64  `json:"retention_seconds"`
	DelaySeconds      int64  `json:"delay_seconds"`
	VisibilitySeconds int64  `json:"visibility_seconds"`
	MaxRetries        int64  `json:"max_retries"`
	AlertEmail        string `json:"alert_email"`
	CreatedAt         string `json:"created_at"`
}

// PolicyText is empty if the queue has no policy.
func (q *Queue) PolicyText() string {
	if q.Policy == nil {
		return ""
	}
	return string(*q.Policy)
}

// Keep copies what Terraform does not manage from the queue that the request will replace.
func (r *QueueRequest) Keep(current *Queue) {
	r.AlertEmail = current.AlertEmail
	if bug.ItemsOnlyAdded {
		r.Topics = slices.Compact(slices.Sorted(slices.Values(append(r.Topics, current.Topics...))))
	}
	if bug.AnswerSentBack {
		r.CreatedAt = current.CreatedAt
	}
}

func (c *Client) CreateQueue(ctx context.Context, request QueueRequest) (*Queue, error) {
	want := 201
	if bug.WrongStatus {
		want = 200
	}
	answer, err := call[*Queue](ctx, c, "POST", "/v1/queues", request, want)
	return answer.Data, err
}

func (c *Client) GetQueue(ctx context.Context, id string) (*Queue, error) {
	answer, err := call[*Queue](ctx, c, "GET", "/v1/queues/"+id, nil, 200)
	return answer.Data, err
}

// GetNewQueue waits until a queue that was just created can be read.
func (c *Client) GetNewQueue(ctx context.Context, id string) (queue *Queue, err error) {
	for attempt := range attempts {
		time.Sleep(time.Duration(attempt) * PollInterval)
		if queue, err = c.GetQueue(ctx, id); !IsNotFound(err) || bug.NoRetryOn404 {
			break
		}
	}
	return queue, err
}

func (c *Client) ReplaceQueue(ctx context.Context, id string, request QueueRequest) error {
	if bug.Ignored404 {
		id = request.Name
	}
	_, err := call[Queue](ctx, c, "PUT", "/v1/queues/"+id, request, 200)
	if IsNotFound(err) && bug.Ignored404 {
		return nil
	}
	return err
}

func (c *Client) DeleteQueue(ctx context.Context, id string) error {
	_, err := call[any](ctx, c, "DELETE", "/v1/queues/"+id, nil, 204)
	return err
}
