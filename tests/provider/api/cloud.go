package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	clientSecret = "fake-client-secret"
	// Stands for a person in the web console, who changes things behind Terraform's back.
	consoleToken = "fake-console-token"
	pageSize     = 10
)

type object = map[string]any

type cloud struct {
	sync.Mutex
	tokens    map[string]bool
	servers   map[string]*server
	jobs      map[string]*job
	queues    map[string]*queue
	aliases   map[string]*alias
	members   []*member
	allowlist allowlist
	// Every other invitation is refused as too fast.
	invitations int
}

type reply struct {
	status int
	body   object
}

type handler func(*http.Request) reply

func newCloud() *cloud {
	return &cloud{
		tokens:  map[string]bool{consoleToken: true},
		servers: map[string]*server{},
		jobs:    map[string]*job{},
		queues:  map[string]*queue{},
		aliases: map[string]*alias{},
		members: staff(),
	}
}

func (c *cloud) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /oauth/token", c.serve(c.login))
	for pattern, handle := range map[string]handler{
		"GET /v1/account":         account,
		"GET /v1/images":          listImages,
		"GET /v1/jobs/{id}":       with(c.jobs, c.getJob),
		"POST /v1/servers":        c.createServer,
		"GET /v1/servers/{id}":    with(c.servers, getServer),
		"PATCH /v1/servers/{id}":  with(c.servers, patchServer),
		"DELETE /v1/servers/{id}": with(c.servers, c.deleteServer),
		"GET /v1/queues":          c.listQueues,
		"POST /v1/queues":         c.createQueue,
		"GET /v1/queues/{id}":     with(c.queues, getQueue),
		"PUT /v1/queues/{id}":     with(c.queues, replaceQueue),
		"DELETE /v1/queues/{id}":  with(c.queues, c.deleteQueue),
		"GET /v1/zones":           listZones,
		"GET /v1/aliases/{id}":    c.getAlias,
		"PUT /v1/aliases/{id}":    c.putAlias,
		"DELETE /v1/aliases/{id}": c.deleteAlias,
		"GET /v1/allowlist":       c.getAllowlist,
		"PUT /v1/allowlist":       c.putAllowlist,
		"GET /v1/members":         c.listMembers,
		"POST /v1/members":        c.inviteMember,
		"DELETE /v1/members/{id}": c.removeMember,
	} {
		mux.Handle(pattern, c.serve(c.authorized(handle)))
	}
	return mux
}

func (c *cloud) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.Lock()
		defer c.Unlock()
		answer := handle(r)
		w.Header().Set("X-Request-Id", newID("req"))
		if answer.status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "0")
		}
		if answer.body == nil {
			w.WriteHeader(answer.status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer.status)
		_ = json.NewEncoder(w).Encode(answer.body)
	}
}

func (c *cloud) authorized(handle handler) handler {
	return func(r *http.Request) reply {
		if !c.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
			return refuse(401, "unauthenticated", "The access token is missing or has expired.")
		}
		return handle(r)
	}
}

func (c *cloud) login(r *http.Request) reply {
	if r.PostFormValue("client_secret") != clientSecret {
		return reply{401, object{"error": "invalid_client", "error_description": "Client authentication failed."}}
	}
	token := rand.Text()
	c.tokens[token] = true
	return reply{200, object{"access_token": token, "token_type": "Bearer", "expires_in": 3600}}
}

func account(*http.Request) reply {
	return data(200, object{
		"id": "acc-7f3k2m9q", "name": "Example Ltd", "description": "Main account", "status": "active",
		"default_region": "eu-west", "features": object{"backups": true, "firewall": true},
	})
}

// with looks up the object that the path names.
func with[T any](objects map[string]*T, handle func(*http.Request, *T) reply) handler {
	return func(r *http.Request) reply {
		if found := objects[r.PathValue("id")]; found != nil {
			return handle(r, found)
		}
		return notFound(r)
	}
}

// decode overwrites the fields that the request has, and ignores those that it does not know.
func decode(r *http.Request, into any) (refusal reply, ok bool) {
	err := json.NewDecoder(r.Body).Decode(into)
	if mistyped := new(json.UnmarshalTypeError); errors.As(err, &mistyped) && mistyped.Field != "" {
		field := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]
		return invalid(field, fmt.Sprintf("must be of type %s, not %s", mistyped.Type, mistyped.Value)), false
	} else if err != nil {
		return refuse(400, "malformed_json", err.Error()), false
	}
	return reply{}, true
}

func page[T any](r *http.Request, all []T) reply {
	number, _ := strconv.Atoi(r.FormValue("page"))
	number = min(max(number, 1), len(all)+1)
	start, end := min((number-1)*pageSize, len(all)), min(number*pageSize, len(all))
	links := object{"next": nil}
	if end < len(all) {
		links["next"] = fmt.Sprintf("%s?page=%d", r.URL.Path, number+1)
	}
	meta := object{"page": number, "per_page": pageSize, "total": len(all)}
	return reply{200, object{"data": append([]T{}, all[start:end]...), "links": links, "meta": meta}}
}

func data(status int, value any) reply {
	return reply{status, object{"data": value}}
}

func refuse(status int, code, message string) reply {
	return reply{status, object{"errors": []object{{"code": code, "message": message}}}}
}

func invalid(field, reason string) reply {
	problem := object{"code": "invalid_field", "field": field, "message": field + " " + reason}
	return reply{422, object{"errors": []object{problem}}}
}

func notFound(r *http.Request) reply {
	return refuse(404, "not_found", fmt.Sprintf("Resource %s was not found.", r.PathValue("id")))
}

func newID(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:12])
}

func now() string {
	return time.Now().UTC().Format(time.RFC3339)
}
