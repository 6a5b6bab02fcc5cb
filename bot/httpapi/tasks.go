package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const (
	defaultUsageDays = 30
	maxUsageDays     = 366
)

func (s *server) createTask(w http.ResponseWriter, r *http.Request) {
	req, err := readCreateRequest(w, r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	host, err := s.opts.hostFor(req.Host)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	repo, err := host.repoOf(r.Context(), req)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	conversation := reviewkit.Conversation{Repo: repo, Number: req.ItemNumber}
	head, err := host.headOf(r.Context(), req, conversation)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	task, err := s.tasks.Create(r.Context(), bot.TaskRequest{
		Kind: req.TaskType, Host: host.Key, Conversation: conversation, ReviewTaskID: req.Params.ReviewTaskID, Head: head,
	})
	// Every other field has been validated, so the error is about the review's ID.
	if req.Params.ReviewTaskID != "" && (errors.Is(err, reviewkit.ErrInvalid) || errors.Is(err, reviewkit.ErrNotFound)) {
		err = badField("params.reviewTaskId", "cannot be used: "+err.Error())
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Location", "tasks/"+url.PathEscape(task.ID))
	s.reply(w, http.StatusAccepted, task)
}

// repoOf returns the name of the repository that req means, if it is allowed.
func (h Host) repoOf(ctx context.Context, req createRequest) (string, error) {
	repo := req.Repo
	if repo == "" {
		if h.FindRepo == nil {
			return "", badField("repoId", "cannot be looked up by this server: send repo")
		}
		var err error
		if repo, err = h.FindRepo(ctx, req.RepoID); errors.Is(err, reviewkit.ErrNotFound) {
			return "", badField("repoId", "does not match a repository that this server can read")
		} else if err != nil {
			return "", err
		}
	}
	return repo, h.checkRepo(repo)
}

// headOf returns the commit that a resolve is requested for. It is looked up now and
// not when the task runs, since an outsider could push in between.
func (h Host) headOf(ctx context.Context, req createRequest, conversation reviewkit.Conversation) (string, error) {
	if req.TaskType != bot.JobResolve || req.Params.Head != "" {
		return strings.ToLower(req.Params.Head), nil
	}
	pr, err := h.findPullRequest(ctx, conversation)
	return pr.Change.Head, err
}

func (s *server) listTasks(w http.ResponseWriter, r *http.Request) {
	query, err := readTaskQuery(r.URL.Query())
	if err == nil {
		query.Host, err = s.opts.readHostFilter(r)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	page, err := s.tasks.List(r.Context(), query)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	page.Tasks = neverNil(page.Tasks)
	s.reply(w, http.StatusOK, page)
}

// withTask applies op to the task in the request's path. If that fails, it
// answers the request and returns false.
func (s *server) withTask(w http.ResponseWriter, r *http.Request, op func(context.Context, string) (bot.Task, error)) (bot.Task, bool) {
	var task bot.Task
	id, err := readTaskID(r)
	if err == nil {
		task, err = op(r.Context(), id)
	}
	if err != nil {
		s.fail(w, r, err)
	}
	return task, err == nil
}

func (s *server) getTask(w http.ResponseWriter, r *http.Request) {
	if task, ok := s.withTask(w, r, s.tasks.Get); ok {
		s.reply(w, http.StatusOK, task)
	}
}

func (s *server) cancelTask(w http.ResponseWriter, r *http.Request) {
	if task, ok := s.withTask(w, r, s.tasks.Cancel); ok {
		s.reply(w, http.StatusOK, task)
	}
}

type usageReply struct {
	Since string           `json:"since"`
	Until string           `json:"until"`
	Usage []bot.DailyUsage `json:"usage"`
}

func (s *server) getUsage(w http.ResponseWriter, r *http.Request) {
	since, today, err := readDays(r.URL.Query())
	if err != nil {
		s.fail(w, r, err)
		return
	}
	usage, err := s.tasks.Usage(r.Context(), since)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.reply(w, http.StatusOK, usageReply{since.Format(time.DateOnly), today.Format(time.DateOnly), neverNil(usage)})
}

// readDays returns the first and the last day of the period that a request asks for.
func readDays(values url.Values) (since, today time.Time, err error) {
	days, err := readCount(values, "days", maxUsageDays)
	today = time.Now().UTC().Truncate(24 * time.Hour)
	return today.AddDate(0, 0, 1-cmp.Or(days, defaultUsageDays)), today, err
}

// neverNil keeps an empty list from being encoded as null.
func neverNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
