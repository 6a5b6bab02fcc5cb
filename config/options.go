package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

// Models turns a model's name, as a config spells it, into the model.
type Models func(name string) (llm.LLM, error)

// ReviewOptions returns the review engine's options. It calls models once for
// each distinct name that an enabled reviewer or verifier gives itself. The
// others get the engine's model, which is the caller's to choose: one that the
// user asked for, or else Defaults.Model.
func (c Config) ReviewOptions(models Models) (review.Options, error) {
	const kib = 1024
	opts := review.Options{
		Verifier: review.Verifier{
			Disabled:    !c.Verifier.Enabled,
			Prompt:      c.Verifier.Prompt,
			Temperature: c.Verifier.Temperature,
			Diagrams:    c.Verifier.Diagrams,
		},
		MinSeverity: c.Verifier.Level,
		Effort:      c.Effort,
		Ignore:      slices.Clone(c.Ignore),
		Language:    c.Language,
		Context: review.FileContext{
			WholeFiles:    c.Context.Enabled && c.Context.Include.ChangedFiles,
			MaxFileBytes:  c.Context.MaxFileSizeKB * kib,
			MaxTotalBytes: c.Context.MaxTotalSizeKB * kib,
		},
		Limits:     c.modelLimits(),
		Timeout:    time.Duration(c.Limits.Timeout),
		Identity:   c.Identity(),
		Publishing: c.Publishing(),
	}
	for _, rule := range c.Rules {
		opts.Rules = append(opts.Rules, review.Rule{Paths: slices.Clone(rule.Paths), Instructions: rule.Instructions})
	}

	picker := c.newPicker(models)
	var err error
	if opts.Reviewers, err = c.enabledReviewers(picker); err != nil {
		return review.Options{}, err
	}
	if opts.Verifier.Model, err = picker.pick(keyedAgent{"verifier", &c.Verifier.Agent}); err != nil {
		return review.Options{}, err
	}
	return opts, nil
}

// ResolutionOptions returns the resolution engine's options, and the model that
// the check names for itself. That is nil if it names none or is disabled; the
// choice is then the caller's, as for [Config.ReviewOptions].
func (c Config) ResolutionOptions(models Models) (resolution.Options, llm.LLM, error) {
	model, err := c.newPicker(models).pick(keyedAgent{"resolution", &c.Resolution.Agent})
	if err != nil {
		return resolution.Options{}, nil, err
	}
	return resolution.Options{
		Prompt:      c.Resolution.Prompt,
		Temperature: c.Resolution.Temperature,
		Ignore:      slices.Clone(c.Ignore),
		Language:    c.Language,
		Limits:      c.modelLimits(),
		Timeout:     time.Duration(c.Limits.Timeout),
		Identity:    c.Identity(),
		Publishing:  c.Publishing(),
	}, model, nil
}

// Schedule says which triggers start a review and a resolution check.
func (c Config) Schedule() resolution.Schedule {
	return resolution.Schedule{Mode: resolution.Mode(c.Resolution.Trigger), NoChecks: !c.Resolution.Enabled}
}

// Identity returns the part of a bot's identity that a repository sets. The name
// and the secrets are the caller's to add.
func (c Config) Identity() reviewkit.Identity {
	return reviewkit.Identity{Logins: slices.Clone(c.Logins)}
}

// Publishing returns how much an engine may do on a pull request.
func (c Config) Publishing() reviewkit.Publishing {
	// To an engine, zero would mean its default.
	const noComments = -1
	return reviewkit.Publishing{
		MaxComments:    cmp.Or(c.Limits.MaxComments, noComments),
		Approve:        c.Verdict.Approve,
		RequestChanges: c.Verdict.RequestChanges,
	}
}

func (c Config) modelLimits() llm.Limits {
	return llm.Limits{MaxTokens: c.Limits.MaxTokens, MaxConcurrent: c.Limits.MaxConcurrent}
}

func (c Config) enabledReviewers(picker modelPicker) ([]review.Reviewer, error) {
	// The engine would take an empty list for the built-in reviewers.
	if len(c.Reviewers) > 0 && !anyEnabled(c.Reviewers) {
		return nil, picker.source.wrap(reviewkit.Errorf(reviewkit.ErrInvalid, "reviewers: %w", errNoReviewer))
	}
	var reviewers []review.Reviewer
	for i, r := range c.Reviewers {
		if !r.Enabled {
			continue
		}
		model, err := picker.pick(keyedAgent{elementKey("reviewers", i), &r.Agent})
		if err != nil {
			return nil, err
		}
		reviewers = append(reviewers, review.Reviewer{Name: r.Name, Prompt: r.Prompt, Focus: r.Focus, Model: model, Temperature: r.Temperature})
	}
	return reviewers, nil
}

// modelPicker gives agents that name the same model the same value, which lets
// the engine share a prompt cache between them.
type modelPicker struct {
	source *document
	models Models
	made   map[string]llm.LLM
}

func (c Config) newPicker(models Models) modelPicker {
	return modelPicker{source: documentOf(c.Source), models: models, made: map[string]llm.LLM{}}
}

// pick returns the agent's own model, or nil. It refuses an agent that cannot
// run as configured.
func (p modelPicker) pick(agent keyedAgent) (llm.LLM, error) {
	switch {
	case agent.awaitsPrompt():
		return nil, p.source.wrap(reviewkit.Errorf(reviewkit.ErrInvalid, "%s.promptFile was never read: load the config, or set Prompt", agent.path))
	case !agent.Enabled || agent.Model == "":
		return nil, nil
	case p.models == nil:
		return nil, p.source.wrap(reviewkit.Errorf(reviewkit.ErrInvalid, "%s.model is %q: pass a Models function that makes it", agent.path, agent.Model))
	}
	model, ok := p.made[agent.Model]
	if !ok {
		var err error
		if model, err = p.models(agent.Model); err != nil {
			return nil, p.source.wrap(fmt.Errorf("%s.model: %w", agent.path, err))
		}
		p.made[agent.Model] = model
	}
	return model, nil
}
