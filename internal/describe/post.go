package describe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/publish"
)

// maxConflicts is how often a description may change while it is being edited.
const maxConflicts = 3

// ErrNoPlace is the kind of error for a text that has no place in the description,
// however often it is tried. Nothing was written.
var ErrNoPlace = errors.New("the description was left as it is")

func noPlace(why string) error {
	return reviewkit.Errorf(ErrNoPlace, "%v, because %s", ErrNoPlace, why)
}

// Post puts a result into the pull request's description: in place of the bot's
// earlier text, or else at the end. Every other byte stays as it is at that moment.
// It calls no model, and a repeat writes nothing.
func Post(ctx context.Context, w publish.Writer, result Result) (err error) {
	editor, ok := reviewkit.As[reviewkit.DescriptionEditor](w.Store)
	if !ok {
		return noPlace("it cannot be edited on this host")
	}
	credit := "<sub>" + w.Markers.Language.Text("Written by {1} for {2}, not by the author.", w.Markers.Name, ledger.ShortSHA(result.Change.Head)) + "</sub>"
	marked := markdown.MarkGenerated(w.Markers.Name, result.Description+"\n\n"+credit)
	for range maxConflicts {
		err = w.Repeatable(ctx, func() error {
			pr, err := editor.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: w.Conversation})
			if err != nil {
				return err
			}
			edited, err := insert(pr, reviewkit.TraitsOf(w.Store).PullRequestNoun, w.Markers.Name, marked)
			if err != nil || edited == pr.Description {
				return err
			}
			return editor.EditDescription(ctx, reviewkit.EditDescriptionRequest{Conversation: w.Conversation, Old: pr.Description, New: edited})
		})
		if !errors.Is(err, reviewkit.ErrConflict) {
			break
		}
	}
	return err
}

func insert(pr reviewkit.PullRequest, noun, name, marked string) (string, error) {
	old, edited := pr.Description, marked
	earlier := slices.DeleteFunc(markdown.FindGenerated(old), func(g markdown.Generated) bool { return g.Name != name })
	switch {
	case pr.Closed:
		return "", noPlace("the " + noun + " is closed")
	case len(earlier) > 0 && earlier[0].Edited:
		return "", noPlace("someone has edited my earlier text in it: move their words outside my two hidden markers, or delete the markers")
	case len(earlier) > 0:
		edited = old[:earlier[0].Start] + marked + old[earlier[0].End:]
	case strings.TrimSpace(old) != "":
		edited = old + "\n\n" + marked
	}
	if utf8.RuneCountInString(edited) > reviewkit.MaxCommentLength {
		return "", noPlace("it would become too long")
	}
	return edited, nil
}
