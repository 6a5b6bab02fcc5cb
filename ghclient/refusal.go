package ghclient

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/reviewkit/reviewkit"
)

const (
	// maxNamedWait keeps sums of waits from overflowing.
	maxNamedWait = 24 * time.Hour
	// resetMargin covers the rounding of a quota's reset to whole seconds.
	resetMargin = time.Second
)

// refusal returns the failure that a reply stands for, or nil for a success.
func (t *transport) refusal(got reply) *reviewkit.Error {
	status, said := got.status, complaint{}
	if status < http.StatusMultipleChoices {
		if !got.isJSON() {
			return t.op.unanswered("GitHub's reply is not JSON")
		}
		// A success can be large, and is not worth parsing for errors that it cannot have.
		if !t.graphQL || !bytes.Contains(got.body, []byte(`"errors"`)) {
			return nil
		}
		// Data that comes with errors is partial, so it is no success.
		if said = complaintOf(got.body); len(said.Details) == 0 {
			return nil
		}
		status = graphQLStatus(said)
	} else {
		said = complaintOf(got.body)
	}

	words := cmp.Or(oneLine(said.String(), t.tokens...), http.StatusText(got.status))
	cause := fmt.Sprintf("GitHub answered %d %q", got.status, words)
	if got.status == http.StatusOK {
		cause = fmt.Sprintf("GitHub answered %q", words)
	}
	now := t.client.clock.Now()
	switch {
	case isRateLimit(status, got.header, said):
		failure := t.op.fail(reviewkit.ErrRateLimited, cause, "")
		failure.RetryAfter = cmp.Or(retryAfter(got.header, now), untilReset(got.header, now))
		return failure
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		failure := t.op.unanswered(cause)
		failure.RetryAfter = retryAfter(got.header, now)
		return failure
	case status < http.StatusBadRequest:
		return t.op.fail(reviewkit.ErrInvalid, fmt.Sprintf("GitHub answered %d, a redirect that is not safe to follow", status),
			"check the repository's name and GITHUB_API_URL")
	default:
		return t.diagnose(status, said, cause)
	}
}

// graphQLStatus returns the status that REST would give for GraphQL's errors.
func graphQLStatus(said complaint) int {
	switch {
	case said.has("RATE_LIMITED", "RATE_LIMIT"):
		return http.StatusTooManyRequests
	case said.has("FORBIDDEN", "INSUFFICIENT_SCOPES"):
		return http.StatusForbidden
	case said.has("NOT_FOUND"):
		return http.StatusNotFound
	case said.says("rate limit"):
		return http.StatusTooManyRequests
	case said.has("INTERNAL", "SERVICE_UNAVAILABLE"), said.says("something went wrong", "timeout", "timed out"):
		return http.StatusBadGateway
	default:
		return http.StatusUnprocessableEntity
	}
}

func isRateLimit(status int, header http.Header, said complaint) bool {
	switch status {
	case http.StatusTooManyRequests:
		return true
	case http.StatusUnprocessableEntity:
		return said.has("abuse") || said.says("submitted too quickly")
	case http.StatusForbidden:
		// The quota's last request can be refused for an ordinary reason.
		return !said.says("not accessible") &&
			(said.says("rate limit", "abuse detection") || header.Get("Retry-After") != "" || quotaIsSpent(header))
	default:
		return false
	}
}

func quotaIsSpent(header http.Header) bool { return header.Get("X-RateLimit-Remaining") == "0" }

// retryAfter returns the wait in a Retry-After header, or zero if there is none.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(max(time.Duration(seconds)*time.Second, time.Second), maxNamedWait)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), maxNamedWait)
	}
	return 0
}

// untilReset returns the time until a spent quota is renewed, or zero if unknown.
func untilReset(header http.Header, now time.Time) time.Duration {
	seconds, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || !quotaIsSpent(header) {
		return 0
	}
	return min(max(time.Unix(seconds, 0).Add(resetMargin).Sub(now), 0), maxNamedWait)
}

// diagnose returns a refusal that waiting will not end, with its kind and its cure.
func (t *transport) diagnose(status int, said complaint, cause string) *reviewkit.Error {
	switch {
	case status == http.StatusUnauthorized && !said.says("not accessible"):
		return t.op.fail(reviewkit.ErrUnauthorized, cause, t.credential.cure())
	case status == http.StatusNotFound || status == http.StatusGone:
		cure := cmp.Or(t.op.ifMissing, "check that it exists, and that the credential has access to "+t.op.repo.String())
		return t.op.fail(reviewkit.ErrNotFound, cause, cure)
	case said.says("your own pull request"):
		return t.op.fail(reviewkit.ErrForbidden, cause, "review as another account, or only comment")
	case said.says("not permitted to approve"):
		return t.op.fail(reviewkit.ErrForbidden, cause, "let GitHub Actions approve pull requests in the repository's settings, or only comment")
	case said.says("one pending review"):
		return t.op.fail(reviewkit.ErrConflict, cause, "submit or discard this account's pending review on GitHub")
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return t.op.fail(reviewkit.ErrForbidden, cause, t.cureForbidden(said))
	case status == http.StatusConflict:
		return t.op.fail(reviewkit.ErrConflict, cause, "")
	case status == http.StatusRequestEntityTooLarge || said.says("too long"):
		return t.op.fail(reviewkit.ErrTooLarge, cause, "shorten the text")
	default:
		return t.op.fail(reviewkit.ErrInvalid, cause, "")
	}
}

func (t *transport) cureForbidden(said complaint) string {
	if t.op.needs == "" || said.says("locked", "archived", "suspended", "saml", "allow list") {
		return "" // No permission would help, and GitHub's own words name the cause.
	}
	return t.client.cureLacking(t.op.needs)
}

func (c *Client) cureLacking(needs permission) string {
	switch {
	case c.appID != 0:
		return fmt.Sprintf("the App needs the permission %s; add it in the App's settings and accept it on the installation", needs)
	case c.actsAsUser() && needs == writeCheckRuns:
		return "no user's token can have " + string(needs) + "; use an App or the Actions token"
	case c.actsAsUser():
		return fmt.Sprintf("the token needs the permission %s; grant it in the token's settings, and give its user a role that allows it", needs)
	default:
		return fmt.Sprintf("the token needs the permission %s; grant it in the token's settings or the workflow's permissions block", needs)
	}
}
