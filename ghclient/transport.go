package ghclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/reviewkit/reviewkit"
)

const (
	maxRateLimitWaits = 4
	// firstRateLimitWait applies when GitHub names no wait. It then doubles.
	firstRateLimitWait = time.Minute

	maxOutageRetries = 3
	firstOutageWait  = time.Second
)

// transport carries one request of go-github or githubv4 to its end. The
// libraries see only a success: they lose too much of a failure.
type transport struct {
	client     *Client
	op         operation
	credential credential
	graphQL    bool

	// tokens are those sent so far, which no error may show.
	tokens  []string
	failure error
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	got, err := t.deliver(req)
	if err != nil {
		t.failure = err
		return nil, err
	}
	return got.response(req), nil
}

func (t *transport) deliver(req *http.Request) (reply, error) {
	ctx := req.Context()
	body, err := takeBody(req)
	if err != nil {
		return reply{}, err
	}
	var refused string
	retries := retryBudget{maxWait: t.client.maxWait}
	for {
		access, err := t.credential.grant(ctx, t.op.repo, refused)
		if err != nil {
			return reply{}, err
		}
		if access.token == refused {
			return reply{}, t.op.fail(reviewkit.ErrUnauthorized, "GitHub refused the credential (401)", t.credential.cure())
		}
		t.tokens = append(t.tokens, access.token)
		if err := t.awaitTurn(ctx, access); err != nil {
			return reply{}, err
		}
		got, failure := t.attempt(req, body, access)
		switch {
		case failure == nil:
			return got, nil
		case errors.Is(failure, reviewkit.ErrUnknownOutcome):
			return reply{}, failure
		case ctx.Err() != nil:
			return reply{}, ctx.Err()
		case errors.Is(failure, reviewkit.ErrUnauthorized) && refused == "":
			refused = access.token
			continue
		}
		wait, again := retries.spend(failure)
		if !again {
			return reply{}, failure
		}
		t.client.log.WarnContext(ctx, "waiting to ask GitHub again", "wait", wait, "reason", failure.Kind.Error(), "action", t.op.action)
		if err := t.client.clock.Sleep(ctx, wait); err != nil {
			return reply{}, err
		}
	}
}

func takeBody(req *http.Request) ([]byte, error) {
	if req.Body == nil {
		return nil, nil
	}
	defer req.Body.Close()
	return io.ReadAll(req.Body)
}

func (t *transport) awaitTurn(ctx context.Context, access grant) error {
	if t.op.write {
		if err := t.client.pacer.Wait(ctx, access.installation); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// attempt sends the request once.
func (t *transport) attempt(original *http.Request, body []byte, access grant) (reply, *reviewkit.Error) {
	ctx, cancel := context.WithTimeout(original.Context(), t.client.timeout)
	defer cancel()
	req := original.Clone(ctx)
	req.Header.Set("Authorization", "Bearer "+access.token)
	req.Header.Set("User-Agent", "reviewkit")

	got, err := t.client.cache.revalidate(req, access.installation, func(req *http.Request) (reply, error) {
		return t.client.send(req, body)
	})
	if err == nil {
		return got, t.refusal(got)
	}
	cause := oneLine(err.Error(), t.tokens...)
	if ctx.Err() != nil && original.Context().Err() == nil {
		cause = fmt.Sprintf("GitHub did not answer within %s", t.client.timeout)
	}
	switch {
	case neverSent(err):
		return reply{}, t.op.fail(reviewkit.ErrUnavailable, cause, "check the network and GITHUB_API_URL")
	case errors.Is(err, errReplyTooLarge) && !t.op.write:
		return reply{}, t.op.fail(reviewkit.ErrTooLarge, cause, "")
	}
	failure := t.op.unanswered(cause)
	failure.Err = original.Context().Err()
	return reply{}, failure
}

// retryBudget bounds the waits of one request.
type retryBudget struct {
	maxWait, waited time.Duration
	limits, outages int
}

// spend returns how long to wait before trying again, if that is allowed. A
// rate limit that names no wait is given the one that would have applied.
func (b *retryBudget) spend(failure *reviewkit.Error) (wait time.Duration, again bool) {
	switch {
	case errors.Is(failure, reviewkit.ErrRateLimited):
		if failure.RetryAfter == 0 {
			failure.RetryAfter = firstRateLimitWait << b.limits
		}
		failure.Message += fmt.Sprintf("; try again in %s", failure.RetryAfter.Round(time.Second))
		b.limits++
		again = b.limits <= maxRateLimitWaits
	case errors.Is(failure, reviewkit.ErrUnavailable):
		wait = firstOutageWait << b.outages
		b.outages++
		again = b.outages <= maxOutageRetries
	}
	if failure.RetryAfter == 0 {
		return wait, again
	}
	b.waited += failure.RetryAfter
	return failure.RetryAfter, again && b.waited <= b.maxWait
}
