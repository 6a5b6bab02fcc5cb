package kittest

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// SetPullRequest opens a pull request, or replaces its state and keeps its comments.
func (s *ThreadStore) SetPullRequest(pr reviewkit.PullRequest) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	pr.Labels = slices.Clone(pr.Labels)
	s.host.conversation(pr.Conversation).pullRequest = &pr
}

// PullRequest implements [reviewkit.PullRequestFinder].
func (s *ThreadStore) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	var pr reviewkit.PullRequest
	err := s.read(ctx, func() error {
		c, err := s.host.pullRequest(req.Conversation)
		if err != nil {
			return err
		}
		pr = *c.pullRequest
		pr.Labels = slices.Clone(pr.Labels)
		return nil
	})
	return pr, err
}

// EditDescription implements [reviewkit.DescriptionEditor].
func (s *ThreadStore) EditDescription(ctx context.Context, req reviewkit.EditDescriptionRequest) error {
	return s.write(ctx, func() error {
		c, err := s.host.pullRequest(req.Conversation)
		if err != nil {
			return err
		}
		if c.pullRequest.Description != req.Old {
			return reviewkit.Errorf(reviewkit.ErrConflict, "the description of %s has changed", req.Conversation)
		}
		c.pullRequest.Description = req.New
		return nil
	})
}

func (h *host) pullRequest(name reviewkit.Conversation) (*conversation, error) {
	c := h.conversation(name)
	if c.pullRequest == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrNotFound, "%s is not a pull request: open it with SetPullRequest", name)
	}
	return c, nil
}

// SetPermission sets what [ThreadStore.Permission] answers for a user, in every repository.
func (s *ThreadStore) SetPermission(login string, permission reviewkit.Permission) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.host.permissions[strings.ToLower(login)] = permission
}

// Permission implements [reviewkit.ThreadStore].
func (s *ThreadStore) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	var permission reviewkit.Permission
	err := s.read(ctx, func() error {
		permission = cmp.Or(s.host.permissions[strings.ToLower(req.Login)], reviewkit.PermissionNone)
		return nil
	})
	return permission, err
}

// Link implements [reviewkit.Linker], with addresses under a reserved example domain.
func (s *ThreadStore) Link(req reviewkit.LinkRequest) string {
	page := url.URL{Path: req.Repo + "/blob/" + req.Commit + "/" + req.Path}
	link := hostURL + page.EscapedPath()
	switch {
	case req.Line == 0:
		return link
	case req.StartLine == 0 || req.StartLine == req.Line:
		return fmt.Sprintf("%s#L%d", link, req.Line)
	}
	return fmt.Sprintf("%s#L%d-L%d", link, req.StartLine, req.Line)
}

// Acknowledge implements [reviewkit.Acknowledger].
func (s *ThreadStore) Acknowledge(ctx context.Context, req reviewkit.AcknowledgeRequest) error {
	return s.write(ctx, func() error {
		c := s.host.conversation(req.Conversation)
		if c.comment(req.CommentID) == nil && c.review(req.CommentID) == nil {
			return c.notFound("comment", req.CommentID)
		}
		if !slices.Contains(c.acknowledged, req.CommentID) {
			c.acknowledged = append(c.acknowledged, req.CommentID)
		}
		return nil
	})
}

// Acknowledged returns the IDs of the comments and reviews that were marked as seen.
func (s *ThreadStore) Acknowledged(name reviewkit.Conversation) []string {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return slices.Clone(s.host.conversation(name).acknowledged)
}

// ReportCheck implements [reviewkit.CheckReporter].
func (s *ThreadStore) ReportCheck(ctx context.Context, req reviewkit.CheckReport) error {
	return s.write(ctx, func() error {
		states := []reviewkit.CheckState{reviewkit.CheckRunning, reviewkit.CheckPassed, reviewkit.CheckNeutral, reviewkit.CheckFailed}
		if req.Repo == "" || req.Commit == "" || req.Name == "" || !slices.Contains(states, req.State) {
			return reviewkit.Errorf(reviewkit.ErrInvalid, "the check is incomplete: give a repository, a commit, a name and a known state")
		}
		for i, check := range s.host.checks {
			if check.Repo == req.Repo && check.Commit == req.Commit && check.Name == req.Name {
				s.host.checks[i] = req
				return nil
			}
		}
		s.host.checks = append(s.host.checks, req)
		return nil
	})
}

// Checks returns the latest report of each check, in the order of their creation.
func (s *ThreadStore) Checks() []reviewkit.CheckReport {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return slices.Clone(s.host.checks)
}
