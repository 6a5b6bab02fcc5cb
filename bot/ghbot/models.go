package ghbot

import (
	"sync"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/langchain"
)

// maxModels bounds the cache, since repositories choose the names.
const maxModels = 1000

// models keeps one model for each name, so that jobs share its connections and
// what it has learned of its server.
type models struct {
	create   config.Models
	operator config.Operator

	mu   sync.Mutex
	made map[string]llm.LLM
}

func newModels(opts Options, operator config.Operator) *models {
	m := &models{create: opts.Models, operator: operator, made: map[string]llm.LLM{}}
	if m.create == nil {
		m.create = func(name string) (llm.LLM, error) { return langchain.New(name, langchain.Options{Getenv: opts.Getenv}) }
	}
	return m
}

func (m *models) named(name string) (llm.LLM, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if model, ok := m.made[name]; ok {
		return model, nil
	}
	model, err := m.create(name)
	if err != nil {
		return nil, err
	}
	// Only the model can say which one the environment chose.
	chosen := name
	if known, ok := model.(interface{ Name() string }); ok && name == "" {
		chosen = known.Name()
	}
	if err := m.operator.CheckModel(chosen); err != nil && chosen != "" {
		return nil, err
	}
	if len(m.made) < maxModels {
		m.made[name] = model
	}
	return model, nil
}
