package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const (
	maxBodyBytes   = 64 << 10
	maxSearchBytes = 1000
	maxRepoBytes   = 300
	maxPageSize    = 200
	maxItemNumber  = math.MaxInt32
)

var (
	repoName = regexp.MustCompile(`^\w[\w.-]*(?:/\.{0,2}[\w-][\w.-]*)+$`)
	fullSHA  = regexp.MustCompile(`^(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
	// printableID matches an ID or a cursor that is safe to pass to any database.
	printableID = regexp.MustCompile(`^[ -~]{0,512}$`)
)

const wantRepoName = `must have the form "owner/name"`

func isRepoName(repo string) bool { return len(repo) <= maxRepoBytes && repoName.MatchString(repo) }

type createRequest struct {
	Host       string      `json:"host"`
	RepoID     int64       `json:"repoId"`
	Repo       string      `json:"repo"`
	ItemNumber int         `json:"itemNumber"`
	TaskType   bot.JobKind `json:"taskType"`
	Params     struct {
		ReviewTaskID string `json:"reviewTaskId"`
		Head         string `json:"head"`
	} `json:"params"`
}

func readCreateRequest(w http.ResponseWriter, r *http.Request) (createRequest, error) {
	var req createRequest
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return req, reviewkit.Errorf(reviewkit.ErrTooLarge, "the body is over %d KiB", maxBodyBytes>>10)
	} else if err != nil {
		return req, &requestError{Message: "the body did not arrive whole: send it again"}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil || !json.Valid(body) {
		return req, explainJSON(err)
	}
	return req, req.validate()
}

func explainJSON(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		switch mismatch.Type.Kind() {
		case reflect.String:
			return badField(mismatch.Field, "must be a string")
		case reflect.Struct:
			return badField(mismatch.Field, "must be an object")
		default:
			return badField(mismatch.Field, "must be a whole number")
		}
	}
	// Package json has no type for this error.
	var unknown string
	if _, scanErr := fmt.Sscanf(fmt.Sprint(err), "json: unknown field %q", &unknown); scanErr == nil {
		return badField(unknown, "is not a field here: use host, repo or repoId, itemNumber, taskType, params.reviewTaskId and params.head")
	}
	return &requestError{Message: "the body must be one JSON object"}
}

func (req createRequest) validate() error {
	switch {
	case req.Repo == "" && req.RepoID == 0:
		return badField("repo", "or repoId is required")
	case req.Repo != "" && req.RepoID != 0:
		return badField("repoId", "cannot be used with repo: send one of them")
	case req.RepoID < 0:
		return badField("repoId", "must be positive")
	case req.Repo != "" && !isRepoName(req.Repo):
		return badField("repo", wantRepoName)
	case req.ItemNumber < 1 || req.ItemNumber > maxItemNumber:
		return badField("itemNumber", "must be the number of a pull request")
	case !slices.Contains([]bot.JobKind{bot.JobReview, bot.JobCheck, bot.JobResolve}, req.TaskType):
		return badField("taskType", "must be review, check or resolve")
	case req.Params.ReviewTaskID != "" && req.TaskType != bot.JobResolve:
		return badField("params.reviewTaskId", "is only for a resolve")
	case !printableID.MatchString(req.Params.ReviewTaskID):
		return badField("params.reviewTaskId", "must be the id of a task")
	case req.Params.Head != "" && req.TaskType != bot.JobResolve:
		return badField("params.head", "is only for a resolve")
	case req.Params.Head != "" && !fullSHA.MatchString(req.Params.Head):
		return badField("params.head", "must be the full SHA of a commit")
	}
	return nil
}

func readTaskQuery(values url.Values) (bot.TaskQuery, error) {
	query := bot.TaskQuery{
		Repo:   values.Get("repo"),
		Kind:   bot.JobKind(values.Get("taskType")),
		Status: bot.TaskStatus(values.Get("status")),
		Search: values.Get("q"),
		After:  values.Get("after"),
		Issue:  values.Get("issue") == "true",
	}
	kinds := []bot.JobKind{"", bot.JobReview, bot.JobCheck, bot.JobResolve, bot.JobQuestion, bot.JobDecline, bot.JobReply, bot.JobDescribe, bot.JobRefresh, bot.JobCommand}
	statuses := []bot.TaskStatus{"", bot.TaskQueued, bot.TaskRunning, bot.TaskCompleted, bot.TaskFailed, bot.TaskCancelled}
	switch {
	case query.Repo != "" && !isRepoName(query.Repo):
		return query, badField("repo", wantRepoName)
	case !slices.Contains(kinds, query.Kind):
		return query, badField("taskType", "must be review, check, resolve, question, decline, reply, describe, refresh or command")
	case !slices.Contains(statuses, query.Status):
		return query, badField("status", "must be queued, running, completed, failed or cancelled")
	case !slices.Contains([]string{"", "true", "false"}, values.Get("issue")):
		return query, badField("issue", "must be true or false")
	case len(query.Search) > maxSearchBytes:
		return query, badField("q", "must be at most "+strconv.Itoa(maxSearchBytes)+" bytes")
	case !printableID.MatchString(query.After):
		return query, badField("after", `must be the "next" of the page before`)
	}
	var err error
	if query.Number, err = readCount(values, "itemNumber", maxItemNumber); err != nil {
		return query, err
	}
	query.Limit, err = readCount(values, "limit", maxPageSize)
	return query, err
}

// readCount returns 0 for a parameter that is absent.
func readCount(values url.Values, name string, most int) (int, error) {
	if values.Get(name) == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(values.Get(name))
	if err != nil || n < 1 || n > most {
		return 0, badField(name, "must be a whole number from 1 to "+strconv.Itoa(most))
	}
	return n, nil
}

func readLastEventID(r *http.Request) (int64, error) {
	header := strings.TrimSpace(r.Header.Get("Last-Event-ID"))
	if header == "" {
		return 0, nil
	}
	id, err := strconv.ParseInt(header, 10, 64)
	if err != nil || id < 0 {
		return 0, badField("Last-Event-ID", "must be the id of an event")
	}
	return id, nil
}

func readTaskID(r *http.Request) (string, error) {
	id := r.PathValue("id")
	if !printableID.MatchString(id) {
		return "", reviewkit.Errorf(reviewkit.ErrNotFound, "no task has such an id")
	}
	return id, nil
}
