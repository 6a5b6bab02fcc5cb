package cli

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/workspace"
)

// pullName matches what names a pull request even after "--". A file with such a name is written ./7.
var pullName = regexp.MustCompile(`^[#!]?[0-9]+$|^[^./:].*/.*[#!][0-9]+\s*$|^\w+://`)

// splitPaths separates the arguments that are paths from those that name a pull request.
func splitPaths(cmd *cobra.Command, args []string) (pulls, paths []string) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 || len(args) == 1 && pullName.MatchString(args[0]) {
		return args, nil
	}
	return args[:dash], args[dash:]
}

func checkReviewArguments(cmd *cobra.Command, args []string) error {
	pulls, paths := splitPaths(cmd, args)
	if err := cobra.MatchAll(optionalPull, checkTargetFlags("post", "full"))(cmd, pulls); err != nil {
		return err
	}
	switch {
	case len(pulls) > 0 && len(paths) > 0:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "paths do not go with a pull request, which is reviewed whole: leave out one or the other")
	case len(pulls) > 0:
		return refuseFlags(cmd, "does not go with a pull request: leave out one or the other", "staged")
	case cmd.Flags().Lookup("head").Value.String() != "":
		return refuseFlags(cmd, "does not go with --head: leave out one or the other", "staged")
	}
	return nil
}

// openLocal opens a change in a local repository. A named head may be anyone's
// work, so its configuration comes from the base; the working tree is the user's own.
func (a *app) openLocal(ctx context.Context, flags changeFlags) (target, error) {
	opts, index := a.hookSettings(ctx, flags)
	repo, err := workspace.Open(ctx, cmp.Or(flags.repo, "."), opts)
	if err != nil {
		return target{}, setupError(ctx, err)
	}
	t := target{workspace: repo, local: repo, close: repo.Close}
	if flags.staged {
		t.change, err = repo.Staged(ctx, workspace.StagedRequest{Base: flags.base, IndexFile: index})
	} else {
		t.change, err = repo.Change(ctx, flags.base, flags.head)
	}
	if err == nil && len(flags.paths) > 0 {
		t.workspace, err = limitTo(ctx, repo, workspace.MatchRequest{Change: t.change, Dir: flags.repo, Pathspecs: flags.paths})
	}
	switch {
	case err != nil:
	case flags.head != "" && flags.config == "":
		a.findConfigPaths(ctx, repo.Root())
		t.config, err = a.operator.Load(ctx, repo, t.change.Base)
	default:
		t.config, err = a.loadFromTree(ctx, flags.sourceFlags, repo.Root())
	}
	if err != nil {
		return target{}, setupError(ctx, errors.Join(err, repo.Close()))
	}
	return t, nil
}

// hookSettings returns the repository and the index that git names to a hook. They
// say what is being committed here, and nothing about another repository.
func (a *app) hookSettings(ctx context.Context, flags changeFlags) (opts workspace.Options, index string) {
	if !flags.staged {
		return opts, ""
	}
	index = a.env.Getenv("GIT_INDEX_FILE")
	if flags.repo == "" {
		return workspace.Options{GitDir: a.env.Getenv("GIT_DIR"), WorkTree: a.env.Getenv("GIT_WORK_TREE")}, index
	}
	if index != "" {
		here, _ := findRoot(ctx, "")
		if named, _ := findRoot(ctx, flags.repo); named != here {
			index = ""
		}
	}
	return opts, index
}

// limited is a workspace whose diffs have only some files. The tools still read all of them.
type limited struct {
	reviewkit.Workspace
	paths map[string]bool
}

// limitTo keeps a renamed file if either of its names matches.
func limitTo(ctx context.Context, repo *workspace.Repository, req workspace.MatchRequest) (limited, error) {
	l := limited{Workspace: repo, paths: map[string]bool{}}
	matches, err := repo.Match(ctx, req)
	if err != nil {
		return l, err
	}
	for _, path := range matches {
		l.paths[path] = true
	}
	diff, err := changedFiles(ctx, repo, req.Change)
	for _, file := range diff.Files {
		if l.paths[file.OldPath] {
			l.paths[file.Path] = true
		}
	}
	return l, err
}

// Diff implements [reviewkit.Workspace].
func (l limited) Diff(ctx context.Context, req reviewkit.DiffRequest) (reviewkit.Diff, error) {
	omit := req.Omit
	req.Omit = func(path string) bool { return !l.paths[path] || omit != nil && omit(path) }
	diff, err := l.Workspace.Diff(ctx, req)
	diff.Files = slices.DeleteFunc(diff.Files, func(file reviewkit.FileDiff) bool { return !l.paths[file.Path] })
	return diff, err
}
