package gitea

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// maxWebhookBytes is held in memory before the signature is checked.
const maxWebhookBytes = 8 << 20

// ReadWebhook verifies a JSON or form delivery from Gitea or Forgejo, and parses it as [ParseWebhook]
// does. A missing or wrong signature is [reviewkit.ErrUnauthorized], and a body over 8 MiB
// [reviewkit.ErrTooLarge]. Any other problem, an empty secret included, is [reviewkit.ErrInvalid].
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
	delivery.Activity, err = ParseWebhook(delivery.Event, payload)
	return delivery, err
}

// kinds has the kind of each event's type and action that a bot has a use for.
var kinds = map[string]map[string]reviewkit.ActivityKind{
	"pull_request":                 {"opened": reviewkit.ActivityOpened, "reopened": reviewkit.ActivityOpened, "closed": reviewkit.ActivityClosed, "edited": reviewkit.ActivityRetitled},
	"pull_request_sync":            {"synchronized": reviewkit.ActivityPushed},
	"pull_request_label":           {"label_updated": reviewkit.ActivityLabeled, "label_cleared": reviewkit.ActivityUnlabeled},
	"issue_comment":                {"created": reviewkit.ActivityCommented},
	"pull_request_comment":         {"created": reviewkit.ActivityCommented},
	"pull_request_review_comment":  {"reviewed": reviewkit.ActivityCommented},
	"pull_request_review_approved": {"reviewed": reviewkit.ActivityCommented},
	"pull_request_review_rejected": {"reviewed": reviewkit.ActivityCommented},
}

// draftTitle has the prefixes that make a draft, unless the server has set others.
var draftTitle = regexp.MustCompile(`(?i)^(WIP:|\[WIP\])`)

// deferredForm is an activity's Deferred, which queues store: the action, and the pull request's
// count of reviews and time of change, this event included.
const deferredForm = "%s %d %d"

// ParseWebhook turns a payload into an activity. Event is the X-Gitea-Event-Type header, not
// X-Gitea-Event. It verifies nothing: see [ReadWebhook]. An event that a bot has no use for gives
// the zero activity. A review, a label and a comment on a pull request are deferred, for
// [Client.ExpandActivity]. Malformed JSON or a missing field is [reviewkit.ErrInvalid].
func ParseWebhook(event string, payload []byte) (none reviewkit.Activity, _ error) {
	var p struct {
		Action      string
		Repository  sdk.Repository
		Sender      *sdk.User
		Issue       sdk.Issue
		PullRequest sdk.PullRequest `json:"pull_request"`
		Comment     sdk.Comment
		Review      struct{ Content string }
		Changes     struct{ Title, Ref *struct{ From string } }
	}
	err := json.Unmarshal(payload, &p)
	pr, complete := pullRequestOf(p.PullRequest)
	in := reviewkit.Conversation{Repo: p.Repository.FullName, Number: int(cmp.Or(p.Issue.Index, p.PullRequest.Index))}
	activity := reviewkit.Activity{Kind: kinds[event][p.Action], Conversation: in, Actor: userOf(p.Sender)}
	if complete {
		activity.PullRequest = &pr
	}
	deferred := fmt.Sprintf(deferredForm, p.Action, p.PullRequest.ReviewComments, valueOf(p.PullRequest.Updated).Unix())
	switch title := p.Changes.Title; {
	case kinds[event] == nil || err == nil && p.Action != "" && activity.Kind == "":
		return none, nil
	case err != nil || p.Action == "" || p.Sender == nil || !repoPattern.MatchString(in.Repo) || in.Number < 1 || p.Action == "created" && p.Comment.ID < 1:
		cause := cmp.Or(err, errors.New("it lacks an action, a sender, a repository, a number or a comment"))
		return none, invalid("cannot read the %s payload: %s; pass the JSON that Gitea sent for that event, unchanged", event, hostkit.Quote(cause.Error()))
	case p.Action == "created" && p.Issue.PullRequest == nil:
		activity.Surface, activity.Comment = reviewkit.SurfaceIssue, session{}.commentOf(p.Comment)
	case p.Action == "created":
		activity.Surface, activity.Comment, activity.Deferred = reviewkit.SurfacePullRequest, session{}.commentOf(p.Comment), deferred
	case p.Action == "reviewed":
		activity.Surface, activity.Comment.Body, activity.Deferred = reviewkit.SurfaceReview, p.Review.Content, deferred
	case p.Action == "label_updated":
		activity.Deferred = deferred
	case p.Action != "edited":
	case p.Changes.Ref != nil:
		activity.Kind = reviewkit.ActivityPushed
	case title == nil || title.From == pr.Title:
		return none, nil
	case draftTitle.MatchString(title.From) && !pr.Draft:
		activity.Kind = reviewkit.ActivityOpened
	default:
		activity.OldTitle = title.From
	}
	return activity, nil
}

// ExpandActivity implements [reviewkit.ActivityExpander]. It finds the thread of a reply, the
// comments of a review, and the labels that changed. What has been deleted since gives no activity.
// Nor do the code comments of a review that this package wrote for the account: placing them takes a whole read.
func (c *Client) ExpandActivity(ctx context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error) {
	op := c.on(ctx, "find out what happened on", activity.Conversation)
	action, reviews, at := "", 0, int64(0)
	_, err := fmt.Sscanf(activity.Deferred, deferredForm, &action, &reviews, &at)
	op.require(err == nil, reviewkit.ErrInvalid, "Gitea's webhook reader did not defer the activity")
	switch activity.Deferred = ""; action {
	case "created":
		return result(op, op.expandComment(activity))
	case "reviewed":
		return result(op, op.expandReview(activity, reviews, time.Unix(at, 0)))
	}
	return result(op, op.expandLabels(activity, time.Unix(at, 0)))
}

// expandComment keeps the words that the webhook had, since any writer can edit them.
func (op *operation) expandComment(activity reviewkit.Activity) (activities []reviewkit.Activity) {
	id, _ := op.parseID(activity.Comment.ID)
	// Gitea has no content there for a code comment.
	if found := one(op.api.Issues.GetIssueComment(op.ctx, op.owner, op.repo, id)); found.is(http.StatusNoContent) {
		for _, reply := range op.inThreads(activity, op.submittedReviews(), func(number, _ int64) bool { return number == id }) {
			reply.Comment.Body, _ = cutNote(activity.Comment.Body)
			reply.Comment.EditedAt = time.Time{}
			activities = append(activities, reply)
		}
	} else if !found.is(http.StatusNotFound) {
		activity.Comment.Mine = op.isMine(found.in(op).Poster)
		activities = append(activities, activity)
	}
	return activities
}

// inThreads returns an activity for each code comment that is wanted.
func (op *operation) inThreads(like reviewkit.Activity, reviews []*sdk.PullReview, wanted func(number, review int64) bool) (activities []reviewkit.Activity) {
	for _, thread := range op.threads(reviews) {
		for _, comment := range thread.Comments {
			if like.Surface, like.Comment, like.ReplyTo = reviewkit.SurfaceThread, comment, thread.ID; wanted(op.parseID(comment.ID)) {
				activities = append(activities, like)
			}
		}
	}
	return activities
}

// expandReview finds a review by its author and body. Among those that are alike it is
// the nth of all, or if a deletion has upset the count, the last by then.
func (op *operation) expandReview(activity reviewkit.Activity, nth int, at time.Time) (activities []reviewkit.Activity) {
	reviews, review := op.submittedReviews(), &sdk.PullReview{State: sdk.ReviewStateComment}
	for i, r := range reviews {
		if userOf(r.Reviewer) == activity.Actor && r.Body == activity.Comment.Body && !r.Submitted.After(at) {
			if review = r; i+1 == nth {
				break
			}
		}
	}
	if activity.Comment = op.reviewOf(review).Comment; !isSilent(review) {
		activities = append(activities, activity)
	}
	// Later replies from the browser join the review, but have webhooks of their own.
	byHand := func(c *sdk.PullReviewComment) bool { return c.ID < headingOf(review) && noteOf(c.Body) == "" }
	if review.CodeCommentsCount == 0 || op.isMine(review.Reviewer) && !slices.ContainsFunc(op.listCodeComments(review.ID).in(op), byHand) {
		return activities
	}
	return append(activities, op.inThreads(activity, reviews, func(number, in int64) bool { return in == review.ID && number < headingOf(review) })...)
}

// expandLabels returns the actor's latest changes by then that agree with the webhook's labels.
func (op *operation) expandLabels(activity reviewkit.Activity, at time.Time) (activities []reviewkit.Activity) {
	var latest time.Time
	for _, event := range op.timeline(at.Add(-2 * time.Second)) {
		added, name := event.Body == "1", valueOf(event.Label).Name
		if event.Type != "label" || event.Created.After(at) || userOf(event.Poster) != activity.Actor || added != slices.Contains(valueOf(activity.PullRequest).Labels, name) {
			continue
		}
		if event.Created.After(latest) {
			latest, activities = event.Created, nil
		}
		if activity.Kind, activity.Label = reviewkit.ActivityUnlabeled, name; added {
			activity.Kind = reviewkit.ActivityLabeled
		}
		activities = append(activities, activity)
	}
	return activities
}
