// Filestore treats the current branch as a pull request, with no code host. It
// works on what is committed, and keeps one conversation in the folder .reviews:
//
//	filestore review | check | ask QUESTION
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/langchain"
	"github.com/reviewkit/reviewkit/mention"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
	"github.com/reviewkit/reviewkit/workspace"
)

func main() {
	model, err := langchain.New("", langchain.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(context.Background(), model, ".", os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// desk has all that the engines need.
type desk struct {
	model llm.LLM
	repo  reviewkit.Workspace
	store *store
	pr    reviewkit.PullRequest
	out   io.Writer
}

func run(ctx context.Context, model llm.LLM, dir string, args []string, out io.Writer) error {
	repo, err := workspace.Open(ctx, dir, workspace.Options{})
	if err != nil {
		return err
	}
	defer repo.Close() //nolint:errcheck // It only removes a temporary directory.

	// Findings are followed from commit to commit, so the head must be one that lasts.
	change, err := repo.Change(ctx, "", "HEAD")
	if err != nil {
		return err
	}
	d := desk{
		model: model, repo: repo, out: out,
		store: &store{dir: filepath.Join(dir, ".reviews"), user: reviewkit.User{Login: "reviewkit", Bot: true}},
		pr:    reviewkit.PullRequest{Conversation: reviewkit.Conversation{Repo: "local", Number: 1}, Author: reviewkit.User{Login: owner}, Change: change},
	}
	if err := d.store.create(d.pr.Conversation); err != nil {
		return err
	}
	switch {
	case len(args) == 1 && args[0] == "review":
		return d.review(ctx)
	case len(args) == 1 && args[0] == "check":
		return d.check(ctx)
	case len(args) == 2 && args[0] == "ask":
		return d.ask(ctx, args[1])
	}
	return errors.New("usage: filestore review | check | ask QUESTION")
}

func (d desk) review(ctx context.Context) error {
	engine, err := review.New(d.model, d.repo, review.Options{})
	if err != nil {
		return err
	}
	result, reviewErr := engine.ReviewPullRequest(ctx, d.store, review.PullRequestRequest{PullRequest: d.pr})
	for _, f := range result.Findings {
		fmt.Fprintf(d.out, "%s:%d: %s: %s\n", f.Path, f.Line, f.State, f.Title)
	}
	_, err = engine.Publish(ctx, d.store, result) // An incomplete review is published as such.
	return errors.Join(reviewErr, err)
}

func (d desk) check(ctx context.Context) error {
	engine, err := resolution.New(d.model, d.repo, resolution.Options{})
	if err != nil {
		return err
	}
	result, checkErr := engine.Check(ctx, d.store, resolution.Request{PullRequest: d.pr})
	for _, j := range result.Results {
		fmt.Fprintf(d.out, "%s: %s: %s\n", j.Path, j.Status, j.Title)
	}
	_, err = engine.Publish(ctx, d.store, result)
	return errors.Join(checkErr, err)
}

func (d desk) ask(ctx context.Context, question string) error {
	engine, err := mention.New(d.model, d.repo, mention.Options{})
	if err != nil {
		return err
	}
	asker := &store{dir: d.store.dir, user: d.pr.Author}
	comment, err := asker.Post(ctx, reviewkit.PostRequest{Conversation: d.pr.Conversation, Body: question})
	if err != nil {
		return err
	}
	asked := mention.Mention{Surface: reviewkit.SurfacePullRequest, Conversation: d.pr.Conversation, Comment: comment, Question: question}
	result, err := engine.Answer(ctx, d.store, mention.Request{Mention: asked, PullRequest: &d.pr})
	fmt.Fprintln(d.out, result.Answer)
	return err
}
