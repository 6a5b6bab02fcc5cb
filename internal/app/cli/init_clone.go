package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/repopath"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/internal/toolchain"
	"github.com/reviewkit/reviewkit/workspace"
)

// clone is the working tree that init looks at and adds files to.
type clone struct {
	repo     *workspace.Repository
	root     *os.Root
	revision string
	// hostFiles are the files in the hosts' own folders, with the text of those in
	// YAML. They come from git, which also knows those outside a sparse checkout.
	hostFiles map[string]string
}

func openClone(ctx context.Context, dir string) (*clone, error) {
	repo, err := workspace.Open(ctx, dir, workspace.Options{})
	if err != nil {
		return nil, err
	}
	c := &clone{repo: repo, hostFiles: map[string]string{}}
	if _, err = os.Lstat(filepath.Join(repo.Root(), ".git")); err != nil {
		err = invalid("%q is not a working tree: run init in a clone", repo.Root())
	} else if err = c.read(ctx); err == nil {
		c.root, err = os.OpenRoot(repo.Root())
	}
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	return c, nil
}

func (c *clone) close() { _, _ = c.root.Close(), c.repo.Close() }

func (c *clone) read(ctx context.Context) error {
	// The default branch is not needed, and may be unknown. But before the first commit there is no HEAD.
	change, err := c.repo.Change(ctx, "HEAD", "")
	if errors.Is(err, reviewkit.ErrNotFound) {
		change, err = c.repo.Change(ctx, "", "")
	}
	if err != nil {
		return err
	}
	c.revision = change.Head
	listing, err := c.repo.List(ctx, reviewkit.ListRequest{Revision: c.revision, Limit: 100_000, Scope: reviewkit.Scope{Keep: func(name string) bool {
		return strings.HasPrefix(name, ".git") || strings.HasPrefix(name, ".forgejo/")
	}}})
	if err != nil {
		return err
	}
	req := reviewkit.ReadRequest{Revision: c.revision, MaxBytes: 1 << 20}
	for _, name := range listing.Paths {
		if c.hostFiles[name] = ""; path.Ext(name) == ".yml" || path.Ext(name) == ".yaml" {
			req.Paths = append(req.Paths, name)
		}
	}
	files, err := c.repo.Read(ctx, req)
	for _, file := range files {
		c.hostFiles[file.Path] = string(file.Content)
	}
	return err
}

// filesAt returns the host files that are at a path or below it, sorted.
func (c *clone) filesAt(at string) (found []string) {
	for name := range c.hostFiles {
		if name == at || strings.HasPrefix(name, at+"/") {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}

// plannedFile is a file to write, or else one that is left as it is.
type plannedFile struct {
	path, content string
	// kept says why it is not written.
	kept string
}

// plan keeps the first of names that exists, and otherwise puts content at the first.
func (c *clone) plan(names []string, content string) plannedFile {
	for _, name := range names {
		if _, err := c.root.Lstat(name); err == nil || len(c.filesAt(name)) > 0 {
			return plannedFile{path: name, content: c.hostFiles[name], kept: "is there already, and is kept"}
		}
	}
	return plannedFile{path: names[0], content: content}
}

// checkFolders refuses a new file that would lie behind a symbolic link, which no host follows.
func (c *clone) checkFolders(file plannedFile) error {
	for _, folder := range repopath.Lineage(file.path) {
		info, err := c.root.Lstat(folder)
		switch {
		case file.kept != "" || errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case !info.IsDir():
			return invalid("cannot write %s, since %s is a symbolic link or a file: make it a folder", file.path, folder)
		}
	}
	return nil
}

// create fails if the file has appeared since it was planned.
func (c *clone) create(file plannedFile) error {
	if err := c.checkFolders(file); err != nil {
		return err
	}
	if err := c.root.MkdirAll(path.Dir(file.path), 0o777); err != nil {
		return err
	}
	opened, err := c.root.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = opened.WriteString(file.content)
	if err = cmp.Or(err, opened.Close()); err != nil {
		// The next run would keep a part of a file.
		return errors.Join(err, c.root.Remove(file.path))
	}
	return nil
}

// describe lists the rule files, and the checks that resolve would run.
func (c *clone) describe(ctx context.Context, cfg config.Config) ([]render.Row, error) {
	ruleFiles, err := rules.List(ctx, c.repo, c.revision)
	if err != nil {
		return nil, err
	}
	for _, rule := range cfg.Rules {
		if rule.File != "" && !slices.Contains(ruleFiles, rule.File) {
			ruleFiles = append(ruleFiles, rule.File)
		}
	}
	// Those near the root apply to the most files.
	slices.SortStableFunc(ruleFiles, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	checks, err := c.checks(ctx, cfg.Resolve.Checks)
	return slices.Concat(
		listRows("Rule files", ruleFiles, "none; reviewers would follow an AGENTS.md"),
		listRows("Checks", checks, "none; before you use resolve, list some in the config's resolve.checks"),
	), err
}

// A detected check that is longer than longestCommand is a script, and its name says more.
const longestCommand = 80

func (c *clone) checks(ctx context.Context, configured []config.Check) (lines []string, _ error) {
	add := func(dir, run string) {
		if dir != "" {
			run = "in " + dir + ": " + run
		}
		if !slices.Contains(lines, run) {
			lines = append(lines, run)
		}
	}
	for _, check := range configured {
		add(check.Dir, check.Run)
	}
	if len(configured) > 0 {
		return lines, nil
	}
	plan, err := toolchain.Detect(ctx, c.repo, c.revision)
	for _, project := range plan.Projects {
		for _, check := range project.Checks {
			if name, _, _ := strings.Cut(check.Name, " in "); len(check.Run) > longestCommand {
				check.Run = name
			}
			add(check.Dir, check.Run)
		}
	}
	return lines, err
}

func listRows(label string, items []string, none string) (rows []render.Row) {
	const most = 8
	if len(items) == 0 {
		items = []string{none}
	} else if len(items) > most {
		items = append(items[:most-1], fmt.Sprintf("and %d more", len(items)-most+1))
	}
	for _, item := range items {
		rows, label = append(rows, render.Row{Label: label, Text: item}), ""
	}
	return rows
}
