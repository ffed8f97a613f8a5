package main

import "net/http"

// The account has one list of allowed hosts, and a PUT replaces it.
type allowlist struct {
	Hosts []string `json:"hosts"`
}

func (c *cloud) getAllowlist(*http.Request) reply {
	return data(200, c.allowlist)
}

func (c *cloud) putAllowlist(r *http.Request) reply {
	var request allowlist
	if refusal, ok := decode(r, &request); !ok {
		return refusal
	}
	c.allowlist = request
	return reply{status: 204}
}
