package cli

import (
	"context"
	"slices"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/llm"
)

// models makes the models of one job, and watches their calls.
type models struct {
	getenv func(string) string
	// named returns a model by name. The empty name leaves the choice to the environment.
	named    config.Models
	progress *progress
	// trace is nil unless it was asked for.
	trace *trace

	mu     sync.Mutex
	called []string
	// names are those that the models were made from.
	names []string
}

func (a *app) newModels(flags runFlags, progress *progress) (*models, error) {
	if err := setup.CheckModelName(flags.model); err != nil {
		return nil, err
	}
	m := &models{getenv: a.env.Getenv, progress: progress}
	m.named = setup.AllowedModels(func(name string) (llm.LLM, error) {
		adapter, err := setup.EnvModels(m.getenv)(name)
		if err != nil {
			return nil, err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.names = append(m.names, name)
		return watchedModel{models: m, name: llm.NameOf(adapter), adapter: adapter}, nil
	}, a.operator)
	if flags.trace == "" {
		return m, nil
	}
	var err error
	m.trace, err = openTrace(flags.trace, a.redact)
	return m, err
}

// calledNames returns the names of the models that the job called, sorted.
func (m *models) calledNames() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(slices.Values(m.called))
}

// madeNames returns the names of the models that the job may call, sorted.
func (m *models) madeNames() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(slices.Values(m.names))
}

func (m *models) noteCall(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.called, name) {
		m.called = append(m.called, name)
	}
}

type watchedModel struct {
	models  *models
	name    string
	adapter llm.LLM
}

// Name returns the model's name, as provider/model.
func (w watchedModel) Name() string { return w.name }

// Unwrap lets [llm.InfoOf] reach the adapter.
func (w watchedModel) Unwrap() llm.LLM { return w.adapter }

// Generate implements [llm.LLM].
func (w watchedModel) Generate(ctx context.Context, req llm.Request) (resp llm.Response, err error) {
	w.models.noteCall(w.name)
	if w.models.trace != nil {
		recordReply := w.models.trace.record(w.name, req)
		defer func() { recordReply(resp, err) }()
	}
	resp, err = w.adapter.Generate(ctx, req)
	switch {
	case reviewkit.IsTransient(err) && ctx.Err() == nil:
		// Without this, the wait before a retry would look like a hang.
		w.models.progress.show(0, err.Error())
	case isRefusal(err) && len(w.models.madeNames()) == 1:
		// The job will fail, and the progress of its remaining steps would hide the cause.
		w.models.progress.stop()
	}
	return resp, err
}
