// Package cli is the reviewkit command. It reads flags and the environment,
// picks the adapters, runs an engine and prints the outcome.
//
// Each command is a method of app in a file of its own, listed in
// app.rootCommand. An exitError from it carries the exit code; any other error
// means that the work was not completed.
package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/app/version"
	"github.com/reviewkit/reviewkit/internal/redact"
)

// Main runs the command line args, without the program's name, and returns the
// exit code. When ctx ends, a command prints what it has and cleans up.
func Main(ctx context.Context, args []string, env Env) int {
	a := &app{env: env, unfiltered: env}
	if a.inActions() {
		a.env.Stdout, a.env.Stderr = render.WorkflowLog{Stream: env.Stdout}, render.WorkflowLog{Stream: env.Stderr}
	}
	a.addSecrets(hosts.Secrets(env.Getenv)...)
	root := a.rootCommand()
	// Given nil, cobra would read the arguments of the process.
	root.SetArgs(append([]string{}, args...))

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = usageError(fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath()))
	}
	code, quiet := exitStatus(err)
	if !quiet {
		a.warn(err)
	}
	return code
}

// app is what the commands of one run share.
type app struct {
	env Env
	// unfiltered has the streams on which a workflow command takes effect.
	unfiltered Env
	secrets    []string
	redactor   *redact.Redactor
	operator   config.Operator
	// savedToken is gh's token for GitHub, once it has been asked for.
	savedToken string
	// typed reads the terminal, once a question has been asked.
	typed *bufio.Scanner
	// started is set once the command line has been accepted.
	started bool
}

func (a *app) rootCommand() *cobra.Command {
	root := commandGroup("reviewkit", "Review code changes with language models",
		a.demoCommand(),
		a.initCommand(),
		a.reviewCommand(),
		a.applyCommand(),
		a.findingsCommand(),
		a.checkCommand(),
		a.resolveCommand(),
		a.describeCommand(),
		a.statsCommand(),
		a.eventCommand(),
		a.doctorCommand(),
		a.configCommand(),
		a.evalCommand(),
	)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.started = true }
	root.SetOut(a.env.Stdout)
	root.SetErr(a.env.Stderr)
	root.Version = version.String()
	root.SetVersionTemplate("reviewkit {{.Version}}\n")
	// Cobra's own flag would take -v as well.
	root.Flags().Bool("version", false, "print the version")
	addCompletion(root)
	return root
}

// commandGroup returns a command that only holds others.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short}
	group.AddCommand(commands...)
	refuseUnknownCommands(group)
	return group
}

// refuseUnknownCommands keeps cobra from answering a mistyped subcommand with
// help and success.
func refuseUnknownCommands(group *cobra.Command) {
	group.SuggestionsMinimumDistance = 2
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	group.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		hint := ""
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			hint = fmt.Sprintf(": did you mean %q?", near[0])
		}
		return reviewkit.Errorf(reviewkit.ErrInvalid, "unknown command %q%s", args[0], hint)
	}
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "unexpected argument %q: this command takes flags only", args[0])
	}
	return nil
}

// addSecrets keeps values out of all output. It must come before any engine starts.
func (a *app) addSecrets(secrets ...string) {
	a.secrets = append(a.secrets, secrets...)
	a.redactor = redact.New(a.secrets...)
}

func (a *app) redact(s string) string { return a.redactor.Redact(s) }

// warn prints err as one line on standard error.
func (a *app) warn(err error) {
	fmt.Fprintln(a.env.Stderr, "reviewkit:", a.line(err.Error()))
}

// line makes any message safe to print as one line. A cause that stopped two
// engines appears once.
func (a *app) line(message string) string {
	var causes []string
	for cause := range strings.SplitSeq(strings.TrimSpace(a.redact(message)), "\n") {
		if !slices.ContainsFunc(causes, func(earlier string) bool { return strings.Contains(earlier, cause) }) {
			causes = append(causes, cause)
		}
	}
	return render.NoCommand(render.Line(strings.Join(causes, "; ")))
}
