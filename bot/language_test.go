package bot_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// english matches common words, outside code spans.
var (
	english  = regexp.MustCompile(`(?i)\b(?:the|this|is|not|findings?|open|fixed|reviewed|taught)\b`)
	codeSpan = regexp.MustCompile("`[^`]*`")
)

// everythingSaid returns the visible text of the bot's comments, threads, reviews and checks.
func (s *stage) everythingSaid() string {
	s.t.Helper()
	said := s.said()
	for _, thread := range s.threads() {
		said = append(said, botSaid(thread.Comments)...)
	}
	reviews, err := s.forge.Reviews(s.t.Context(), reviewkit.ConversationRequest{Conversation: s.pr.Conversation})
	require.NoError(s.t, err)
	for _, review := range reviews {
		said = append(said, botSaid([]reviewkit.Comment{review.Comment})...)
	}
	for _, check := range s.forge.Checks() {
		said = append(said, check.Title, check.Summary)
	}
	return strings.Join(said, "\n\n")
}

func (s *stage) setLanguage(name string) {
	cfg := config.Default()
	cfg.Language, cfg.Resolution.Trigger, cfg.Verifier.Enabled = name, config.TriggerAllPushes, false
	s.opts.Config = &cfg
}

func TestAPullRequestsLifeIsInTheLanguage(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a pull request through its life six times")
	}
	for _, test := range []struct {
		language string
		host     reviewkit.Traits
		want     []string
	}{
		{"German", reviewkit.Traits{}, []string{"1 offener Befund (1 wichtig)", "Keine offenen Befunde", "Neuere Commits sind ungeprüft", "jeden späteren Pull Request"}},
		{"es", likeGitea, []string{"1 hallazgo abierto (1 importante)", "> Sobre: ", "Rechazado: ~~"}},
		{"français", likeGitLab, []string{"1 constat ouvert (1 important)", "chaque future merge request"}},
		{"pt-BR", reviewkit.Traits{}, []string{"1 apontamento em aberto (1 importante)", "O sinal verde foi retirado"}},
		{"日本語", likeGitLab, []string{"未解決の指摘 1 件（重要 1 件）", "今後のマージリクエスト"}},
		{"zh-CN", likeGitea, []string{"1 个未解决的问题（重要 1 个）", "再次出现"}},
	} {
		t.Run(test.language, func(t *testing.T) {
			s := stageOn(t, test.host, `{"language": "`+test.language+`", "verdict": {"approve": true}}`)
			var seen []string
			for _, step := range []func(){
				func() { s.handle(s.event(reviewkit.ActivityOpened)) },
				func() {
					s.push(map[string]string{"a.go": guard + "each := total / max(len(items), 1)\n"})
					s.say("alice", "@reviewkit review")
				},
				func() { s.pushed(risky) },
				func() { s.say("alice", "@reviewkit review") },
				func() { s.reply("alice", "won't fix: nunca") },
				func() { s.say("alice", "@reviewkit pause") },
			} {
				step()
				seen = append(seen, s.everythingSaid())
			}
			said := strings.Join(seen, "\n\n")
			for _, want := range test.want {
				assert.Contains(t, said, want)
			}
			assert.Empty(t, english.FindAllString(codeSpan.ReplaceAllString(strings.ReplaceAll(said, `"won't fix"`, ""), ""), -1))
			assert.Len(t, s.threads(), 1)
		})
	}
}

func TestAChangeOfLanguageRepeatsNothing(t *testing.T) {
	s := stageOn(t, likeGitea, "{}")
	s.setLanguage("Japanese")
	s.reports(`{"path": "a.go", "quote": "total / len(items)", "title": "ゼロ除算", "body": "空のとき。"}`)
	s.handle(s.event(reviewkit.ActivityOpened))
	require.Contains(t, s.everythingSaid(), "🟠 重要: **ゼロ除算**\n\n空のとき。\n\n<sub>未検証です。</sub>")

	s.setLanguage("German")
	s.reports(`{"path": "a.go", "quote": "total / len(items)", "title": "Division durch null", "body": "Wenn leer."}`)
	findings := s.say("alice", "@reviewkit review full").Review.Findings
	require.Len(t, findings, 1)
	assert.Equal(t, reviewkit.StateOpen, findings[0].State)
	assert.NotContains(t, findings[0].Body, "<sub>")
	require.Len(t, s.threads(), 1)
	assert.Len(t, s.threads()[0].Comments, 1)

	s.reply("alice", "won't fix")
	assert.Contains(t, s.everythingSaid(), "Abgelehnt: ~~ゼロ除算~~")

	s.setLanguage("")
	refresh := func() { s.handle(s.event(reviewkit.ActivityThreadChanged)) }
	refresh()
	assert.Contains(t, s.everythingSaid(), "Declined: ~~ゼロ除算~~")
	assert.Contains(t, s.said()[0], "1 declined")
	assert.Len(t, s.said(), 2, "the summary and the answer to the request")
	writes := s.forge.Writes()
	refresh()
	assert.Equal(t, writes, s.forge.Writes())
}

func TestAnIncompleteReviewWarnsInTheLanguage(t *testing.T) {
	s := stageOn(t, reviewkit.Traits{}, `{"language": "de"}`)
	s.model = llmtest.New(func(ctx context.Context, req llm.Request) (llm.Response, error) {
		if req.Agent == "correctness" {
			return llm.Response{}, errors.New("no luck")
		}
		return script(ctx, req)
	})
	result, _ := s.bot().Handle(t.Context(), s.post("alice", "", "@reviewkit review"))
	said := s.everythingSaid()
	assert.Contains(t, said, "### reviewkit: Das Review ist unvollständig\n\n> [!WARNING]\n> Dies ist keine Entwarnung.")
	assert.Contains(t, said, "ist unvollständig, mit bisher 0 offenen Befunden.")
	require.NotNil(t, result.Publication)
	assert.Equal(t, "The review is incomplete", result.Publication.Caveat, "JSON stays English")
}

func TestAJobsReportIsInTheLanguage(t *testing.T) {
	s := stageOn(t, reviewkit.Traits{}, `{"language": "de"}`)
	assert.Contains(t, s.say("alice", "@reviewkit review").Markdown, "#### wichtig: Division by zero")
}

func TestAStruckOutTitleWithADamagedMarkerIsLeftAlone(t *testing.T) {
	s := stageOn(t, likeGitea, `{"language": "fr"}`)
	s.handle(s.event(reviewkit.ActivityOpened))
	s.reply("alice", "won't fix")
	s.forge.ChangeThread(s.pr.Conversation, s.threads()[0].ID, func(thread *reviewkit.Thread) {
		thread.Comments[0].Body = strings.Replace(thread.Comments[0].Body, " -->", "! -->", 1)
	})
	s.handle(s.event(reviewkit.ActivityThreadChanged))
	assert.Equal(t, "Refusé: ~~Division by zero~~", botSaid(s.threads()[0].Comments)[0])
}

func TestADescriptionIsReplacedInANewLanguage(t *testing.T) {
	s := stageOn(t, reviewkit.Traits{}, "{}")
	s.model = llmtest.New(func(context.Context, llm.Request) (llm.Response, error) { return llmtest.Text("Text."), nil })
	for _, name := range []string{"Spanish", "Chinese"} {
		s.setLanguage(name)
		s.say("alice", "@reviewkit describe")
	}
	pr, err := s.forge.PullRequest(t.Context(), reviewkit.ConversationRequest{Conversation: s.pr.Conversation})
	require.NoError(t, err)
	assert.Contains(t, pr.Description, "并非作者本人所写")
	assert.Equal(t, 1, strings.Count(pr.Description, "<sub>"))
	assert.Equal(t, []string{"He añadido mi texto a la descripción de esta pull request.", "我已将内容添加到此拉取请求的描述中。"}, s.said())
}
