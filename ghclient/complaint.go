package ghclient

import (
	"encoding/json"
	"slices"
	"strings"
)

// A complaint is the body of a failed reply, from REST or GraphQL.
type complaint struct {
	Message string   `json:"message"`
	Details []detail `json:"errors"`
}

type detail struct {
	Message string `json:"message"`
	// Field and Code come from REST, and Type from GraphQL.
	Field string `json:"field"`
	Code  string `json:"code"`
	Type  string `json:"type"`
}

// UnmarshalJSON also accepts a bare string, which is how a review is refused.
func (d *detail) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &d.Message) == nil {
		return nil
	}
	type object detail
	return json.Unmarshal(data, (*object)(d))
}

// complaintOf keeps whatever it can read: a proxy's page gives an empty complaint.
func complaintOf(body []byte) complaint {
	var c complaint
	_ = json.Unmarshal(body, &c)
	return c
}

func (c complaint) String() string {
	parts := []string{c.Message}
	for _, d := range c.Details {
		if d.Message == "" {
			d.Message = strings.TrimSpace(d.Field + " " + d.Code)
		}
		parts = append(parts, d.Message)
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(s string) bool { return s == "" })), ": ")
}

// says matches loosely, since GitHub's wording drifts. Phrases are in lower case.
func (c complaint) says(phrases ...string) bool {
	words := strings.ToLower(c.String())
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}

// has reports whether a detail has one of these codes or types.
func (c complaint) has(labels ...string) bool {
	return slices.ContainsFunc(c.Details, func(d detail) bool {
		return slices.Contains(labels, d.Code) || slices.Contains(labels, d.Type)
	})
}
