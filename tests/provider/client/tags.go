package client

import (
	"bytes"
	"encoding/json"

	"example.com/terraform-provider-acme/bug"
)

// A struct tag cannot be switched at run time, so these methods do what the wrong tag would.

func (r ServerRequest) MarshalJSON() ([]byte, error) {
	type plain ServerRequest
	switch {
	case bug.Omitempty:
		return json.Marshal(struct {
			plain
			Backups bool `json:"backups,omitempty"`
		}{plain(r), r.Backups != nil && *r.Backups})
	case bug.OmitemptyIgnored:
		return json.Marshal(struct {
			plain
			Firewall bool `json:"firewall,omitempty"`
		}{plain(r), r.Firewall != nil && *r.Firewall})
	case bug.NumberAsString:
		return json.Marshal(struct {
			plain
			MemoryMB *int64 `json:"memory_mb,omitempty,string"`
		}{plain(r), r.MemoryMB})
	}
	text, err := json.Marshal(plain(r))
	return rename(bug.MisspelledTag, text, "description", "descripton"), err
}

func (r QueueRequest) MarshalJSON() ([]byte, error) {
	type plain QueueRequest
	text, err := json.Marshal(plain(r))
	return rename(bug.CamelCaseTag, text, "max_retries", "maxRetries"), err
}

func (q *Queue) UnmarshalJSON(text []byte) error {
	type plain Queue
	return json.Unmarshal(rename(bug.WrongResponseTag, text, "visibility_seconds", "unread"), (*plain)(q))
}

func rename(on bool, text []byte, right, wrong string) []byte {
	if !on {
		return text
	}
	return bytes.Replace(text, []byte(`"`+right+`":`), []byte(`"`+wrong+`":`), 1)
}
