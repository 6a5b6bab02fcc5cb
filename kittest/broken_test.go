package kittest_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
)

// The faults that a brokenForge can have, and the subtest that must catch each.
var forgeFaults = map[string]string{
	"reader as writer":       "only a writer may write",
	"all are mine":           "what others write is not mine",
	"grouped by line":        "threads on one line stay apart",
	"joins across a push":    "threads outlast a push",
	"moves without saying":   "threads outlast a push",
	"hunk of the new head":   "threads outlast a push",
	"push resolves as owner": "threads outlast a push",
	"old side lost":          "a thread starts on any line of the diff",
	"ranges lost":            "a review starts its threads",
	"issue flag lost":        "an issue is no pull request",
	"unknown revision empty": "files are read at a revision",
	"resolve does nothing":   "a thread is resolved and reopened",
	"second opening fails":   "a branch has one pull request",
	"stale CI":               "CI has the latest state of each run",
}

// These change a good reader of webhooks, by the subtest that must catch them.
var webhookFaults = map[string]func(*kittest.Webhooks){
	"only the right secret is taken": func(w *kittest.Webhooks) {
		w.Read = func(r *http.Request, secret string) (reviewkit.Delivery, error) {
			delivery, err := readWebhook(r, secret)
			if r.Header.Get("Signature") == "" {
				err = nil
			}
			return delivery, err
		}
	},
	"a redelivery keeps its ID": func(w *kittest.Webhooks) {
		id := ""
		w.Read = func(r *http.Request, secret string) (reviewkit.Delivery, error) {
			id += "x"
			r.Header.Set("Id", id)
			return readWebhook(r, secret)
		}
	},
	"each action gives its activity": func(w *kittest.Webhooks) {
		*w = newWebhooks(func(activity *reviewkit.Activity) {
			if activity.ReplyTo != "" {
				activity.ReplyTo = activity.Comment.ID
			}
		})
	},
}

// A failing suite fails its test, so the suites run in a child process.
func TestSuitesCatchBrokenAdapters(t *testing.T) {
	const inChild = "KITTEST_RUN_BROKEN_ADAPTERS"
	if os.Getenv(inChild) != "" {
		for fault := range forgeFaults {
			t.Run(fault, func(t *testing.T) {
				fixture, forge := newFixture(reviewkit.Traits{SeparateNumbers: true})
				fixture.Forge = brokenForge{forge, fault}
				kittest.TestForge(t, fixture)
				kittest.TestFixHost(t, fixture)
			})
		}
		for subtest, breakReader := range webhookFaults {
			t.Run(subtest, func(t *testing.T) {
				webhooks := newWebhooks(func(*reviewkit.Activity) {})
				breakReader(&webhooks)
				kittest.TestWebhookReader(t, webhooks)
			})
		}
		return
	}

	program, err := os.Executable()
	require.NoError(t, err)
	fails := func(fault, subtest string) {
		name := strings.ReplaceAll(t.Name()+"/"+fault+"/"+subtest, " ", "_")
		child := exec.CommandContext(t.Context(), program, "-test.run="+name)
		child.Env = append(os.Environ(), inChild+"=1")
		out, _ := child.CombinedOutput()
		assert.Contains(t, string(out), "--- FAIL: "+name+" ")
		assert.NotContains(t, string(out), "panic:")
	}
	for fault, subtest := range forgeFaults {
		fails(fault, subtest)
	}
	for subtest := range webhookFaults {
		fails(subtest, subtest)
	}
}

type brokenForge struct {
	*kittest.Forge
	fault string
}

func (b brokenForge) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	permission, err := b.Forge.Permission(ctx, req)
	if b.fault == "reader as writer" && permission == reviewkit.PermissionRead {
		permission = reviewkit.PermissionWrite
	}
	return permission, err
}

func (b brokenForge) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	if b.fault == "issue flag lost" {
		req.Conversation.Issue = false
	}
	return b.Forge.Post(ctx, req)
}

func (b brokenForge) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Discussion, error) {
	comments, err := b.Comments(ctx, req)
	threads, threadsErr := b.Threads(ctx, req)
	return reviewkit.Discussion{Comments: comments, Threads: threads}, errors.Join(err, threadsErr)
}

func (b brokenForge) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	threads, err := b.Forge.Threads(ctx, req)
	pr, _ := b.PullRequest(ctx, req)
	var broken []reviewkit.Thread
	for _, thread := range threads {
		pushed := thread.Commit != pr.Change.Head
		onItsLine := slices.IndexFunc(broken, func(other reviewkit.Thread) bool { return other.Line == thread.Line })
		switch {
		case b.fault == "grouped by line" && onItsLine >= 0,
			b.fault == "joins across a push" && onItsLine >= 0 && broken[onItsLine].Commit != thread.Commit:
			broken[onItsLine].Comments = append(broken[onItsLine].Comments, thread.Comments...)
			continue
		case b.fault == "all are mine":
			thread.Comments[0].Mine = true
		case b.fault == "moves without saying":
			thread.Commit = pr.Change.Head
		case b.fault == "hunk of the new head" && pushed:
			thread.Hunk = "@@ -0,0 +1,2 @@\n+line 1\n+pushed 1"
		case b.fault == "push resolves as owner" && pushed:
			thread.Resolved, thread.ResolvedBy = true, pr.Author
		case b.fault == "old side lost":
			thread.Side = reviewkit.SideRight
		case b.fault == "ranges lost":
			thread.StartLine = thread.Line
		}
		broken = append(broken, thread)
	}
	return broken, err
}

func (b brokenForge) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	if b.fault == "resolve does nothing" {
		return nil
	}
	return b.Forge.Resolve(ctx, req)
}

func (b brokenForge) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) ([]reviewkit.File, error) {
	files, err := b.Forge.ReadFiles(ctx, req)
	if b.fault == "unknown revision empty" {
		err = nil
	}
	return files, err
}

func (b brokenForge) OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error) {
	pr, err := b.Forge.OpenPullRequest(ctx, req)
	if b.fault == "second opening fails" && err == nil && pr.Title != req.Title {
		err = reviewkit.ErrConflict
	}
	return pr, err
}

func (b brokenForge) CIRuns(ctx context.Context, req reviewkit.CIRequest) ([]reviewkit.CIRun, error) {
	runs, err := b.Forge.CIRuns(ctx, req)
	if b.fault == "stale CI" && len(runs) > 0 {
		runs = append(runs, reviewkit.CIRun{ID: "earlier", Name: runs[0].Name, State: reviewkit.CheckRunning})
	}
	return runs, err
}

// Otherwise, a subtest could fail for a fault of the test's own.
func TestABrokenForgeWithoutAFaultConforms(t *testing.T) {
	fixture, forge := newFixture(reviewkit.Traits{SeparateNumbers: true})
	fixture.Forge = brokenForge{Forge: forge}
	kittest.TestForge(t, fixture)
	kittest.TestFixHost(t, fixture)
}
