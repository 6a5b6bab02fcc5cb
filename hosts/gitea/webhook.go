package gitea

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// maxWebhookBytes is held in memory before the signature is checked.
const maxWebhookBytes = 8 << 20

// ReadWebhook verifies the signature of a JSON or form delivery from Gitea or
// Forgejo, and parses it as [ParseWebhook] does.
//
// A missing or wrong signature is [reviewkit.ErrUnauthorized], and a body over
// 8 MiB [reviewkit.ErrTooLarge]. Any other problem, an empty secret included, is
// [reviewkit.ErrInvalid].
func ReadWebhook(r *http.Request, secret string) (reviewkit.Delivery, error) {
	if secret == "" {
		return reviewkit.Delivery{}, invalid("no webhook can be verified without a secret; set GITEA_WEBHOOK_SECRET to the one in the webhook's settings")
	}
	header := func(name string) string {
		return cmp.Or(r.Header.Get("X-Gitea-"+name), r.Header.Get("X-Forgejo-"+name))
	}
	payload, err := io.ReadAll(http.MaxBytesReader(nil, cmp.Or[io.ReadCloser](r.Body, http.NoBody), maxWebhookBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return reviewkit.Delivery{}, reviewkit.Errorf(reviewkit.ErrTooLarge, "the webhook is over 8 MiB")
	} else if err != nil {
		return reviewkit.Delivery{}, invalid("cannot read the webhook: %w; deliver it again", err)
	}
	// Gitea signs the JSON, not the form around it.
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(payload))
		payload = []byte(form.Get("payload"))
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	if signature, err := hex.DecodeString(header("Signature")); err != nil || !hmac.Equal(signature, mac.Sum(nil)) {
		return reviewkit.Delivery{}, reviewkit.Errorf(reviewkit.ErrUnauthorized,
			"the webhook's signature is missing or wrong; make GITEA_WEBHOOK_SECRET and the secret in the webhook's settings the same")
	}
	delivery := reviewkit.Delivery{ID: header("Delivery"), Event: header("Event-Type"), Payload: payload}
	if delivery.ID == "" || delivery.Event == "" {
		return reviewkit.Delivery{}, invalid("the webhook lacks X-Gitea-Event-Type or X-Gitea-Delivery; let both headers through any proxy")
	}
	if delivery.Activity, err = ParseWebhook(delivery.Event, payload); err != nil {
		return reviewkit.Delivery{}, err
	}
	return delivery, nil
}

// kinds has the kind of each event's type and action that a bot has a use for.
var kinds = map[string]map[string]reviewkit.ActivityKind{
	"pull_request": {
		"opened": reviewkit.ActivityOpened, "reopened": reviewkit.ActivityOpened, "closed": reviewkit.ActivityClosed, "edited": reviewkit.ActivityRetitled,
	},
	"pull_request_sync":            {"synchronized": reviewkit.ActivityPushed},
	"pull_request_label":           {"label_updated": reviewkit.ActivityLabeled, "label_cleared": reviewkit.ActivityUnlabeled},
	"issue_comment":                {"created": reviewkit.ActivityCommented},
	"pull_request_comment":         {"created": reviewkit.ActivityCommented},
	"pull_request_review_comment":  {"reviewed": reviewkit.ActivityCommented},
	"pull_request_review_approved": {"reviewed": reviewkit.ActivityCommented},
	"pull_request_review_rejected": {"reviewed": reviewkit.ActivityCommented},
}

var reviewEvents = map[string]sdk.ReviewStateType{
	"pull_request_review_comment": sdk.ReviewStateComment, "pull_request_review_approved": sdk.ReviewStateApproved,
	"pull_request_review_rejected": sdk.ReviewStateRequestChanges,
}

// draftTitle has the prefixes that make a draft, unless the server has set others.
var draftTitle = regexp.MustCompile(`(?i)^(WIP:|\[WIP\])`)

type webhookPayload struct {
	Action      string
	Repository  sdk.Repository
	Sender      *sdk.User
	Issue       *sdk.Issue
	PullRequest *sdk.PullRequest `json:"pull_request"`
	Comment     *sdk.Comment
	Review      struct{ Content string }
	Changes     struct{ Title, Ref *struct{ From string } }
}

// ParseWebhook turns a payload into an activity. Event is the X-Gitea-Event-Type
// header, not X-Gitea-Event. It verifies nothing: see [ReadWebhook].
//
// An event that a bot has no use for gives the zero activity. A review, a label and a
// comment on a pull request are deferred: see [Client.ExpandActivity]. Malformed JSON
// or a missing field is [reviewkit.ErrInvalid].
func ParseWebhook(event string, payload []byte) (reviewkit.Activity, error) {
	if kinds[event] == nil {
		return reviewkit.Activity{}, nil
	}
	var p webhookPayload
	err := json.Unmarshal(payload, &p)
	var activity reviewkit.Activity
	if err == nil && (p.Action == "" || kinds[event][p.Action] != "") {
		activity, err = p.activity(event)
	}
	if err != nil {
		return reviewkit.Activity{}, invalid("cannot read the %s payload: %s; pass the JSON that Gitea sent for that event, unchanged", event, hostkit.Quote(err.Error()))
	}
	return activity, nil
}

func (p webhookPayload) activity(event string) (reviewkit.Activity, error) {
	activity := reviewkit.Activity{Kind: kinds[event][p.Action], Actor: userOf(p.Sender), Conversation: reviewkit.Conversation{Repo: p.Repository.FullName}}
	if _, _, err := splitRepo(p.Repository.FullName); err != nil || p.Sender == nil || p.Action == "" {
		return activity, errors.New("it lacks an action, a repository or a sender")
	}
	if p.Action == "created" {
		if p.Issue == nil || p.Issue.Index < 1 || p.Comment == nil || p.Comment.ID < 1 {
			return activity, errors.New("it lacks an issue or a comment")
		}
		activity.Conversation.Number, activity.Surface = int(p.Issue.Index), reviewkit.SurfaceIssue
		activity.Comment = (*session)(nil).commentOf(p.Comment)
		if p.Issue.PullRequest != nil {
			activity.Surface, activity.Deferred = reviewkit.SurfacePullRequest, deferred{Comment: p.Comment.ID}.String()
		}
		return activity, nil
	}
	pull := p.PullRequest
	if pull == nil || pull.Index < 1 || pull.Updated == nil {
		return activity, errors.New("it lacks a pull request")
	}
	activity.Conversation.Number = int(pull.Index)
	if isComplete(pull) {
		activity.PullRequest = new(pullRequestOf(pull))
	}
	switch title := p.Changes.Title; {
	case p.Action == "reviewed":
		activity.Surface, activity.Comment = reviewkit.SurfaceReview, reviewkit.Comment{Author: activity.Actor, Body: p.Review.Content}
		activity.Deferred = deferred{Review: reviewEvents[event], Nth: pull.ReviewComments, At: *pull.Updated}.String()
	case p.Action == "label_updated":
		activity.Deferred = deferred{At: *pull.Updated}.String()
	case p.Action != "edited":
	case p.Changes.Ref != nil:
		activity.Kind = reviewkit.ActivityPushed
	case title == nil || title.From == pull.Title:
		return reviewkit.Activity{}, nil
	case draftTitle.MatchString(title.From) && !pull.Draft:
		activity.Kind = reviewkit.ActivityOpened
	default:
		activity.OldTitle = title.From
	}
	return activity, nil
}
