package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// Save writes the ledger's current state to the summary.
func (s *Session) Save(ctx context.Context) error { return s.write(ctx, s.Ledger.Pages(s.newest())) }

func (s *Session) write(ctx context.Context, pages []ledger.Page) error {
	// A new summary should appear above the comments that continue it, so it is posted
	// first. It starts without state, which must not be saved before those pages are.
	if summary := &pages[len(pages)-1]; summary.Old.ID == "" && len(pages) > 1 {
		var err error
		if summary.Old, err = s.Post(ctx, "", ledger.Marker{Kind: summary.Marker.Kind, Key: summary.Marker.Key}, s.Markers.Language.Text("Publishing the review…")); err != nil {
			return fmt.Errorf("writing the summary: %w", err)
		}
	}
	for _, page := range pages {
		comment, err := s.writePage(ctx, page)
		if err != nil {
			return fmt.Errorf("writing the summary: %w", err)
		}
		s.Ledger.SetPageComment(page, comment)
		s.Outcome.SummaryURL = comment.URL
	}
	return nil
}

func (s *Session) writePage(ctx context.Context, page ledger.Page) (reviewkit.Comment, error) {
	if !page.Changed() {
		return page.Old, nil
	}
	if page.Old.ID != "" {
		// If the comment was just deleted, or is another account's, a new one replaces it.
		err := s.Edit(ctx, page.Old.ID, page.Body)
		if !errors.Is(err, reviewkit.ErrNotFound) && (page.Old.Mine || !errors.Is(err, reviewkit.ErrForbidden)) {
			return page.Old, err
		}
	}
	return s.post(ctx, "", page.Marker, page.Body, page.Old.ID)
}

// supersede empties the copies of the summary that no longer count. Another
// account's copy is tried only along with a change, since the host may refuse it.
func (s *Session) supersede(ctx context.Context, changed bool) error {
	for _, comment := range s.Ledger.Superseded() {
		if (comment.Mine || changed) && s.first("supersede "+comment.ID) {
			body := s.Markers.Mark(ledger.Marker{Kind: ledger.KindDuplicate, Key: string(ledger.KindSummary)}, s.Markers.Language.Text("A later comment replaces this summary."))
			if err := s.Edit(ctx, comment.ID, body); err != nil && !isRefusal(err) {
				return fmt.Errorf("emptying an earlier summary: %w", err)
			}
		}
	}
	return nil
}
