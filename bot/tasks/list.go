package tasks

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	defaultPage    = 50
	maxPage        = 500
	maxSearchWords = 30
	// maxTitleBytes keeps a title within what PostgreSQL can index.
	maxTitleBytes = 1000
)

var (
	// Both capture a repository, what comes between, and a number.
	conversationName = regexp.MustCompile(`^([^#!]*)([#!])(\d{1,10})$`)
	conversationURL  = regexp.MustCompile(`^https?://[^/]+/([^/]+/[^?#]+?)((?:/-)?/[a-z_-]+/)(\d{1,10})(?:[/?#].*)?$`)

	likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
)

// List returns a page of at most 500 tasks, newest first.
func (q *Queue) List(ctx context.Context, query bot.TaskQuery) (bot.TaskPage, error) {
	before, err := strconv.ParseInt(cmp.Or(query.After, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	words := strings.Fields(strings.ToLower(query.Search))
	switch {
	case err != nil:
		return bot.TaskPage{}, reviewkit.Errorf(reviewkit.ErrInvalid, "after is %.40q: use the previous page's next value", query.After)
	case query.Limit < 0:
		return bot.TaskPage{}, reviewkit.Errorf(reviewkit.ErrInvalid, "limit is negative: use 1 to %d", maxPage)
	case len(words) > maxSearchWords:
		return bot.TaskPage{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the search is too long: use up to %d words", maxSearchWords)
	}
	limit := min(cmp.Or(query.Limit, defaultPage), maxPage)
	f := filter{keys: q.keys}
	f.require("seq < " + f.arg(before))
	f.requireFields(query)
	for _, word := range words {
		f.require(f.matches(word))
	}
	// The inner query reads only an index.
	rest := `WHERE seq IN (SELECT seq FROM tasks WHERE ` + strings.Join(f.conditions, " AND ") +
		` ORDER BY seq DESC LIMIT ` + f.arg(limit+1) + `) ORDER BY seq DESC`
	found, err := q.read(ctx).records(rest, f.args...)
	if err != nil {
		return bot.TaskPage{}, unavailable(err)
	}
	page := bot.TaskPage{Tasks: []bot.Task{}}
	if len(found) > limit {
		found, page.Next = found[:limit], strconv.Itoa(found[limit-1].Seq)
	}
	for _, r := range found {
		page.Tasks = append(page.Tasks, r.public())
	}
	return page, nil
}

// filter is the WHERE clause of a list. Every value is an argument.
type filter struct {
	keys
	conditions []string
	args       []any
}

func (f *filter) require(condition string) { f.conditions = append(f.conditions, "("+condition+")") }

func (f *filter) arg(value any) string {
	f.args = append(f.args, value)
	return "$" + strconv.Itoa(len(f.args))
}

func (f *filter) like(column, before, word, after string) string {
	return column + " LIKE " + f.arg(before+likeEscaper.Replace(word)+after) + ` ESCAPE '\'`
}

// requireFields lets only one conversation use an index of its own. Those by repository and
// by status lack the other columns, so they would have most of a table read. The
// concatenation rules them out.
func (f *filter) requireFields(query bot.TaskQuery) {
	switch {
	case query.Repo != "" && query.Number != 0:
		f.require("repo_key = " + f.arg(f.repoKey(query.Host, query.Repo)))
	case query.Repo != "":
		f.require("repo_key || '' = " + f.arg(f.repoKey(query.Host, query.Repo)))
	case query.Host == "":
	case query.Host == f.defaultHost:
		f.require("NOT " + f.like("repo_key", "%", hostSeparator, "%"))
	default:
		f.require(f.like("repo_key", "", f.key(query.Host, ""), "%"))
	}
	if query.Number != 0 {
		f.require("number = " + f.arg(query.Number) + " AND issue = " + f.arg(query.Issue))
	}
	if query.Kind != "" {
		f.require("kind = " + f.arg(string(query.Kind)))
	}
	if query.Status != "" {
		f.require("status || '' = " + f.arg(string(query.Status)))
	}
}

// matches returns the condition for one word of a search.
func (f *filter) matches(word string) string {
	named := conversationURL.FindStringSubmatch(word)
	if named == nil {
		named = conversationName.FindStringSubmatch(word)
	}
	if named != nil {
		number, _ := strconv.ParseInt(named[3], 10, 64) // Ten digits fit.
		condition := "number = " + f.arg(number)
		if named[1] != "" {
			condition += " AND " + f.like("'/' || replace(repo_key, '"+hostSeparator+"', '/')", "%/", named[1], "")
		}
		switch named[2] {
		case "!", "/-/merge_requests/":
			condition += " AND NOT issue"
		case "/-/issues/":
			condition += " AND issue"
		}
		return condition
	}
	if number, err := strconv.ParseInt(word, 10, 64); err == nil {
		return "number = " + f.arg(number) + " OR " + f.like("title_key", "%", word, "%")
	}
	whole := f.arg(word)
	return f.like("title_key", "%", word, "%") + " OR " + f.like("repo_key", "%", word, "%") +
		" OR " + whole + " IN (kind, status) OR seq = (SELECT seq FROM tasks WHERE id = " + whole + ")"
}

// setTitle gives a task the title and the address of its conversation, if they are known.
func (tx *writeTx) setTitle(r *record, title, url string) error {
	if title = text.Truncate(title, maxTitleBytes); title == "" || title == r.Task.Title && url == r.Task.URL {
		return nil
	}
	r.Task.Title, r.Task.URL = title, url
	if err := tx.exec(`UPDATE tasks SET title_key = $2 WHERE id = $1`, r.Task.ID, strings.ToLower(title)); err != nil {
		return err
	}
	return tx.save(r)
}

// inheritTitle gives a new task the title that its conversation last had, until its worker reads it.
func (tx *writeTx) inheritTitle(r *record) error {
	earlier, err := tx.conversationTasks(r.Job.Host, r.Job.Conversation, `title_key <> '' ORDER BY seq DESC LIMIT 1`)
	if err != nil || len(earlier) == 0 {
		return err
	}
	return tx.setTitle(r, earlier[0].Task.Title, earlier[0].Task.URL)
}
