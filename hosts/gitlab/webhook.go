package gitlab

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// maxWebhookBytes holds the longest note and description, each of which comes twice.
const maxWebhookBytes = 10 << 20

// ReadWebhook verifies a delivery, and parses it as [ParseWebhook] does. The secret is the
// webhook's secret token, or its signing token, which starts with "whsec_".
//
// A missing or wrong token or signature is [reviewkit.ErrUnauthorized], and a body over 10 MB
// [reviewkit.ErrTooLarge]. Any other problem, an empty secret included, is [reviewkit.ErrInvalid].
func ReadWebhook(r *http.Request, secret string) (reviewkit.Delivery, error) {
	if secret == "" {
		return reviewkit.Delivery{}, invalid("no webhook can be verified without a secret; set GITLAB_WEBHOOK_SECRET to the one in the webhook's settings")
	}
	key, signing := strings.CutPrefix(secret, "whsec_")
	signed := signing && r.Header.Get("Webhook-Signature") != ""
	wrong := reviewkit.Errorf(reviewkit.ErrUnauthorized,
		"the webhook's token or signature is missing, wrong or old; make GITLAB_WEBHOOK_SECRET and the token in the webhook's settings the same")
	if !signed && !hostkit.IsSameSecret(r.Header.Get("X-Gitlab-Token"), secret) {
		return reviewkit.Delivery{}, wrong
	}
	body, err := io.ReadAll(io.LimitReader(cmp.Or[io.ReadCloser](r.Body, http.NoBody), maxWebhookBytes+1))
	event := r.Header.Get("X-Gitlab-Event")
	switch {
	case len(body) > maxWebhookBytes:
		return reviewkit.Delivery{}, reviewkit.Errorf(reviewkit.ErrTooLarge, "the webhook is over 10 MB")
	case err != nil:
		return reviewkit.Delivery{}, invalid("cannot read the webhook: %w; deliver it again", err)
	case signed && !hostkit.HasStandardSignature(r.Header, body, key):
		return reviewkit.Delivery{}, wrong
	case event == "":
		return reviewkit.Delivery{}, invalid("the webhook lacks X-Gitlab-Event; let that header through any proxy")
	}
	activity, err := ParseWebhook(event, body)
	// On an older GitLab no header is the same on a redelivery, but the body is.
	id := cmp.Or(r.Header.Get("Webhook-Id"), r.Header.Get("Idempotency-Key"), fmt.Sprintf("%x", sha256.Sum256(body)))
	return reviewkit.Delivery{ID: id, Activity: activity, Event: event, Payload: body}, err
}

// payload has what is read of both events. The official types lack "internal", and cannot
// tell a field that did not change from one that is false.
type payload struct {
	User    gl.EventUser
	Project struct {
		Path string `json:"path_with_namespace"`
	}
	Object struct {
		ID, IID                   int64
		Action, OldRev, Note, URL string
		System, Internal          bool
		Position                  *struct{}
		DiscussionID              string `json:"discussion_id"`
		NoteableType              string `json:"noteable_type"` //nolint:misspell // GitLab's word.
		CreatedAt                 string `json:"created_at"`
	} `json:"object_attributes"`
	MergeRequest struct{ IID int64 } `json:"merge_request"`
	Issue        struct {
		IID          int64
		Confidential bool
	}
	Changes struct {
		Draft       change[bool]
		Title       *change[string]
		Target      *change[string] `json:"target_branch"`
		Description *struct{}
		Labels      change[[]label]
	}
}

type change[T any] struct{ Previous, Current T }

type label struct{ Title string }

// deferred is what an [reviewkit.Activity.Deferred] holds.
type deferred struct {
	Activities []reviewkit.Activity `json:"activities"`
	ActorID    int64                `json:"actorId"`
	// Thread is set for a comment on the diff.
	Thread string `json:"thread,omitempty"`
}

// ParseWebhook turns a payload into an activity. Event is the X-Gitlab-Event header. It
// verifies nothing: see [ReadWebhook].
//
// An event that a bot has no use for gives the zero activity, as do internal notes and those
// on confidential issues. An update with several changes is deferred. So are a comment and a
// changed thread, since a payload names neither a thread's first note nor a bot as such.
func ParseWebhook(event string, body []byte) (reviewkit.Activity, error) {
	if event != string(gl.EventTypeMergeRequest) && event != string(gl.EventTypeNote) {
		return reviewkit.Activity{}, nil
	}
	var p payload
	err := json.Unmarshal(body, &p)
	later := deferred{Activities: p.changes(), ActorID: p.User.ID}
	if err == nil && event == string(gl.EventTypeNote) {
		later.Activities, later.Thread, err = p.comment()
	}
	first := append(later.Activities, reviewkit.Activity{})[0]
	if !repoPattern.MatchString(p.Project.Path) || p.User.Username == "" || first.Kind != "" && first.Conversation.Number < 1 {
		err = cmp.Or(err, errors.New("it lacks its project, its user or its iid"))
	}
	if err != nil {
		return reviewkit.Activity{}, invalid("cannot read the %s payload: %s; pass the JSON that GitLab sent, with no custom template", event, hostkit.Quote(err.Error()))
	}
	encoded, err := json.Marshal(later)
	if len(later.Activities) > 1 || first.Kind == reviewkit.ActivityCommented || first.Kind == reviewkit.ActivityThreadChanged {
		first.Deferred = string(encoded)
	}
	return first, err
}

func (p payload) activity(kind reviewkit.ActivityKind, number int64) reviewkit.Activity {
	return reviewkit.Activity{Kind: kind, Conversation: reviewkit.Conversation{Repo: p.Project.Path, Number: int(number)}, Actor: reviewkit.User{Login: p.User.Username}}
}

func (p payload) changes() (activities []reviewkit.Activity) {
	add := func(happened bool, kind reviewkit.ActivityKind, label, oldTitle string) {
		if activity := p.activity(kind, p.Object.IID); happened {
			activity.Label, activity.OldTitle = label, oldTitle
			activities = append(activities, activity)
		}
	}
	action, changed := p.Object.Action, p.Changes
	add(action == "open" || action == "reopen", reviewkit.ActivityOpened, "", "")
	add(action == "close" || action == "merge", reviewkit.ActivityClosed, "", "")
	if action != "update" {
		return activities
	}
	ready := changed.Draft.Previous && !changed.Draft.Current
	add(ready, reviewkit.ActivityOpened, "", "")
	add(p.Object.OldRev != "" || changed.Target != nil, reviewkit.ActivityPushed, "", "")
	for _, l := range changed.Labels.Current {
		add(!slices.Contains(changed.Labels.Previous, l), reviewkit.ActivityLabeled, l.Title, "")
	}
	for _, l := range changed.Labels.Previous {
		add(!slices.Contains(changed.Labels.Current, l), reviewkit.ActivityUnlabeled, l.Title, "")
	}
	// Being a draft is a prefix of the title.
	add(changed.Title != nil && !ready && changed.Target == nil, reviewkit.ActivityRetitled, "", valueOf(changed.Title).Previous)
	// When the last thread is resolved, an update comes that does not say what changed.
	add(len(activities) == 0 && changed.Description == nil, reviewkit.ActivityThreadChanged, "", "")
	return activities
}

func (p payload) comment() (_ []reviewkit.Activity, thread string, _ error) {
	note, activity := p.Object, p.activity(reviewkit.ActivityCommented, p.MergeRequest.IID)
	switch {
	// Older servers send no action, and no edits.
	case cmp.Or(note.Action, "create") != "create" || note.System || note.Internal || p.Issue.Confidential:
		return nil, "", nil
	case note.NoteableType == "Issue":
		activity.Surface, activity.Conversation.Number, activity.Conversation.Issue = reviewkit.SurfaceIssue, int(p.Issue.IID), true
	case note.NoteableType != "MergeRequest":
		return nil, "", nil
	case note.Position != nil:
		activity.Surface, thread = reviewkit.SurfaceThread, note.DiscussionID
	case reviewFooter.MatchString(note.Note):
		activity.Surface, note.Note = reviewkit.SurfaceReview, reviewFooter.ReplaceAllString(note.Note, "")
	default:
		activity.Surface = reviewkit.SurfacePullRequest
	}
	// The form of a time depends on GitLab's version, and on the server's time zone.
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 UTC"} {
		if created, err := time.Parse(layout, note.CreatedAt); err == nil && note.ID > 0 && (note.Position == nil || threadIDPattern.MatchString(thread)) {
			activity.Comment = reviewkit.Comment{ID: commentID(note.ID, thread), Author: activity.Actor, Body: note.Note, URL: note.URL, CreatedAt: created}
			return []reviewkit.Activity{activity}, thread, nil
		}
	}
	return nil, "", errors.New("its note lacks a valid id, discussion_id or created_at")
}

// ExpandActivity implements [reviewkit.ActivityExpander]. A comment keeps the body that it was
// delivered with. One whose thread has been deleted stands for nothing.
func (c *Client) ExpandActivity(ctx context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error) {
	var later deferred
	if err := json.Unmarshal([]byte(activity.Deferred), &later); err != nil || len(later.Activities) == 0 {
		return nil, invalid("the activity on %s was not deferred by GitLab's adapter", activity.Conversation)
	}
	op, first := c.on(ctx, "read what happened on", activity.Conversation), &later.Activities[0]
	if later.Thread != "" {
		notes := getIfAny[discussion](op, op.item+"/discussions/"+gl.PathEscape(later.Thread)).shown()
		if len(notes) == 0 {
			return nil, op.err
		}
		first.ReplyTo = commentID(notes[0].ID, later.Thread)
	}
	for i, each := range later.Activities {
		later.Activities[i].Actor = op.user(later.ActorID, each.Actor.Login)
	}
	first.Comment.Author.Bot = first.Kind == reviewkit.ActivityCommented && first.Actor.Bot
	return result(op, later.Activities)
}
