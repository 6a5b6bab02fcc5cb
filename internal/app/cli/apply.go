package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/apply"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/workspace"
)

const maxReviewBytes = 64 << 20

type applyFlags struct {
	apply.Options
	repo   string
	format render.Format
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Apply a review's suggestions to the working tree",
		Long: `Apply the checked suggestions in FILE, the output of review --format json, to the
working tree. With - as FILE, read standard input. No model is called, and
nothing is staged.

A file that differs from the reviewed one is never touched, so choose all of a
file's suggestions in one run. Each skipped finding has a reason:
  no-suggestion    it has none
  already-applied  an earlier run applied it
  changed          its file is not as it was reviewed
  overlaps         a finding before it in the review changes the same lines
  unchecked        it is not the suggestion that the review checked
  unsafe           a symbolic link, a path outside the tree, or unsafe characters
  failed           its file could not be read or written

Exit codes:
  0  every chosen suggestion is applied, or there is none
  2  bad usage, or FILE is not a review
  3  a chosen suggestion was skipped, or the review is partial or failed`,
		Example: `  reviewkit review --format json > ../review.json
  reviewkit apply ../review.json --dry-run
  reviewkit apply ../review.json --id 4f237de1e09f --format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return reviewkit.Errorf(reviewkit.ErrInvalid, "name one file with a review's JSON, or - for standard input")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.apply(cmd.Context(), args[0], flags) },
	}
	cmd.Flags().StringSliceVar(&flags.IDs, "id", nil, "apply only the suggestion of the finding `ID` (repeatable)")
	cmd.Flags().BoolVar(&flags.DryRun, "dry-run", false, "say what would be applied, and write nothing")
	registerRepo(cmd, &flags.repo)
	registerFormat(cmd, &flags.format, render.PlainFormats())
	return cmd
}

func (a *app) apply(ctx context.Context, name string, flags applyFlags) error {
	review, err := a.readReview(name)
	if err != nil {
		return usageError(fmt.Errorf("cannot read the review: %w", err))
	}
	repo, err := workspace.Open(ctx, cmp.Or(flags.repo, "."), workspace.Options{})
	if err != nil {
		return setupError(ctx, err)
	}
	flags.Root, flags.GitDir = repo.Root(), repo.Address()
	if err := repo.Close(); err != nil {
		return err
	}
	result, err := apply.Run(ctx, review, flags.Options)
	if err != nil {
		return setupError(ctx, err)
	}
	if err := (render.Applied{Result: redact.Value(a.redactor, result)}).Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print what was applied: %w", err)
	}
	missed := 0
	for _, item := range result.Skipped {
		if item.Reason != apply.AlreadyApplied && (item.Reason != apply.NoSuggestion || len(flags.IDs) > 0) {
			missed++
		}
	}
	switch {
	case missed > 0:
		return fmt.Errorf("%s could not be applied", text.Count(missed, "suggestion"))
	case review.Status != reviewkit.StatusComplete:
		// In a pipe, this is the only exit code that is seen.
		return errors.New("the review is not complete, so it may lack findings: its `problems` say why")
	}
	return nil
}

func (a *app) readReview(name string) (apply.Review, error) {
	source := a.env.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return apply.Review{}, err
		}
		defer func() { _ = file.Close() }()
		source = file
	} else if source == nil {
		return apply.Review{}, reviewkit.Errorf(reviewkit.ErrInvalid, "there is no standard input")
	}
	content, err := io.ReadAll(io.LimitReader(source, maxReviewBytes+1))
	if err == nil && len(content) > maxReviewBytes {
		err = reviewkit.Errorf(reviewkit.ErrTooLarge, "it has over %d MiB, which no review has", maxReviewBytes>>20)
	}
	if err != nil {
		return apply.Review{}, err
	}
	return apply.Parse(content)
}

// hashSuggestions adds to a review what apply needs. It works after an interruption
// too, since the findings so far are still printed.
func (a *app) hashSuggestions(ctx context.Context, j *job, report *render.Review) {
	var err error
	if report.SuggestionHashes, err = apply.Hash(context.WithoutCancel(ctx), j.workspace, j.change.Head, report.Findings); err != nil {
		report.Warnings = append(report.Warnings, a.redact("apply cannot use this review: "+err.Error()))
	}
}
