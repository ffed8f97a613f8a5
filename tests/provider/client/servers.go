package client

import (
	"context"
	"fmt"

	"example.com/terraform-provider-acme/bug"
)

var Sizes = []string{"small", "medium", "large"}

// ServerRequest is a create, or a patch of the fields that are set.
type ServerRequest struct {
	Name        string            `json:"name,omitempty"`
	Description *string           `json:"description,omitempty"`
	Size        string            `json:"size,omitempty"`
	ImageID     string            `json:"image_id,omitempty"`
	Region      string            `json:"region,omitempty"`
	MemoryMB    *int64            `json:"memory_mb,omitempty"`
	Backups     *bool             `json:"backups,omitempty"`
	Firewall    *bool             `json:"firewall,omitempty"`
	Public      *bool             `json:"public,omitempty"`
	Labels      map[string]string `json:"labels,omitzero"`
	Disks       []Disk            `json:"disks,omitempty"`
}

type Disk struct {
	Label  string `json:"label"`
	SizeGB int64  `json:"size_gb"`
	Unlock string `json:"unlock"`
}

type Server struct {
	ID, Name, Description, Size, Status string
	Backups, Firewall, Public           bool
	Labels                              map[string]string

	ImageID  string                    `json:"image_id"`
	MemoryMB int64                     `json:"memory_mb"`
	PublicIP *struct{ Address string } `json:"public_ip"`
}

type Job struct {
	ID, Status string
	ServerID   string `json:"server_id"`
	Error      struct{ Message string }
}

type Image struct{ ID, Name string }

func (c *Client) FindImage(ctx context.Context, name string) (*Image, error) {
	return find(ctx, c, "/v1/images", func(image *Image) bool {
		if bug.MissedMatch {
			return image.ID == name
		}
		return image.Name == name || bug.FirstMatch
	})
}

func (c *Client) CreateServer(ctx context.Context, request ServerRequest) (*Job, error) {
	answer, err := call[*Job](ctx, c, "POST", "/v1/servers", request, 202)
	return answer.Data, err
}

func (c *Client) GetServer(ctx context.Context, id string) (*Server, error) {
	answer, err := call[*Server](ctx, c, "GET", "/v1/servers/"+id, nil, 200)
	return answer.Data, err
}

func (c *Client) UpdateServer(ctx context.Context, id string, request ServerRequest) (*Server, error) {
	answer, err := call[*Server](ctx, c, "PATCH", "/v1/servers/"+id, request, 200)
	return answer.Data, err
}

// DeleteServer returns once the server is gone.
func (c *Client) DeleteServer(ctx context.Context, id string) error {
	answer, err := call[Job](ctx, c, "DELETE", "/v1/servers/"+id, nil, 202)
	if err != nil {
		return err
	}
	if err := c.WaitForJob(ctx, answer.Data.ID); err != nil {
		return err
	}
	return Poll(ctx, func() (bool, error) {
		if _, err := c.GetServer(ctx, id); !IsNotFound(err) {
			return false, err
		}
		return true, nil
	})
}

func (c *Client) WaitForJob(ctx context.Context, id string) error {
	return Poll(ctx, func() (bool, error) {
		answer, err := call[Job](ctx, c, "GET", "/v1/jobs/"+id, nil, 200)
		if answer.Data.Status == "failed" {
			err = fmt.Errorf("job %s failed: %s", id, answer.Data.Error.Message)
		}
		return answer.Data.Status == "succeeded", err
	})
}
