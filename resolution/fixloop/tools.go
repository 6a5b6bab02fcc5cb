package fixloop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/textfile"
	"github.com/reviewkit/reviewkit/llm"
)

type editArguments struct {
	Path string  `json:"path"`
	Old  string  `json:"old"`
	New  *string `json:"new"`
}

type writeArguments struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
}

type deleteArguments struct {
	Path string `json:"path"`
}

type commandArguments struct {
	Command string `json:"command"`
}

func (b *builtin) writeTools() []llm.Tool {
	return []llm.Tool{
		agent.NewTool("edit_file", "Replace text that occurs exactly once in a file.", b.editFile),
		agent.NewTool("write_file", "Create a file, or replace all of one.", b.writeFile),
		agent.NewTool("delete_file", "Delete a file.", b.deleteFile),
		agent.NewTool("run_command", "Run a shell line at the repository's root.", b.runCommand),
	}
}

// open returns a path that may be changed, with its present content.
func (b *builtin) open(ctx context.Context, name string) (reviewkit.FileRequest, error) {
	file := reviewkit.FileRequest{Path: diffmap.ParsePath(name)}
	if !fs.ValidPath(file.Path) || file.Path == "." || strings.HasPrefix(name, "/") {
		return file, errors.New("give a path inside the repository, from its root")
	}
	if why := b.whyProtected(file.Path); why != "" {
		return file, errors.New(why)
	}
	var err error
	file.Content, err = b.tree.ReadFile(ctx, file)
	return file, err
}

func (b *builtin) save(ctx context.Context, file reviewkit.FileRequest, content []byte) (string, error) {
	if why := whyNot(file.Path, string(file.Content), string(content)); why != "" {
		return "", errors.New("refused: " + why)
	}
	b.view, file.Content = "", content
	b.task.Output("Editing " + file.Path)
	return "Saved.", b.tree.WriteFile(ctx, file)
}

func (b *builtin) editFile(ctx context.Context, args editArguments) (string, error) {
	if args.New == nil {
		return "", errors.New(`give "new"; to delete the text, make it empty`)
	}
	file, err := b.open(ctx, args.Path)
	if err != nil {
		return "", err
	}
	content, err := textfile.Replace(file.Content, args.Old, *args.New)
	if err != nil {
		return "", err
	}
	return b.save(ctx, file, content)
}

func (b *builtin) writeFile(ctx context.Context, args writeArguments) (string, error) {
	if args.Content == nil {
		return "", errors.New(`give "content"`)
	}
	file, err := b.open(ctx, args.Path)
	if err != nil && !errors.Is(err, reviewkit.ErrNotFound) {
		return "", err
	}
	if shrinks(string(file.Content), *args.Content) {
		return "", errors.New("refused: that would drop most of the file. Write it in full, or remove code with edit_file")
	}
	content, err := textfile.Rewrite(file.Content, *args.Content)
	if err != nil {
		return "", err
	}
	return b.save(ctx, file, content)
}

func (b *builtin) deleteFile(ctx context.Context, args deleteArguments) (string, error) {
	file, err := b.open(ctx, args.Path)
	if err != nil {
		return "", err
	}
	b.view = ""
	b.task.Output("Deleting " + file.Path)
	return "Deleted.", b.tree.RemoveFile(ctx, file)
}

func (b *builtin) runCommand(ctx context.Context, args commandArguments) (string, error) {
	b.view = ""
	b.task.Output("$ " + args.Command)
	ran, err := b.runner.Run(ctx, reviewkit.Command{Script: args.Command, Timeout: defaultCheckTimeout, OnLine: b.task.Output})
	if ran.TimedOut {
		return "Killed after " + defaultCheckTimeout.String() + ".\n" + b.tail(ran.Output), err
	}
	return fmt.Sprintf("Exit code %d.\n%s", ran.ExitCode, b.tail(ran.Output)), err
}
