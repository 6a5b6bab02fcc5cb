package ledger

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Account is the ledger that one account's markers make, read without anyone else's.
type Account struct {
	*Ledger
	User reviewkit.User
	// Mine is set for the account of the store's credential.
	Mine bool
}

// ReadAccounts returns a ledger for each account that has posted a finding or a summary
// under the codec's name. Anyone can write a marker, so these are only for showing.
func ReadAccounts(ctx context.Context, store reviewkit.ThreadStore, markers Codec, pr reviewkit.PullRequest) ([]Account, error) {
	discussion, err := ReadDiscussion(ctx, store, pr.Conversation)
	if err != nil {
		return nil, err
	}
	starts := slices.Clone(discussion.Comments)
	for _, thread := range discussion.Threads {
		starts = append(starts, thread.Comments[:min(len(thread.Comments), 1)]...)
	}
	var accounts []Account
	seen, permissions := map[string]bool{}, map[string]reviewkit.Permission{}
	for _, comment := range starts {
		login := comment.Author.Login
		if seen[strings.ToLower(login)] || !markers.Marked(comment.Body) {
			continue
		}
		seen[strings.ToLower(login)], markers.logins = true, []string{login}
		l := &Ledger{
			Markers: markers, Conversation: pr.Conversation, Author: pr.Author.Login, BaseBranch: pr.BaseBranch,
			store: store, permissions: permissions, titles: map[string]string{},
		}
		if err := l.load(ctx, seenBy(login, discussion)); err != nil {
			return nil, err
		}
		if l.HasSummary() || len(l.Entries) > 0 {
			accounts = append(accounts, Account{Ledger: l, User: comment.Author, Mine: comment.Mine})
		}
	}
	return accounts, nil
}

// seenBy returns the discussion as an account's own credential would read it.
func seenBy(login string, discussion reviewkit.Discussion) reviewkit.Discussion {
	mark := func(comments []reviewkit.Comment) []reviewkit.Comment {
		comments = slices.Clone(comments)
		for i, comment := range comments {
			comments[i].Mine = strings.EqualFold(comment.Author.Login, login)
		}
		return comments
	}
	discussion.Comments, discussion.Threads = mark(discussion.Comments), slices.Clone(discussion.Threads)
	for i, thread := range discussion.Threads {
		discussion.Threads[i].Comments = mark(thread.Comments)
	}
	return discussion
}

// Shown returns an entry's finding without secrets or hidden text, and no larger than
// the bot writes one, which a forged marker may be.
func (a Account) Shown(e *Entry) reviewkit.Finding {
	f, c := e.Finding, a.Markers
	f.Title, f.Path, f.Code = c.stored(f.Title, maxTitleBytes), c.stored(f.Path, maxOriginBytes), c.stored(f.Code, maxCodeBytes)
	f.Kind, f.StartLine = reviewkit.FindingKind(c.stored(string(f.Kind), maxKindBytes)), cmp.Or(f.StartLine, f.Line)
	f.Body = c.stored(markdown.Clean(text.Truncate(c.Filter.Redact(f.Body), 4*maxCommentChars+maxSuggestionBytes)), maxCommentChars)
	return f
}
