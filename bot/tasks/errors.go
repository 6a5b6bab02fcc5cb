package tasks

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
)

const (
	kindCancelled   = "cancelled"
	kindRateLimited = "rate-limited"
	kindTimeout     = "timeout"
	maxErrorBytes   = 2000
)

type errorKind struct {
	name string
	err  error
}

// errorKinds lists the kinds of error that are stored by name, so that the
// worker's Fail can still tell the user what to do.
func errorKinds() []errorKind {
	return []errorKind{
		{kindCancelled, context.Canceled}, {kindTimeout, context.DeadlineExceeded},
		{"budget", llm.ErrBudget}, {"overflow", llm.ErrContextOverflow}, {"too-large", reviewkit.ErrTooLarge},
		{kindRateLimited, reviewkit.ErrRateLimited}, {"unavailable", reviewkit.ErrUnavailable}, {"unknown-outcome", reviewkit.ErrUnknownOutcome},
		{"unauthorized", reviewkit.ErrUnauthorized}, {"forbidden", reviewkit.ErrForbidden}, {"invalid", reviewkit.ErrInvalid},
		{"not-found", reviewkit.ErrNotFound}, {"conflict", reviewkit.ErrConflict},
	}
}

func kindOf(err error) string {
	for _, kind := range errorKinds() {
		if errors.Is(err, kind.err) {
			return kind.name
		}
	}
	return ""
}

// causeOf returns a failed task's Cause.
func causeOf(err error) string {
	kind := cmp.Or(kindOf(err), "other")
	switch service, down := reviewkit.ServiceOf(err); {
	case down:
		return string(service) + "-unavailable"
	case service != "":
		return string(service) + "-" + kind
	}
	return kind
}

func errorMessage(err error) string {
	message := err.Error()
	return strings.ToValidUTF8(message[:min(len(message), maxErrorBytes)], "")
}

// restoreError rebuilds an error from the results of kindOf and describe.
func restoreError(name, message string) error {
	for _, kind := range errorKinds() {
		if kind.name == name {
			return &reviewkit.Error{Kind: kind.err, Message: message}
		}
	}
	return errors.New(message)
}
