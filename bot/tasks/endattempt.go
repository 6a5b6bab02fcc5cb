package tasks

import (
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// endAttempt completes, fails or requeues a task whose attempt has ended.
func (tx *writeTx) endAttempt(r *record, cause error) error {
	crashed := errors.Is(cause, errCrashed)
	_, down := reviewkit.ServiceOf(cause)
	waits := down && r.Outage.mayWait()
	if err := tx.noteServices(r, cause); err != nil {
		return err
	}
	if !waits {
		if err := tx.stopWaiting(r); err != nil {
			return err
		}
	}
	switch {
	case r.Task.Status == bot.TaskCancelled:
		return tx.end(r, bot.TaskCancelled)
	case r.Restart && cause == nil:
		// The review has been published, so the new head gets a task of its own.
		old := r.Job
		if _, err := tx.add(bot.Job{
			Version: old.Version, Kind: old.Kind, ParentID: old.ID, Host: old.Host, Conversation: old.Conversation, Head: old.Head,
			NoCheck: old.NoCheck, Capped: old.Capped, Logins: old.Logins, Language: old.Language,
		}); err != nil {
			return err
		}
		return tx.end(r, bot.TaskCompleted)
	case r.Restart && !crashed, errors.Is(cause, errRestart):
		r.Task.Attempts--
		return tx.requeue(r, 0, "Starting again on the new head")
	case cause == nil:
		return tx.end(r, bot.TaskCompleted)
	case errors.Is(cause, errShutdown):
		r.Task.Attempts--
		return tx.requeue(r, 0, "Waiting for a server")
	case waits:
		return tx.waitOut(r, cause)
	case !reviewkit.IsTransient(cause) || r.Task.Attempts >= maxAttempts:
		return tx.fail(r, cause)
	case crashed:
		return tx.requeue(r, 0, "Trying again: "+errorMessage(cause))
	default:
		return tx.requeue(r, tx.q.opts.backoff(r.Task.Attempts, cause), "Trying again: "+errorMessage(cause))
	}
}
