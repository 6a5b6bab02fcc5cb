package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/llm"
)

// agentList is who works under a configuration, and on which models.
type agentList struct {
	reviewers, others []render.Row
	// models are the names in use, fallbacks included.
	models []string
	// problems say which of them this environment could not call.
	problems []string
}

// modelName stands for a model that is only named, and never called.
type modelName struct {
	llm.LLM
	name string
}

// Name is empty if nothing chooses a model.
func (m modelName) Name() string { return m.name }

// listAgents builds the options that a job would, so that it cannot disagree with one.
func (a *app) listAgents(cfg config.Config) (list agentList, _ error) {
	create := setup.AllowedModels(setup.EnvModels(a.env.Getenv), a.operator)
	names := func(name string) (llm.LLM, error) {
		if model, err := create(name); err == nil {
			name = llm.NameOf(model)
		} else if !slices.Contains(list.problems, err.Error()) {
			list.problems = append(list.problems, err.Error())
		}
		if name = cmp.Or(name, a.variable("REVIEWKIT_MODEL")); name != "" && !slices.Contains(list.models, name) {
			list.models = append(list.models, name)
		}
		return modelName{name: name}, nil
	}
	opts, usual, err := cfg.FixOptions(names)
	if err != nil {
		return list, err
	}
	_, mention, err := cfg.MentionOptions(names)
	if err != nil {
		return list, err
	}

	row := func(name string, enabled bool, own llm.LLM) render.Row {
		if !enabled {
			return render.Row{Label: name, Text: "off"}
		}
		return render.Row{Label: name, Text: describeModel(cmp.Or(own, usual))}
	}
	for _, reviewer := range opts.Review.Reviewers {
		listed := row(reviewer.Name, true, reviewer.Model)
		if reviewer.Paths != nil && len(*reviewer.Paths) > 0 {
			listed.Text += "; only for " + strings.Join(*reviewer.Paths, ", ")
		}
		list.reviewers = append(list.reviewers, listed)
	}
	fixer := row("fixer (resolve)", true, nil)
	if a.isSet("REVIEWKIT_FIXER") {
		fixer.Text = "the command in REVIEWKIT_FIXER"
	}
	list.others = []render.Row{
		row("verifier", cfg.Verifier.Enabled, opts.Review.Verifier.Model),
		row("resolution check", cfg.Resolution.Enabled, opts.FixCheck.Model),
		row("mentions", cfg.Mention.Enabled, mention),
		fixer,
	}
	return list, nil
}

func describeModel(model llm.LLM) string {
	description := cmp.Or(llm.NameOf(model), "no model")
	configured, ok := model.(*llm.Configured)
	if !ok {
		return description
	}
	if configured.Reasoning != "" {
		description += " (reasoning: " + string(configured.Reasoning) + ")"
	}
	lead := "; falls back on "
	for _, fallback := range configured.Fallback {
		description, lead = description+lead+llm.NameOf(fallback), ", then "
	}
	return description
}

// confirmConfig says that a configuration is valid, and who works under it. A
// missing key is no mistake of the configuration's, so it only warns of that.
func (a *app) confirmConfig(cfg config.Config, model string) error {
	verdict, err := a.checkConfig(cfg)
	if err = cmp.Or(err, setup.CheckModelName(model)); err != nil {
		return usageError(err)
	}
	source := a.defaultModelSource(cfg, model)
	cfg.Defaults.Model = cmp.Or(model, cfg.Defaults.Model)
	list, err := a.listAgents(cfg)
	if err != nil {
		return usageError(err)
	}
	out := render.NewGuide(a.env.Stdout, a.env.style(a.env.Stdout), a.redact)
	out.Say(verdict)
	out.Table("Reviewers", list.reviewers)
	out.Table("Other agents", list.others)
	if source != "" {
		out.Say("An agent that names no model gets " + source + ".")
	}
	for _, problem := range list.problems {
		out.Say("Not ready on this machine: " + problem + ".")
	}
	// These may sign in without a key, which only a request can prove.
	for _, provider := range jobProviders {
		key := strings.Fields(provider.needed)[0]
		inUse := slices.ContainsFunc(list.models, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), provider.name+"/") })
		if inUse && slices.Contains([]string{"azure", "bedrock", "vertex"}, provider.name) && !a.isSet(key) {
			out.Say(key + " is not set, and no other way to sign in to " + provider.name + " was checked. reviewkit doctor tries it.")
		}
	}
	return out.Flush()
}

func (a *app) defaultModelSource(cfg config.Config, flag string) string {
	switch {
	case flag != "":
		return "the one in --model"
	case cfg.Defaults.Model != "":
		return "the one in defaults.model"
	case a.variable("REVIEWKIT_MODEL") != "":
		return "the one in REVIEWKIT_MODEL"
	}
	if _, err := setup.EnvModels(a.env.Getenv)(""); err != nil {
		return ""
	}
	return "the default of the first provider whose key is set"
}
