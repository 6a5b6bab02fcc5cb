package resolution

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/intent"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
)

// hold is why only a person may close a thread. The zero value lets the bot.
type hold struct {
	reason string
	// unread is a writer's reply that must be read before that is known.
	unread *reviewkit.Comment
	// objection is the ID of a writer's reply that disputes it.
	objection string
}

// holdOn goes by the latest reply that takes a position. Of an outsider's replies,
// only the author's claim of a fix counts, and none needs reading.
func holdOn(ctx context.Context, known *ledger.Ledger, e *ledger.Entry, author reviewkit.User) (hold, error) {
	if e.Reopened() {
		return hold{reason: locale.Message("A person reopened this thread, so it is left for a person to close.")}, nil
	}
	for _, reply := range slices.Backward(known.Replies(e)) {
		meaning := known.IntentOf(reply)
		switch {
		case meaning == ledger.IntentQuestion, meaning == ledger.IntentNone:
			continue
		case meaning == ledger.IntentClaimsFixed && strings.EqualFold(reply.Author.Login, author.Login):
			return hold{}, nil
		}
		switch permission, err := known.Permission(ctx, reply.Author); {
		case err != nil:
			return hold{}, err
		case !permission.CanWrite() && permission != "":
		case meaning == "":
			return hold{reason: locale.Message("A maintainer's reply has not been read, so this thread stays open. Reply \"check\" to have it checked."), unread: &reply}, nil
		case meaning == ledger.IntentDisputes:
			return hold{reason: locale.Message("A maintainer has objected, so this thread stays open. Reply \"check\" to have it checked."), objection: reply.ID}, nil
		default:
			return hold{}, nil
		}
	}
	return hold{}, nil
}

// heedReplies reads the replies that decide whether an item's thread may be closed,
// and reports whether it may.
func (j *job) heedReplies(ctx context.Context, item *item) (bool, error) {
	reader := intent.Reader{Caller: j.caller, Model: j.model, Temperature: j.opts.Temperature}
	// The bound keeps one thread from using up the budget, or the summary's room for readings.
	for left := maxReplies; ; left-- {
		held, err := holdOn(ctx, j.ledger, item.entry, j.req.PullRequest.Author)
		switch {
		case err != nil || held.reason == "":
			return err == nil, err
		case held.unread == nil || left == 0:
			item.setStatus(StatusNotFixed, held.reason)
			return false, nil
		}
		answer, err := reader.Read(ctx, j.ledger, item.entry, *held.unread)
		if err != nil {
			item.setUnclear(held.reason)
			return false, err
		}
		reading := ledger.Reading{Key: ledger.ReadingKey(*held.unread), Intent: answer.Intent}
		j.ledger.Learn(reading)
		j.intents[reading.Key] = string(reading.Intent)
	}
}

// recordIntents gives known the replies that the check read.
func (r Result) recordIntents(known *ledger.Ledger) {
	for _, key := range slices.Sorted(maps.Keys(r.Intents)) {
		known.Learn(ledger.Reading{Key: key, Intent: ledger.Intent(r.Intents[key])})
	}
}

// wasContested reports whether a person's reply may have kept an earlier check
// from closing a finding.
func wasContested(known *ledger.Ledger, e *ledger.Entry) bool {
	return slices.ContainsFunc(known.Replies(e), func(reply reviewkit.Comment) bool {
		command, _ := known.Markers.Command(reply.Body)
		return command == ""
	})
}
