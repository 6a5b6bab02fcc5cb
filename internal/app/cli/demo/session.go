package demo

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const (
	author, maintainer = "alice", "bob"
	repoName, branch   = "acme/shop", "retry-uploads"
	mirrorBranch       = "await-mirror"
)

// session is one run of the demo: the fake GitHub, and what has been shown of it so far.
type session struct {
	story  *render.Story
	github *ghtest.Server
	repo   *ghtest.Repo
	// pull is the latest of pulls. It is nil until the first step.
	pull     *ghtest.Pull
	pulls    []*ghtest.Pull
	clock    *kittest.Clock
	cacheDir string
	// delivered counts the webhooks that the bot has had.
	delivered int
	// shown holds the body that each comment had when it was last shown, by ID.
	shown map[int64]string
	// log holds the progress recorded by the latest call of deliver.
	log *jobLog
}

func newSession(dir string, story *render.Story) (*session, error) {
	// With fixed dates, people's commits have the same SHAs on every run.
	clock := kittest.NewClock(time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC))
	github, err := ghtest.NewServer(ghtest.Options{Clock: clock})
	if err != nil {
		return nil, err
	}
	return &session{story: story, github: github, clock: clock, cacheDir: filepath.Join(dir, "cache"), shown: map[int64]string{}}, nil
}

func (s *session) createRepo() (err error) {
	for _, login := range []string{author, maintainer} {
		if err := s.github.AddUser(login, ghtest.Write); err != nil {
			return err
		}
	}
	if s.repo, err = s.github.AddRepo(repoName, ""); err != nil {
		return err
	}
	return s.push(ghtest.Commit{Author: maintainer, Message: "Add the release script"}, onMain)
}

func (s *session) push(commit ghtest.Commit, work revision) (err error) {
	if commit.Files, err = work.files(); err == nil {
		_, err = s.repo.Commit(commit)
	}
	return err
}

// openPull has the author propose some work, and shows the pull request.
func (s *session) openPull(head, title string, work revision) (err error) {
	if err := s.push(ghtest.Commit{Author: author, Branch: head, Message: title}, work); err != nil {
		return err
	}
	if s.pull, err = s.repo.OpenPull(ghtest.NewPull{Author: author, Head: head, Title: title}); err != nil {
		return err
	}
	s.pulls = append(s.pulls, s.pull)
	info := s.pull.Info()
	s.story.Pull(s.nameOf(s.pull), info.Author, info.Title)
	return nil
}

// newBot makes a fresh bot, which has to read the results of earlier steps from
// the pull request.
func (s *session) newBot(script llmtest.Script) (*ghbot.Bot, error) {
	fake := s.github.Getenv(ghtest.AppToken)
	return ghbot.New(ghbot.Options{
		Getenv: func(name string) string {
			if name == "REVIEWKIT_SANDBOX" {
				return "none"
			}
			return fake(name)
		},
		GitHub:   ghclient.Options{HTTPClient: &http.Client{Transport: &http.Transport{}}, Pacer: ghclient.NoPacing{}},
		Models:   func(string) (llm.LLM, error) { return llmtest.New(script), nil },
		Operator: &config.Operator{AllowResolve: true},
		CacheDir: s.cacheDir, Notifier: s.log,
	})
}

// deliver hands the bot every undelivered webhook, including those that the bot itself causes.
func (s *session) deliver(ctx context.Context, script llmtest.Script) error {
	s.log = &jobLog{}
	handler, err := s.newBot(script)
	if err != nil {
		return err
	}
	for ; s.delivered < len(s.github.Deliveries()); s.delivered++ {
		s.clock.Advance(time.Minute)
		delivery := s.github.Deliveries()[s.delivered]
		if _, err := handler.HandleWebhook(ctx, delivery.Event, delivery.Payload); err != nil {
			return fmt.Errorf("the bot could not handle the %s event: %w", delivery.Event, err)
		}
	}
	return nil
}
