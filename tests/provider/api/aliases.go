package main

import (
	"net/http"
	"slices"
)

// An alias goes by its zone and its name, and a PUT creates or replaces it. Its secret is never returned.
type alias struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	TTL    int    `json:"ttl"`
	Owner  string `json:"owner"`
}

func aliasKey(r *http.Request) string {
	return r.URL.Query().Get("zone") + "/" + r.PathValue("id")
}

func (c *cloud) putAlias(r *http.Request) reply {
	request := struct {
		alias
		Secret string `json:"secret"`
	}{alias: alias{Name: r.PathValue("id"), TTL: 300}}
	if refusal, ok := decode(r, &request); !ok {
		return refusal
	}
	if request.Name != r.PathValue("id") {
		return refuse(400, "bad_request", "The URL and the body disagree.")
	}
	if request.Secret != "" && len(request.Secret) < 12 {
		return invalid("secret", "is too short")
	}
	c.aliases[aliasKey(r)] = &request.alias
	return reply{status: 204}
}

func (c *cloud) getAlias(r *http.Request) reply {
	if found := c.aliases[aliasKey(r)]; found != nil {
		return data(200, found)
	}
	return notFound(r)
}

func (c *cloud) deleteAlias(r *http.Request) reply {
	if c.aliases[aliasKey(r)] == nil {
		return notFound(r)
	}
	delete(c.aliases, aliasKey(r))
	return reply{status: 204}
}

func listZones(r *http.Request) reply {
	zones := []object{{"name": "north"}, {"name": "south"}, {"name": "west"}}
	if wanted := r.URL.Query()["name"]; wanted != nil {
		zones = slices.DeleteFunc(zones, func(zone object) bool { return !slices.Contains(wanted, zone["name"].(string)) })
	}
	return page(r, zones)
}
