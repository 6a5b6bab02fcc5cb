package bot

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/mention"
)

const (
	// maxLessonListBytes keeps a list of lessons, and the same as text, within a comment.
	maxLessonListBytes = 24_000
	// minPhraseBytes keeps a word like "it" from naming a lesson.
	minPhraseBytes = 5
)

var (
	memoryWord = regexp.MustCompile(`(?i)^(?:please,? )?(remember|forget)[:,.!]*(?:[\s\pZ]+|$)`)
	// fewWords is what may follow "forget" when it means the thread's own lesson.
	fewWords = regexp.MustCompile(`^\pL*(?: \pL+)?$`)
)

// parseMemory reads "remember" and the rest of the comment, or "forget" and the rest
// of its line. What ends in a question mark is a question.
func parseMemory(m mention.Mention, name string) (command, args string) {
	word := memoryWord.FindStringSubmatch(m.Directive)
	if word == nil || strings.HasSuffix(m.Directive, "?") {
		return "", ""
	}
	command, args = strings.ToLower(word[1]), m.Directive[len(word[0]):]
	// The same words may stand before the handle too, as in a quotation.
	body := markdown.WithoutHistory(strings.TrimPrefix(m.Comment.Body, "\uFEFF"))
	if handles := markdown.Handles(body, name); command == commandRemember && len(handles) > 0 {
		_, later, _ := strings.Cut(body[handles[0].End:], m.Directive)
		args += later
	}
	return command, strings.TrimSpace(args)
}

func (r request) isMemory() bool {
	return !r.custom && (r.command == commandRemember || r.command == commandForget)
}

// acceptMemory does a "remember" or a "forget" at once, since neither needs a model or the code.
func (b *Bot) acceptMemory(ctx context.Context, s *requestContext, req request, tracked publish.Tracked) error {
	answer, err := b.changeMemory(ctx, s, req)
	if err != nil {
		return errors.Join(err, tracked.End(ctx, ledger.Tracking{Phase: ledger.PhaseFailed}, publish.Explain(s.Markers, err)))
	}
	return tracked.End(ctx, ledger.Tracking{Phase: ledger.PhaseDone}, answer)
}

func (b *Bot) changeMemory(ctx context.Context, s *requestContext, req request) (string, error) {
	memory, lang := runner.MemoryOf(s.config, b.opts.Memory, s.Writer), s.Markers.Language
	if memory == nil {
		return lang.Text("Memory is switched off in this repository, or this bot has nowhere to keep it."), nil
	}
	// Extensions.Authorize may have let in someone who is not a writer.
	if writer, err := b.isWriter(ctx, s.Conversation, req.mention.Comment.Author); err != nil || !writer {
		return lang.Text("Only people with write access to this repository can change what I remember."), err
	}
	if req.command == commandRemember && req.args != "" {
		return s.remember(ctx, memory, req)
	}
	lessons, err := memory.Lessons(ctx, reviewkit.LessonsRequest{Repo: s.Conversation.Repo})
	switch {
	case err != nil:
		return "", err
	case len(lessons) == 0:
		return lang.Text("I remember nothing in this repository. To add a lesson, comment {1}.", s.Markers.CommandSpan("remember TEXT")), nil
	case req.command == commandRemember:
		return text.Paragraphs(lang.Text("I remember:"), s.listLessons(lessons), lang.Text("To have every review follow these, add them to `REVIEW.md`:"), s.lessonsAsRules(lessons)), nil
	}
	named := lessonsNamed(lessons, req)
	if len(named) == 0 {
		return text.Paragraphs(lang.Text("That names no single lesson, so I forgot nothing. Give an id: {1}.", s.Markers.ForgetCommand("ID")), s.listLessons(lessons)), nil
	}
	forget := reviewkit.ForgetRequest{Conversation: s.Conversation}
	for _, lesson := range named {
		forget.IDs = append(forget.IDs, lesson.ID)
	}
	again := lang.Text("A {1} that is already reviewed needs {2} to show what was left out.", s.Noun(), s.Markers.CommandSpan("review full"))
	return text.Paragraphs(lang.Text("Forgotten:"), s.listLessons(named), again), memory.Forget(ctx, forget)
}

func (s *requestContext) remember(ctx context.Context, memory reviewkit.Memory, req request) (string, error) {
	m := req.mention
	lesson := reviewkit.Lesson{
		ID: ledger.KeyOf(jobID(s.Conversation, m.Comment.ID)), Text: req.args, By: m.Comment.Author.Login,
		Conversation: s.Conversation, ReplyTo: m.ReplyTo, URL: m.Comment.URL, CreatedAt: m.Comment.CreatedAt,
	}
	if at := slices.IndexFunc(s.threads, func(t reviewkit.Thread) bool { return len(t.Comments) > 0 && t.Comments[0].ID == m.ReplyTo }); at >= 0 {
		known, err := s.ledger(ctx)
		if err != nil {
			return "", err
		}
		lesson.Path = s.threads[at].Path
		if e := known.InThreadOf(m.ReplyTo); e != nil {
			lesson.Title = e.Title
		}
	}
	// A lesson that is cut may lose its exceptions, so a long one is refused.
	if lesson = s.Markers.StoredLesson(lesson); lesson.Text == "" || len(req.args) > reviewkit.MaxLessonBytes {
		return fmt.Sprintf("I remembered nothing: a lesson is visible text of up to %d bytes. Longer rules belong in `REVIEW.md`.", reviewkit.MaxLessonBytes), nil
	}
	answer := s.Markers.Language.Text("Remembered. To undo: {1}", s.Markers.ForgetCommand(lesson.ID))
	if !s.config.Verifier.Enabled {
		answer += "\n\n" + s.Markers.Language.Text("The verifier applies lessons, and it is switched off in this repository.")
	}
	return answer, memory.Remember(ctx, reviewkit.RememberRequest{Lesson: lesson})
}

// lessonsNamed returns those that a "forget" names by ID or by link, or else the only
// one with its words, or else those of its thread.
func lessonsNamed(lessons []reviewkit.Lesson, req request) []reviewkit.Lesson {
	where := func(matches func(reviewkit.Lesson) bool) []reviewkit.Lesson {
		return slices.DeleteFunc(slices.Clone(lessons), func(l reviewkit.Lesson) bool { return !matches(l) })
	}
	const around = "`\"'“”<>(),.!"
	names := strings.Fields(req.args)
	if named := where(func(l reviewkit.Lesson) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			name = strings.Trim(name, around)
			return name != "" && (name == l.ID || name == l.URL)
		})
	}); len(named) > 0 {
		return named
	}
	plain := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	phrase, m := strings.Trim(plain(req.args), around), req.mention
	switch named := where(func(l reviewkit.Lesson) bool { return strings.Contains(plain(l.Text+" "+l.Title), phrase) }); {
	case len(named) == 1 && len(phrase) >= minPhraseBytes:
		return named
	case m.ReplyTo != "" && fewWords.MatchString(phrase):
		return where(func(l reviewkit.Lesson) bool {
			return l.Conversation.Number == m.Conversation.Number && l.Conversation.Issue == m.Conversation.Issue && l.ReplyTo == m.ReplyTo
		})
	}
	return nil
}

func (s *requestContext) listLessons(lessons []reviewkit.Lesson) string {
	return linesWithin(lessons, func(l reviewkit.Lesson) string {
		return text.CodeSpan(l.ID) + " " + s.Markers.LessonLine(l)
	})
}

func (s *requestContext) lessonsAsRules(lessons []reviewkit.Lesson) string {
	rules := linesWithin(lessons, func(l reviewkit.Lesson) string {
		rule := l.Text
		if l.Title != "" {
			rule = "On “" + l.Title + "”: " + rule
		}
		if l.Path != "" {
			rule += " (" + text.CodeSpan(l.Path) + ")"
		}
		return strings.Join(strings.Fields(rule), " ")
	})
	return s.Markers.Filter.Markdown(text.CodeBlock("markdown", "## Decided earlier\n\n"+rules), publish.MaxAnswerChars/2)
}

// linesWithin lists the first lessons, and counts those that there is no room for.
func linesWithin(lessons []reviewkit.Lesson, describe func(reviewkit.Lesson) string) string {
	var lines []string
	room := maxLessonListBytes
	for i, lesson := range lessons {
		line := "- " + describe(lesson)
		if room -= len(line) + 1; room < 0 {
			lines = append(lines, fmt.Sprintf("- and %d more", len(lessons)-i))
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
