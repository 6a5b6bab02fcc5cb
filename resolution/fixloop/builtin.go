package fixloop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/llm"
)

const (
	baseTurns    = 40
	turnsPerItem = 6
)

// builtin is the fixer that works through the loop's own model.
type builtin struct {
	*run
	task Task
	// view is the revision that the read tools see, or "" after a change.
	view string
}

// finish is the argument of finish_fixes.
type finish struct {
	Items []claim `json:"items"`
}

type claim struct {
	ID          agent.Number `json:"id"`
	Outcome     string       `json:"outcome"`
	Explanation string       `json:"explanation"`
	Paths       []string     `json:"paths,omitempty"`
}

var outcomes = []string{string(OutcomeFixed), string(OutcomeDeclined), string(OutcomeDeferred)}

func finishForm() agent.Form[finish] {
	return agent.NewForm[finish]("finish_fixes", "Say what became of every item. This ends the task.", "items", agent.Enum{Property: "outcome", Values: outcomes})
}

func (f finish) Validate() error {
	for _, c := range f.Items {
		if !slices.Contains(outcomes, strings.ToLower(c.Outcome)) {
			return fmt.Errorf("the outcome of item %d was not fixed, declined or deferred", c.ID)
		}
	}
	return nil
}

// applyTo returns items with the outcomes claimed for them.
func (f finish) applyTo(items []Item) []Item {
	items = slices.Clone(items)
	for _, c := range f.Items {
		if c.ID >= 1 && int(c.ID) <= len(items) {
			item := &items[c.ID-1]
			item.Outcome, item.Explanation, item.Changed = Outcome(strings.ToLower(c.Outcome)), strings.TrimSpace(c.Explanation), nil
			for _, path := range c.Paths {
				item.Changed = append(item.Changed, diffmap.ParsePath(path))
			}
		}
	}
	return items
}

func (b *builtin) Fix(ctx context.Context, task Task) (Attempt, error) {
	b.task, b.view = task, b.now.Revision
	fixer := agent.New(b.caller, agent.Task{
		Name: "fixer", Model: b.model, System: text.Paragraphs(task.Instructions, prompt("tools")), Brief: task.Material,
		Tools: slices.Concat(b.readTools(), b.writeTools()), InOrder: true, MaxTurns: baseTurns + turnsPerItem*len(task.Items),
	}, finishForm())
	answer, err := fixer.Run(ctx)
	if err != nil {
		return Attempt{Items: task.Items}, err
	}
	claims := answer.applyTo(task.Items)
	if doubts, err := b.doubts(ctx, claims); err != nil || doubts == "" {
		return Attempt{Items: claims}, err
	} else if answer, err = fixer.Revise(ctx, doubts); err == nil {
		claims = answer.applyTo(claims)
	}
	// Without a second answer the first stands, and its empty claims count for nothing.
	return Attempt{Items: claims}, ctx.Err()
}

// doubts names the items that have no outcome, or no change behind theirs.
func (b *builtin) doubts(ctx context.Context, claims []Item) (string, error) {
	revision, err := b.revision(ctx)
	if err != nil {
		return "", err
	}
	changed, err := b.changedPaths(ctx, b.now.Revision, revision)
	var ids []int
	for i, item := range bearOut(b.task.Items, claims, changed) {
		if item.Outcome == OutcomeUnfixed {
			ids = append(ids, i+1)
		}
	}
	if len(ids) == 0 {
		return "", err
	}
	return fmt.Sprintf("Items %v have no outcome, or are called fixed or deferred with no change behind them. "+
		"Make the change, or decline them, then call finish_fixes again.", ids), err
}

// revision returns the files as they now are.
func (b *builtin) revision(ctx context.Context) (string, error) {
	if b.view == "" {
		snapshot, err := b.tree.Snapshot(ctx, reviewkit.SnapshotRequest{})
		if err != nil {
			return "", err
		}
		b.view = snapshot.Revision
	}
	return b.view, nil
}

// readTools are those of every agent, at a revision that follows the edits.
func (b *builtin) readTools() []llm.Tool {
	tools := agent.View{}.Tools()
	for i := range tools {
		tools[i].Run = func(ctx context.Context, arguments string) (string, error) {
			revision, err := b.revision(ctx)
			if err != nil {
				return "", err
			}
			return agent.View{Workspace: b.tree, Revision: revision, Hidden: b.ignore}.Tools()[i].Run(ctx, arguments)
		}
	}
	return tools
}
