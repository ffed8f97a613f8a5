package main

import (
	"fmt"
	"net/http"
	"slices"
)

// A member can be read only from the list.
type member struct {
	ID       string `json:"id"`
	Email    string `json:"email"`
	Role     string `json:"role"`
	JoinedAt string `json:"joined_at"`
}

// staff fills more than the first page.
func staff() (members []*member) {
	for n := range pageSize + 2 {
		members = append(members, &member{newID("mem"), fmt.Sprintf("staff%d@example.com", n), "viewer", now()})
	}
	return members
}

func (c *cloud) listMembers(r *http.Request) reply {
	return page(r, c.members)
}

func (c *cloud) inviteMember(r *http.Request) reply {
	if c.invitations++; c.invitations%2 == 1 {
		return refuse(429, "rate_limited", "Too many invitations. Try again shortly.")
	}
	var m member
	if refusal, ok := decode(r, &m); !ok {
		return refusal
	}
	if m.Role == "owner" {
		return refuse(403, "forbidden", "The token lacks the scope members:admin.")
	}
	m.ID, m.JoinedAt = newID("mem"), now()
	c.members = append(c.members, &m)
	return data(201, m)
}

func (c *cloud) removeMember(r *http.Request) reply {
	at := slices.IndexFunc(c.members, func(m *member) bool { return m.ID == r.PathValue("id") })
	if at < 0 {
		return notFound(r)
	}
	c.members = slices.Delete(c.members, at, at+1)
	return reply{status: 204}
}
