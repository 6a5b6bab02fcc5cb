package gitlabtest

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // GitLab's line codes use it.
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// refs are the commits of one version of a merge request's diff.
type refs struct {
	Base  string `json:"base_sha"`
	Start string `json:"start_sha"`
	Head  string `json:"head_sha"`
}

type version struct {
	refs
	id      int
	created time.Time
}

// A position is where a discussion is in a diff. A line that a side lacks has no number there.
type position struct {
	refs
	Type    string `json:"position_type"`
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	OldLine *int   `json:"old_line"`
	NewLine *int   `json:"new_line"`
	Range   *struct {
		Start rangeEnd `json:"start"`
		End   rangeEnd `json:"end"`
	} `json:"line_range"`
}

type rangeEnd struct {
	Code    string  `json:"line_code"`
	Type    *string `json:"type"`
	OldLine *int    `json:"old_line"`
	NewLine *int    `json:"new_line"`
}

// A fileDiff has all of a file's lines, since GitLab takes comments outside the hunks too.
type fileDiff struct {
	oldPath, newPath string
	lines            []*diffLine
}

type diffLine struct {
	// old and new are 0 on a side that lacks the line.
	old, new int
	code     string
}

func (p *Project) diff(from, to string) []fileDiff {
	if known, cached := p.diffs[[2]string{from, to}]; cached || from == to {
		return known
	}
	parsed, _, err := gitdiff.Parse(strings.NewReader(p.mustGit("", "diff-tree", "-r", "-p", "-M", "-U1000000", from, to)))
	if err != nil {
		p.server.errorf("gitlabtest: %v", err)
	}
	var files []fileDiff
	for _, f := range parsed {
		file := fileDiff{oldPath: cmp.Or(f.OldName, f.NewName), newPath: cmp.Or(f.NewName, f.OldName)}
		hash := sha1.Sum([]byte(file.newPath)) //nolint:gosec // It is a name.
		for _, fragment := range f.TextFragments {
			before, after := int(fragment.OldPosition), int(fragment.NewPosition)
			for _, source := range fragment.Lines {
				line := &diffLine{code: fmt.Sprintf("%x_%d_%d", hash, before, after)}
				if source.Old() {
					line.old, before = before, before+1
				}
				if source.New() {
					line.new, after = after, after+1
				}
				file.lines = append(file.lines, line)
			}
		}
		files = append(files, file)
	}
	p.diffs[[2]string{from, to}] = files
	return files
}

func numberOf(line *int) int { return *cmp.Or(line, new(int)) }

// fits reports whether a position names a line, or a file, of one of the merge request's diffs.
func (it *item) fits(at position) bool {
	if !slices.ContainsFunc(it.versions, func(v version) bool { return v.refs == at.refs }) {
		return false
	}
	files := where(it.project.diff(at.Base, at.Head), func(f fileDiff) bool { return f.oldPath == at.OldPath && f.newPath == at.NewPath })
	if len(files) == 0 || at.Type != "text" {
		return len(files) > 0 && at.Type == "file" && at.OldLine == nil && at.NewLine == nil
	}
	lines := files[0].lines
	last := slices.IndexFunc(lines, func(l *diffLine) bool { return l.old == numberOf(at.OldLine) && l.new == numberOf(at.NewLine) })
	if last < 0 || at.Range == nil {
		return last >= 0
	}
	indexOf := func(end rangeEnd) int {
		return slices.IndexFunc(lines, func(l *diffLine) bool {
			return l.code == end.Code && (*cmp.Or(end.Type, new("")) == "new") == (l.old == 0)
		})
	}
	first := indexOf(at.Range.Start)
	return first >= 0 && first <= last && indexOf(at.Range.End) == last
}

// trace returns a position's place in another version, or false if its line has changed.
// A range keeps its old numbers.
func (p *Project) trace(at position, to refs) (position, bool) {
	isOld := at.NewLine == nil && at.OldLine != nil
	between, name, number := p.diff(at.Head, to.Head), at.NewPath, numberOf(at.NewLine)
	if isOld {
		between, name, number = p.diff(at.Base, to.Base), at.OldPath, *at.OldLine
	}
	for _, f := range where(between, func(f fileDiff) bool { return f.oldPath == name }) {
		if line := find(f.lines, func(l *diffLine) bool { return l.old == number }); line != nil && number != 0 {
			number = line.new
		}
		name = f.newPath
	}
	for _, f := range p.diff(to.Base, to.Head) {
		if isOld && f.oldPath != name || !isOld && f.newPath != name {
			continue
		}
		at.refs, at.OldPath, at.NewPath = to, f.oldPath, f.newPath
		line := find(f.lines, func(l *diffLine) bool { return isOld && l.old == number && l.new == 0 || !isOld && l.new == number })
		if number != 0 && line != nil {
			at.OldLine, at.NewLine = orNull(line.old), orNull(line.new)
			return at, true
		}
		return at, at.Type == "file"
	}
	return at, false
}

func (it *item) latest() refs { return it.versions[len(it.versions)-1].refs }

func (it *item) head() string { return it.latest().Head }

// addVersion makes the diff anew. Threads follow it, or are outdated and stay where they were.
func (it *item) addVersion(by *User) {
	p, head := it.project, it.source.branches[it.sourceBranch]
	if ref := fmt.Sprintf("refs/merge-requests/%d/head", it.iid); it.source == p {
		p.mustGit("", "update-ref", ref, head)
	} else {
		p.mustGit("", "fetch", it.source.dir, "+"+head+":"+ref)
	}
	now := refs{Start: p.branches[it.targetBranch], Head: head}
	now.Base = strings.TrimSpace(p.mustGit("", "merge-base", now.Start, head))
	it.versions = append(it.versions, version{now, p.server.nextID(), p.server.now()})
	for _, d := range where(it.discussions, func(d *discussion) bool { return d.position != nil && !d.outdated }) {
		if moved, found := p.trace(*d.position, now); found {
			d.position = &moved
			continue
		}
		if d.outdated = true; p.opts.ResolveOutdated {
			for _, n := range where(d.notes, func(n *note) bool { return n.isResolvable() && n.resolvedBy == nil }) {
				n.resolvedBy, n.resolved, n.resolvedByPush = by, p.server.now(), true
			}
		}
		it.addSystemNote(d, by, fmt.Sprintf("changed this line in [version %d of the diff](/%s/-/merge_requests/%d/diffs)", len(it.versions), p.Path, it.iid))
	}
}
