package render

import (
	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/apply"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

// Review is the result of a review, with what it was run with.
type Review struct {
	review.Result
	// Host says how the pull request is named.
	Host reviewkit.Traits `json:"-"`
	// Language is that of the text and the Markdown, as the config names it.
	Language string `json:"-"`
	// Check is nil unless earlier findings were to be checked. Usage includes its own.
	Check *resolution.Result `json:"check,omitempty"`
	// Models names the models that were called.
	Models []string `json:"models"`
	// Config says where the configuration came from.
	Config string `json:"config"`
	// Staged is set for a review of the index, and Paths for one that was limited to them.
	Staged bool     `json:"staged,omitempty"`
	Paths  []string `json:"paths,omitempty"`
	// DefaultBase is set for a local change whose base the user did not name.
	DefaultBase bool `json:"-"`
	// Reused is set if an earlier run paid for the review, with the same Models.
	Reused bool `json:"reused,omitempty"`
	// SuggestionHashes tie each suggestion, by its finding's ID, to the file that was reviewed.
	SuggestionHashes map[string]apply.Hashes `json:"suggestionHashes,omitempty"`
	// Publication is nil unless the review was to be posted.
	Publication *Publication `json:"publication,omitempty"`
}

func each[T, U any](items []T, change func(T) U) []U {
	changed := make([]U, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

// withLists makes empty lists of nil ones, which JSON would print as null.
func (r Review) withLists() Review {
	r.Models = append([]string{}, r.Models...)
	r.Problems = append([]string{}, r.Problems...)
	r.Findings = append([]reviewkit.Finding{}, r.Findings...)
	r.Coverage.Reviewed = append([]string{}, r.Coverage.Reviewed...)
	r.Coverage.Skipped = append([]reviewkit.SkippedFile{}, r.Coverage.Skipped...)
	r.Publication = r.Publication.withLists()
	return r
}
