package demo

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/workspace"
)

// tokenCount matches the usage in the bot's footers, which is meaningless for a
// scripted model.
var tokenCount = regexp.MustCompile(` · [\d,]+ tokens?( \(\d+ cached\))?( · cost unknown)?`)

// showThreads shows what is new in each review thread.
func (s *session) showThreads() error {
	for _, thread := range s.pull.Threads() {
		view := render.Thread{Path: thread.Path, Line: thread.OriginalLine, Resolved: thread.Resolved}
		if _, known := s.shown[thread.Comments[0].ID]; known {
			view.Opening = thread.Comments[0].Body
		} else {
			content, err := s.repo.File(branch, thread.Path)
			if err != nil {
				return err
			}
			view.Code = strings.Split(content, "\n")[max(thread.Line-1, 0)]
		}
		if view.Comments = s.unseen(thread.Comments); len(view.Comments) > 0 {
			s.story.Thread(view)
		}
	}
	return nil
}

// showConversation shows the comments outside threads that are new or edited.
// The summary is the oldest, but comes last, as it sums up the rest.
func (s *session) showConversation() {
	unseen := s.unseen(s.pull.Comments())
	if len(unseen) > 0 && unseen[0].Edited {
		unseen = append(unseen[1:], unseen[0])
	}
	for _, comment := range unseen {
		s.story.Comment(comment)
	}
}

// unseen returns the comments that are new or edited since they were last shown, and
// marks them as shown.
func (s *session) unseen(comments []ghtest.Comment) []render.Comment {
	var unseen []render.Comment
	for _, comment := range comments {
		if before, known := s.shown[comment.ID]; before != comment.Body {
			unseen = append(unseen, render.Comment{Author: comment.Author, Body: tokenCount.ReplaceAllString(comment.Body, ""), Edited: known})
			s.shown[comment.ID] = comment.Body
		}
	}
	return unseen
}

// showPush shows the commits that a branch has gained since it was at base.
func (s *session) showPush(ctx context.Context, name, base string) (err error) {
	head := s.repo.Head(name)
	remote := reviewkit.Remote{URL: s.repo.CloneURL(""), Commits: []string{base, head}}
	repo, err := workspace.Fetch(ctx, remote, workspace.FetchOptions{CacheDir: s.cacheDir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, repo.Close()) }()
	commits, err := repo.Log(ctx, reviewkit.LogRequest{Base: base, Head: head})
	if err != nil {
		return err
	}
	diff, err := repo.Diff(ctx, reviewkit.DiffRequest{Base: base, Head: head})
	if err != nil {
		return err
	}
	slices.Reverse(commits)
	s.story.Push(commits, diff.Files)
	return nil
}
