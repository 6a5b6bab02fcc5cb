package gitlab

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // GitLab names a line by this hash of its path.
	"fmt"
	"slices"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// versionWaits is how often a diff that GitLab is still making is waited for, each time for longer.
const versionWaits = 4

// version returns the newest of a merge request's diffs that ends at a commit.
func (c *Client) version(ctx context.Context, action string, req reviewkit.SubmitReviewRequest, isHead bool) (*gl.MergeRequestDiffVersion, error) {
	in := req.Conversation
	for waits := 0; ; waits++ {
		versions, err := all(ctx, action, func(page ...gl.RequestOptionFunc) ([]*gl.MergeRequestDiffVersion, *gl.Response, error) {
			return c.api.MergeRequests.GetMergeRequestDiffVersions(in.Repo, int64(in.Number), &gl.GetMergeRequestDiffVersionsOptions{ListOptions: fullPage}, page...)
		})
		i := slices.IndexFunc(versions, func(v *gl.MergeRequestDiffVersion) bool {
			return v.HeadCommitSHA == req.Commit && v.BaseCommitSHA != ""
		})
		switch {
		case err != nil:
			return nil, err
		case i >= 0:
			return versions[i], nil
		case !isHead:
			return nil, refused(reviewkit.ErrInvalid, action, "no version of its diff ends at "+req.Commit)
		case waits == versionWaits:
			return nil, refused(reviewkit.ErrUnavailable, action, "GitLab has not made its diff yet; try again later")
		}
		if err := c.clock.Sleep(ctx, time.Second<<waits); err != nil {
			return nil, err
		}
	}
}

func checkPlace(comment reviewkit.InlineComment) error {
	if comment.Path == "" || comment.StartLine < 1 || comment.StartLine > comment.Line || comment.Side != reviewkit.SideLeft && comment.Side != reviewkit.SideRight {
		return invalid("no thread can start on lines %d to %d of %q, side %q", comment.StartLine, comment.Line, hostkit.Quote(comment.Path), comment.Side)
	}
	return nil
}

func positionOf(comment reviewkit.InlineComment, version *gl.MergeRequestDiffVersion) *gl.PositionOptions {
	end := rangeEnd(comment, comment.End, comment.Line)
	position := &gl.PositionOptions{
		BaseSHA: &version.BaseCommitSHA, StartSHA: &version.StartCommitSHA, HeadSHA: &version.HeadCommitSHA, PositionType: new("text"),
		NewPath: &comment.Path, OldPath: new(cmp.Or(comment.OldPath, comment.Path)), OldLine: end.OldLine, NewLine: end.NewLine,
	}
	if comment.StartLine < comment.Line {
		position.LineRange = &gl.LineRangeOptions{Start: rangeEnd(comment, comment.Start, comment.StartLine), End: end}
	}
	return position
}

// rangeEnd names a line as GitLab does: an added one by its new number, a removed one by its
// old number, and any other by both. A line with no position is taken for a changed one.
func rangeEnd(comment reviewkit.InlineComment, at reviewkit.DiffPosition, line int) *gl.LinePositionOptions {
	if at.Op == 0 {
		at = reviewkit.DiffPosition{Op: reviewkit.LineAdded, New: line}
		if comment.Side == reviewkit.SideLeft {
			at = reviewkit.DiffPosition{Op: reviewkit.LineDeleted, Old: line}
		}
	}
	code := fmt.Sprintf("%x_%d_%d", sha1.Sum([]byte(comment.Path)), at.Old, at.New) //nolint:gosec // It is a name, not a proof.
	end := &gl.LinePositionOptions{LineCode: &code, Type: new("new")}
	if at.Op != reviewkit.LineAdded {
		end.Type, end.OldLine = new("old"), new(int64(at.Old))
	}
	if at.Op != reviewkit.LineDeleted {
		end.NewLine = new(int64(at.New))
	}
	return end
}
