package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// These bound what views of the page ask of the code host.
const (
	maxStatsPullRequests = 500
	statsLifetime        = 5 * time.Minute
	maxCachedStats       = 64
)

type statsKey struct {
	host string
	reviewkit.HistoryRequest
}

type cachedStats struct {
	stats  bot.Stats
	readAt time.Time
}

// LessonLister is a [Tasks] that keeps lessons. Without it, their route answers 404.
type LessonLister interface {
	// Lessons returns those of every repository, newest first.
	Lessons(ctx context.Context) ([]reviewkit.Lesson, error)
}

type lessonsReply struct {
	Lessons []reviewkit.Lesson `json:"lessons"`
}

func (s *server) getLessons(w http.ResponseWriter, r *http.Request) {
	lister, ok := s.tasks.(LessonLister)
	if !ok {
		s.refuse(w, http.StatusNotFound, "this server's queue keeps no lessons")
		return
	}
	repo := r.URL.Query().Get("repo")
	if repo != "" && !isRepoName(repo) {
		s.fail(w, r, badField("repo", wantRepoName))
		return
	}
	host, err := s.opts.readHostFilter(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	lessons, err := lister.Lessons(r.Context())
	if err != nil {
		s.fail(w, r, err)
		return
	}
	elsewhere := func(lesson reviewkit.Lesson) bool {
		return host != "" && lesson.Host != host || repo != "" && !strings.EqualFold(lesson.Conversation.Repo, repo)
	}
	s.reply(w, http.StatusOK, lessonsReply{neverNil(slices.DeleteFunc(slices.Clone(lessons), elsewhere))})
}

func (s *server) getStats(w http.ResponseWriter, r *http.Request) {
	host, repo, repoErr := s.readAllowedRepo(r)
	since, _, daysErr := readDays(r.URL.Query())
	if err := cmp.Or(repoErr, daysErr); err != nil {
		s.fail(w, r, err)
		return
	}
	if host.Stats == nil {
		s.refuse(w, http.StatusNotFound, "this server does not count findings")
		return
	}
	req := reviewkit.HistoryRequest{Repo: repo, Since: since, Limit: maxStatsPullRequests}
	cached, found := s.stats.Get(statsKey{host.Key, req})
	if !found || time.Since(cached.readAt) > statsLifetime {
		stats, err := host.Stats(r.Context(), req)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		cached = cachedStats{stats, time.Now()}
		s.stats.Add(statsKey{host.Key, req}, cached)
	}
	s.reply(w, http.StatusOK, cached.stats)
}

// pullRequestReply says where a resolve would push.
type pullRequestReply struct {
	Title      string `json:"title"`
	Closed     bool   `json:"closed"`
	HeadRepo   string `json:"headRepo"`
	HeadBranch string `json:"headBranch"`
	Head       string `json:"head"`
	Shadow     bool   `json:"shadow"`
}

func (s *server) getPullRequest(w http.ResponseWriter, r *http.Request) {
	host, repo, repoErr := s.readAllowedRepo(r)
	number, numberErr := readCount(r.URL.Query(), "itemNumber", maxItemNumber)
	if numberErr == nil && number == 0 {
		numberErr = badField("itemNumber", "is required")
	}
	var pr reviewkit.PullRequest
	err := cmp.Or(repoErr, numberErr)
	if err == nil {
		pr, err = host.findPullRequest(r.Context(), reviewkit.Conversation{Repo: repo, Number: number})
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.reply(w, http.StatusOK, pullRequestReply{pr.Title, pr.Closed, pr.HeadRepo, pr.HeadBranch, pr.Change.Head, s.opts.Shadow})
}

// findPullRequest returns the zero value on a server that cannot look one up.
func (h Host) findPullRequest(ctx context.Context, conversation reviewkit.Conversation) (reviewkit.PullRequest, error) {
	if h.FindPullRequest == nil {
		return reviewkit.PullRequest{}, nil
	}
	pr, err := h.FindPullRequest(ctx, reviewkit.ConversationRequest{Conversation: conversation})
	if errors.Is(err, reviewkit.ErrNotFound) {
		err = badField("itemNumber", "does not match a pull request that this server can read")
	}
	return pr, err
}

// readAllowedRepo returns the repository that a request asks its host about.
func (s *server) readAllowedRepo(r *http.Request) (Host, string, error) {
	host, err := s.opts.hostFor(r.URL.Query().Get("host"))
	if err != nil {
		return Host{}, "", err
	}
	repo := r.URL.Query().Get("repo")
	return host, repo, host.checkRepo(repo)
}
