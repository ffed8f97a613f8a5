package main

import (
	"maps"
	"net/http"
	"slices"
)

const (
	// A server with this image fails to boot, and one with the next never finishes.
	brokenImage = "img-c4n7os06"
	slowImage   = "img-w1nd0w22"
)

type serverSettings struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Size        string            `json:"size"`
	ImageID     string            `json:"image_id"`
	Region      string            `json:"region"`
	MemoryMB    int               `json:"memory_mb"`
	Backups     bool              `json:"backups"`
	Firewall    bool              `json:"firewall"`
	Public      bool              `json:"public"`
	Labels      map[string]string `json:"labels"`
	Disks       []disk            `json:"disks"`
}

// A disk's unlock phrase is never returned.
type disk struct {
	Label  string `json:"label"`
	SizeGB int    `json:"size_gb"`
}

type server struct {
	ID string `json:"id"`
	serverSettings
	Monitored bool   `json:"monitored"`
	Status    string `json:"status"`
	PublicIP  object `json:"public_ip"`
	CreatedAt string `json:"created_at"`
	UpdatedAt string `json:"updated_at"`
	reads     int
}

// Time passes by being asked: a job ends at its second poll, and a server boots at its second read.
type job struct {
	ID       string `json:"id"`
	Action   string `json:"action"`
	Status   string `json:"status"`
	ServerID string `json:"server_id"`
	Error    object `json:"error"`
	polls    int
}

func listImages(r *http.Request) reply {
	return page(r, []object{
		{"id": "img-d3b1an12", "name": "debian-12", "description": "Debian 12", "size": 2, "public": true},
		{"id": brokenImage, "name": "centos-6", "description": "CentOS 6", "size": 4, "public": true},
		{"id": slowImage, "name": "windows-2022", "description": "Windows Server", "size": 40, "public": true},
	})
}

func (c *cloud) createServer(r *http.Request) reply {
	s := &server{ID: newID("srv"), Status: "provisioning", Monitored: true, CreatedAt: now()}
	s.serverSettings = serverSettings{ImageID: "img-d3b1an12", MemoryMB: 1024, Backups: true, Public: true, Disks: []disk{}}
	if refusal, ok := s.apply(r); !ok {
		return refusal
	}
	if s.Public {
		s.PublicIP = object{"address": "203.0.113.24", "family": "inet"}
	}
	c.servers[s.ID] = s
	return c.startJob("create_server", s)
}

func (s *server) apply(r *http.Request) (refusal reply, ok bool) {
	// Labels are replaced as a whole.
	settings := s.serverSettings
	settings.Labels = nil
	if refusal, ok := decode(r, &settings); !ok {
		return refusal, false
	}
	if !slices.Contains([]string{"small", "medium", "large"}, settings.Size) {
		return invalid("size", "must be one of small, medium, large"), false
	}
	if settings.Labels == nil {
		settings.Labels = map[string]string{}
		maps.Copy(settings.Labels, s.Labels)
	}
	// The firewall became mandatory, and the field is still accepted for old clients.
	settings.Firewall = true
	s.serverSettings, s.UpdatedAt = settings, now()
	return reply{}, true
}

func getServer(_ *http.Request, s *server) reply {
	if s.reads++; s.reads > 1 && s.Status == "starting" && s.ImageID != slowImage {
		s.Status = "running"
	}
	return data(200, s)
}

func patchServer(r *http.Request, s *server) reply {
	if refusal, ok := s.apply(r); !ok {
		return refusal
	}
	return data(200, s)
}

func (c *cloud) deleteServer(_ *http.Request, s *server) reply {
	s.Status = "deleting"
	return c.startJob("delete_server", s)
}

func (c *cloud) startJob(action string, s *server) reply {
	j := &job{ID: newID("job"), Action: action, Status: "queued", ServerID: s.ID}
	c.jobs[j.ID] = j
	return data(202, j)
}

func (c *cloud) getJob(_ *http.Request, j *job) reply {
	j.polls++
	switch s := c.servers[j.ServerID]; {
	case j.polls == 1:
		j.Status = "in_progress"
	case j.polls > 2:
	case j.Action == "delete_server" || s == nil:
		j.Status = "succeeded"
		delete(c.servers, j.ServerID)
	case s.ImageID == brokenImage:
		j.Status, s.Status = "failed", "error"
		j.Error = object{"code": "internal_error", "message": "The hypervisor could not attach the boot volume."}
	default:
		j.Status, s.Status = "succeeded", "starting"
	}
	return data(200, j)
}
