package tasks

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// session runs statements, in a transaction or outside one.
type session struct {
	keys
	ctx  context.Context
	conn interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
		QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	}
}

func (q *Queue) read(ctx context.Context) session { return session{q.keys, ctx, q.db} }

func (s session) exec(query string, args ...any) error {
	_, err := s.conn.ExecContext(s.ctx, query, storable(args)...)
	return err
}

func (s session) row(query string, args ...any) *sql.Row {
	return s.conn.QueryRowContext(s.ctx, query, storable(args)...)
}

func (s session) number(query string, args ...any) (n int, err error) {
	err = s.row(query, args...).Scan(&n)
	return n, err
}

// text returns "" if there is no row.
func (s session) text(query string, args ...any) (value string, err error) {
	if err = s.row(query, args...).Scan(&value); errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return value, err
}

// collect reads all of a query's rows, so that the connection is free again.
func collect[T any](s session, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := s.conn.QueryContext(s.ctx, query, storable(args)...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	all := []T{}
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// storable replaces the bytes that PostgreSQL refuses in text.
func storable(args []any) []any {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	return args
}

func scanJSON[T any](rows *sql.Rows, into *T) error {
	var body []byte
	if err := rows.Scan(&body); err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// writeTx is a write transaction. Only one runs at a time, across all instances.
type writeTx struct {
	session
	q       *Queue
	sqlTx   *sql.Tx
	now     time.Time
	ended   []bot.Task
	newJobs []river.InsertManyParams
}

// write runs do in a transaction, and commits it unless do fails.
func (q *Queue) write(ctx context.Context, do func(*writeTx) error) error {
	ctx, cancel := context.WithTimeout(ctx, max(q.opts.Lease, 10*time.Second))
	defer cancel()
	sqlTx, err := q.db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = sqlTx.Rollback() }()
	tx := &writeTx{session: session{q.keys, ctx, sqlTx}, q: q, sqlTx: sqlTx}
	var now int64
	if err := tx.row(q.db.begin).Scan(&now); err != nil {
		return unavailable(err)
	}
	tx.now = time.UnixMilli(now).UTC()
	if err := do(tx); err != nil {
		return unavailable(err)
	}
	if len(tx.newJobs) > 0 {
		if _, err := q.river.InsertManyTx(ctx, sqlTx, tx.newJobs); err != nil {
			return unavailable(err)
		}
	}
	if err := sqlTx.Commit(); err != nil {
		return unavailable(err)
	}
	for _, task := range tx.ended {
		level := slog.LevelInfo
		if task.Status == bot.TaskFailed {
			level = slog.LevelError
		}
		q.opts.Logger.Log(ctx, level, "the task ended", "task", task.ID, "host", task.Host, "repo", task.Repo, "pr", task.Number,
			"kind", task.Kind, "status", task.Status, "attempts", task.Attempts, "error", task.Error)
		if q.opts.OnEnd != nil {
			// The task has already ended, so a panic can only be logged.
			_ = q.catchPanic(ctx, "OnEnd", func() error { q.opts.OnEnd(task); return nil })
		}
	}
	return nil
}

// unavailable reports an error that has no kind yet as a failure of the database.
func unavailable(err error) error {
	if _, known := errors.AsType[*reviewkit.Error](err); known || err == nil {
		return err
	}
	return reviewkit.Errorf(reviewkit.ErrUnavailable, "the queue's database failed: %w", err)
}
