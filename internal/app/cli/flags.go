package cli

import (
	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
)

// sourceFlags say which repository and configuration a command works on.
type sourceFlags struct {
	// repo is empty unless it was asked for.
	repo, config string
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	registerRepo(cmd, &f.repo)
	cmd.Flags().StringVar(&f.config, "config", "", "read the configuration from `FILE`, not from the repository")
}

func registerRepo(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "repo", "", "use the git repository that holds `DIR` (default: the current one)")
}

// runFlags are those of every command that calls a model.
type runFlags struct {
	model, trace string
	format       render.Format
}

func (f *runFlags) register(cmd *cobra.Command, formats render.Formats) {
	cmd.Flags().StringVar(&f.model, "model", "", "use `PROVIDER/MODEL` for each agent that names no model of its own")
	cmd.Flags().StringVar(&f.trace, "trace", "", "write every prompt and reply to files in `DIR`")
	registerFormat(cmd, &f.format, formats)
}

func registerFormat(cmd *cobra.Command, format *render.Format, formats render.Formats) {
	*format = render.FormatText
	cmd.Flags().Var(choice[render.Format]{format, formats.Parse, formats}, "format", "print the result as `FORMAT`: "+formats.String())
}

// pullFlags are those of every command that can write to a pull request.
type pullFlags struct {
	post bool
	name string
}

func (f *pullFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.post, "post", false, "write the result to the pull request")
	registerName(cmd, &f.name)
}

func registerName(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "name", "", "call the bot `NAME` on a pull request (default: REVIEWKIT_NAME, or "+reviewkit.DefaultName+")")
}

// refuseFlags fails if one of the named flags has a value other than its default.
func refuseFlags(cmd *cobra.Command, why string, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Value.String() != flag.DefValue {
			return reviewkit.Errorf(reviewkit.ErrInvalid, "--%s %s", name, why)
		}
	}
	return nil
}

// checkTargetFlags refuses the flags of a pull request without one, and those of a local change with one.
func checkTargetFlags(ofPull ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return refuseFlags(cmd, "needs a pull request: name one, as in owner/repo#7", ofPull...)
		}
		return refuseFlags(cmd, "does not go with a pull request, which has its own: leave out one or the other", "base", "head")
	}
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	parse func(string) (T, error)
	// words are offered to the shell. Parse may know other spellings too.
	words []T
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "string" }

func (c choice[T]) completions() []string {
	words := make([]string, len(c.words))
	for i, word := range c.words {
		words[i] = string(word)
	}
	return words
}

func (c choice[T]) Set(word string) (err error) {
	*c.value, err = c.parse(word)
	return err
}
