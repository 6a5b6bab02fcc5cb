package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/llm/langchain"
)

const (
	// maxSummaryBytes leaves room in the 1 MiB that a step may write.
	maxSummaryBytes = 900 << 10
	noSecrets       = "nothing was reviewed or answered, because this run has no model key or no GitHub token. " +
		"GitHub withholds secrets from the runs of forks and of Dependabot: there, a writer can ask for a review in a top-level comment. " +
		"Anywhere else, add the secret to the repository"
)

func (a *app) inActions() bool { return a.env.Getenv("GITHUB_ACTIONS") == "true" }

// hasSecret does not count a GitHub App's id, which a run gets even if its key is withheld.
func (a *app) hasSecret(host codeHost) bool {
	if host.isGitHub() {
		return len(ghclient.SecretsFromEnv(a.env.Getenv)) > 0
	}
	return host.HasCredential(a.variable)
}

// lacksSecrets reports whether a workflow's run was not given what a job needs.
// A model may need no key, so the lack of one counts only if there is then no
// model, or if GitHub is known to withhold secrets from this event.
func (a *app) lacksSecrets(d delivery, model string) bool {
	if !a.hasSecret(d.host) {
		return true
	}
	if len(langchain.SecretsFromEnv(a.env.Getenv)) > 0 {
		return false
	}
	inReview := d.Surface == reviewkit.SurfaceThread || d.Surface == reviewkit.SurfaceReview
	onFork := d.PullRequest != nil && d.PullRequest.HeadRepo != d.Conversation.Repo
	if d.Actor.Login == "dependabot[bot]" || onFork && (inReview || a.env.Getenv("GITHUB_EVENT_NAME") == "pull_request") {
		return true
	}
	model = cmp.Or(model, a.operator.Default().Defaults.Model, a.env.Getenv("REVIEWKIT_MODEL"))
	_, err := langchain.New(model, langchain.Options{Getenv: a.env.Getenv})
	return err != nil && setup.CheckModelName(model) == nil
}

// printSandbox lets a workflow install a sandbox only for an event that may need one.
// Only a comment can start a resolve.
func (a *app) printSandbox(d delivery) error {
	if !a.operator.AllowResolve || d.Kind != reviewkit.ActivityCommented {
		return nil
	}
	settings, err := setup.ReadResolve(a.env.Getenv, a.operator, setup.ResolveFlags{})
	if err != nil {
		return usageError(err)
	}
	_, err = fmt.Fprintln(a.env.Stdout, settings.Sandbox.Kind)
	return err
}

// noticeNoSecrets writes the only workflow command of this program.
func (a *app) noticeNoSecrets(d delivery, format render.Format) error {
	reason := noSecrets
	if !d.host.isGitHub() {
		reason = "this run has no model key or no " + d.host.TokenVariable + ". Add the secret to the repository, and pass it to this step"
	}
	// A fork's run has a read-only token, so an earlier all-clear may still be on show.
	if d.Kind == reviewkit.ActivityPushed {
		reason += ". No earlier summary or approval covers the new commits"
	}
	notice := "::notice title=reviewkit::No job was run: " + reason + "."
	report := render.Event{Host: d.host.Traits, Conversation: d.Conversation, Reason: reason}
	a.appendSummary(report.Summary())
	if format == render.FormatJSON {
		fmt.Fprintln(a.unfiltered.Stderr, notice)
		return a.printEvent(report, format)
	}
	_, err := fmt.Fprintln(a.unfiltered.Stdout, notice)
	return err
}

// appendSummary adds to the page of a workflow's run, if there is one. The work
// is done by now, so a failure is only a warning.
func (a *app) appendSummary(markdown string) {
	path := a.env.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = fmt.Fprintf(file, "\n%s\n", text.Truncate(markdown, maxSummaryBytes))
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		a.warn(fmt.Errorf("cannot write the job summary: %w", err))
	}
}
