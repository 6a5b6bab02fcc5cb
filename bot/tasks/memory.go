package tasks

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/reviewkit/reviewkit"
)

// Memory returns a memory that keeps lessons in the queue's database, for good.
// Pass it to the bot.
func (q *Queue) Memory() reviewkit.Memory { return q.MemoryOf("") }

// MemoryOf is [Queue.Memory] for the bot of one host.
func (q *Queue) MemoryOf(host string) reviewkit.Memory { return memory{q, host} }

// Lessons returns the lessons of every repository, newest first.
func (q *Queue) Lessons(ctx context.Context) ([]reviewkit.Lesson, error) {
	lessons, err := collect(q.read(ctx), func(rows *sql.Rows, lesson *reviewkit.Lesson) error {
		var key, body string
		if err := rows.Scan(&key, &body); err != nil {
			return err
		}
		err := json.Unmarshal([]byte(body), lesson)
		lesson.Host, _ = q.keys.splitKey(key)
		return err
	}, `SELECT repo_key, lesson FROM lessons WHERE lesson <> '' ORDER BY created_at DESC, id`)
	return lessons, unavailable(err)
}

type memory struct {
	q    *Queue
	host string
}

func (m memory) Lessons(ctx context.Context, req reviewkit.LessonsRequest) ([]reviewkit.Lesson, error) {
	lessons, err := collect(m.q.read(ctx), scanJSON[reviewkit.Lesson],
		`SELECT lesson FROM lessons WHERE lesson <> '' AND repo_key = $1 ORDER BY created_at DESC, id`, m.q.keys.repoKey(m.host, req.Repo))
	return lessons, unavailable(err)
}

func (m memory) Remember(ctx context.Context, req reviewkit.RememberRequest) error {
	lesson := req.Lesson
	if err := lesson.Validate(); err != nil {
		return err
	}
	encoded, err := json.Marshal(lesson)
	if err != nil {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "the lesson cannot be stored: %w", err)
	}
	return m.q.write(ctx, func(tx *writeTx) error {
		return tx.exec(`INSERT INTO lessons (repo_key, id, created_at, lesson) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			tx.repoKey(m.host, lesson.Conversation.Repo), lesson.ID, lesson.CreatedAt.UnixMilli(), string(encoded))
	})
}

func (m memory) Forget(ctx context.Context, req reviewkit.ForgetRequest) error {
	return m.q.write(ctx, func(tx *writeTx) error {
		for _, id := range req.IDs {
			if err := tx.exec(`INSERT INTO lessons (repo_key, id, created_at, lesson) VALUES ($1, $2, 0, '')
				ON CONFLICT (repo_key, id) DO UPDATE SET lesson = ''`, tx.repoKey(m.host, req.Conversation.Repo), id); err != nil {
				return err
			}
		}
		return nil
	})
}
