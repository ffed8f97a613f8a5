package main

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

type queue struct {
	ID                string   `json:"id"`
	Name              string   `json:"name"`
	Description       string   `json:"description"`
	RetentionSeconds  int      `json:"retention_seconds"`
	DelaySeconds      int      `json:"delay_seconds"`
	VisibilitySeconds int      `json:"visibility_seconds"`
	MaxRetries        int      `json:"max_retries"`
	Topics            []string `json:"topics"`
	Policy            object   `json:"policy"`
	AlertEmail        string   `json:"alert_email"`
	Revision          int      `json:"revision"`
	CreatedAt         string   `json:"created_at"`
	// Reads go to a replica, which learns of a new queue one read late.
	replicated bool
}

// readQueue gives every field that the request lacks its default.
func readQueue(r *http.Request) (q queue, refusal reply, ok bool) {
	q = queue{RetentionSeconds: 345600, VisibilitySeconds: 30, MaxRetries: 3}
	if refusal, ok := decode(r, &q); !ok {
		return q, refusal, false
	}
	switch {
	case q.CreatedAt != "":
		return q, invalid("created_at", "is read-only"), false
	case q.Name == "":
		return q, invalid("name", "is required"), false
	case q.DelaySeconds > 900:
		return q, invalid("delay_seconds", "must be at most 900"), false
	}
	q.Name = strings.ToLower(q.Name)
	q.Topics = append([]string{}, q.Topics...)
	slices.Sort(q.Topics)
	return q, reply{}, true
}

func (c *cloud) createQueue(r *http.Request) reply {
	q, refusal, ok := readQueue(r)
	if !ok {
		return refusal
	}
	for _, other := range c.queues {
		if other.Name == q.Name {
			return refuse(409, "already_exists", "A queue named "+q.Name+" already exists.")
		}
	}
	q.ID, q.Revision, q.CreatedAt = newID("que"), 1, now()
	c.queues[q.ID] = &q
	return data(201, q)
}

func (c *cloud) listQueues(r *http.Request) reply {
	byName := func(a, b *queue) int { return strings.Compare(a.Name, b.Name) }
	return page(r, slices.SortedFunc(maps.Values(c.queues), byName))
}

func getQueue(r *http.Request, q *queue) reply {
	if !q.replicated {
		q.replicated = true
		return notFound(r)
	}
	return data(200, q)
}

func replaceQueue(r *http.Request, old *queue) reply {
	q, refusal, ok := readQueue(r)
	if !ok {
		return refusal
	}
	q.ID, q.Revision, q.CreatedAt, q.replicated = old.ID, old.Revision+1, old.CreatedAt, true
	*old = q
	return data(200, q)
}

func (c *cloud) deleteQueue(_ *http.Request, q *queue) reply {
	delete(c.queues, q.ID)
	return reply{status: 204}
}
