package client

import (
	"context"

	"example.com/terraform-provider-acme/bug"
)

type Member struct {
	ID    string `json:"id,omitempty"`
	Email string `json:"email"`
	Role  string `json:"role"`
}

func (c *Client) InviteMember(ctx context.Context, member Member) (*Member, error) {
	var body any = member
	if bug.WrongShape {
		body = []Member{member}
	}
	answer, err := call[*Member](ctx, c, "POST", "/v1/members", body, 201)
	return answer.Data, err
}

func (c *Client) FindMember(ctx context.Context, id string) (*Member, error) {
	return find(ctx, c, "/v1/members", func(member *Member) bool { return member.ID == id })
}

func (c *Client) RemoveMember(ctx context.Context, id string) error {
	_, err := call[any](ctx, c, "DELETE", "/v1/members/"+id, nil, 204)
	return err
}
