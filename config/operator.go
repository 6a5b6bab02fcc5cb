package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Operator is the settings of whoever runs the bot. They outrank every
// repository's. The zero value is live, allows every repository and model, has
// no ceilings and does not let the bot resolve.
type Operator struct {
	// Mode is live if empty.
	Mode Mode `json:"mode,omitempty" default:"live" validate:"oneof=off shadow live"`
	// Repositories and Models are globs of owner/name and of provider/model. An
	// empty list allows all. A repository's glob may start with a host, as in
	// "gitlab:acme/*": see [Operator.OnHost].
	Repositories []string `json:"repositories,omitempty" validate:"dive,required,repoglob"`
	Models       []string `json:"models,omitempty" validate:"dive,required,nameglob"`
	// Defaults are what a repository's keys override, one by one. Nil means
	// [Default].
	Defaults *Config  `json:"defaults,omitempty" validate:"-"`
	Ceilings Ceilings `json:"ceilings,omitzero"`
	// Prices are keyed by globs of provider/model, and outrank the built-in table.
	// Of several that match, the longest glob counts.
	Prices map[string]Price `json:"prices,omitempty" validate:"dive,keys,nameglob,endkeys"`
	// Counting DailyTokens and DailyCost needs a database, so only a server enforces them.
	DailyTokens DailyTokens `json:"dailyTokens,omitzero"`
	DailyCost   DailyCost   `json:"dailyCost,omitzero"`
	// AllowResolve lets the bot run the resolve loop when asked.
	AllowResolve bool `json:"allowResolve,omitempty"`
	// AllowFixerOnOutsiders lets an external fixer, which holds a model's key, run
	// on the pull request of someone who cannot write to the repository.
	AllowFixerOnOutsiders bool    `json:"allowFixerOnOutsiders,omitempty"`
	Sandbox               Sandbox `json:"sandbox,omitzero"`
	// Sign signs the resolve loop's commits, with the key in git's configuration.
	Sign bool `json:"sign,omitempty"`
	// ConfigPaths are where the loaders look for a repository's settings. The first
	// that exists is read. Empty means [Path]. A bot takes them from its host's
	// [reviewkit.Traits], unless they are set.
	ConfigPaths []string `json:"-"`
}

// Mode says how much a bot does.
type Mode string

// The modes.
const (
	// ModeOff does nothing.
	ModeOff Mode = "off"
	// ModeShadow does the work, and writes nothing to the code host.
	ModeShadow Mode = "shadow"
	ModeLive   Mode = "live"
)

// Ceilings bound the keys of the same names in [Limits], [Access] and
// [Resolve]. Zero is no ceiling.
type Ceilings struct {
	MaxTokens     int      `json:"maxTokens,omitempty" validate:"omitempty,min=1"`
	MaxCost       float64  `json:"maxCost,omitempty" validate:"omitempty,gt=0"`
	MaxComments   int      `json:"maxComments,omitempty" validate:"omitempty,min=1"`
	MaxConcurrent int      `json:"maxConcurrent,omitempty" validate:"omitempty,min=1"`
	Timeout       Duration `json:"timeout,omitempty"`
	RunsPerHour   int      `json:"runsPerHour,omitempty" validate:"omitempty,min=1"`
	MaxRounds     int      `json:"maxRounds,omitempty" validate:"omitempty,min=1"`
}

// DailyTokens cap the tokens spent in one day. Zero is no cap.
type DailyTokens struct {
	Total         int `json:"total,omitempty" validate:"omitempty,min=1"`
	PerRepository int `json:"perRepository,omitempty" validate:"omitempty,min=1"`
}

// DailyCost caps the US dollars spent in one day. Zero is no cap.
type DailyCost struct {
	Total         float64 `json:"total,omitempty" validate:"omitempty,gt=0"`
	PerRepository float64 `json:"perRepository,omitempty" validate:"omitempty,gt=0"`
}

// AllowsRepo reports whether the bot may work on a repository, named as owner/name.
func (o Operator) AllowsRepo(repo string) bool {
	return len(o.Repositories) == 0 || matchesAny(o.Repositories, repo)
}

// OnHost returns the settings for one code host, such as "gitlab", in which the globs
// that name that host apply. Those that name another match nothing. A bot calls it with
// the Name of its host's [reviewkit.Traits].
func (o Operator) OnHost(host string) Operator {
	o.Repositories = slices.Clone(o.Repositories)
	for i, pattern := range o.Repositories {
		if named, rest, found := strings.Cut(pattern, ":"); found && strings.EqualFold(named, host) {
			o.Repositories[i] = rest
		}
	}
	return o
}

// CheckModel returns nil if a model, named as provider/model, may be called, and
// otherwise a [reviewkit.ErrInvalid] that says what is allowed.
func (o Operator) CheckModel(name string) error {
	if len(o.Models) == 0 || matchesAny(o.Models, name) {
		return nil
	}
	return reviewkit.Errorf(reviewkit.ErrInvalid, "the operator does not allow the model %s: use one that matches %s", quote(name), orList(o.Models))
}

// Default returns the settings of a repository that has no file.
func (o Operator) Default() Config { return o.Ceilings.clamp(o.defaults()) }

// defaults returns a copy that shares nothing with the operator's own.
func (o Operator) defaults() Config {
	if o.Defaults == nil {
		return Default()
	}
	cfg := *o.Defaults
	deepCopy(reflect.ValueOf(&cfg).Elem())
	return cfg
}

// Apply lowers a config to the ceilings. One that names a model outside the
// operator's list is [reviewkit.ErrInvalid].
func (o Operator) Apply(cfg Config) (Config, error) {
	d := documentOf(cfg.Source)
	o.refuseModels(d, cfg)
	if err := d.err(); err != nil {
		return Config{}, err
	}
	return o.Ceilings.clamp(cfg), nil
}

func (o Operator) refuseModels(d *document, cfg Config) {
	check := func(parent, model string, settings ModelSettings) {
		if err := o.CheckModel(model); err != nil && model != "" {
			d.refuse(joinKey(parent, "model"), err)
		}
		for i, fallback := range settings.fallbacks() {
			if err := o.CheckModel(fallback); err != nil {
				d.refuse(elementKey(joinKey(parent, "fallback"), i), err)
			}
		}
	}
	check("defaults", cfg.Defaults.Model, cfg.Defaults.ModelSettings)
	for _, agent := range cfg.agents() {
		if agent.Enabled {
			check(agent.path, agent.Model, agent.ModelSettings)
		}
	}
}

func (c Ceilings) clamp(cfg Config) Config {
	lower(&cfg.Limits.MaxTokens, c.MaxTokens)
	lower(&cfg.Limits.MaxCost, c.MaxCost)
	lower(&cfg.Limits.MaxConcurrent, c.MaxConcurrent)
	lower(&cfg.Limits.Timeout, c.Timeout)
	lower(&cfg.Access.RunsPerHour, c.RunsPerHour)
	lower(&cfg.Resolve.MaxRounds, c.MaxRounds)
	if cfg.Limits.MaxComments > 0 {
		lower(&cfg.Limits.MaxComments, c.MaxComments)
	}
	return cfg
}

// lower limits a value to the ceiling. An unset value becomes the ceiling, since
// an engine would otherwise apply its own default, which may be higher.
func lower[T int | float64 | Duration](value *T, ceiling T) {
	if ceiling > 0 {
		*value = min(cmp.Or(max(*value, 0), ceiling), ceiling)
	}
}

// deepCopy replaces the lists and pointers below a value with copies.
func deepCopy(value reflect.Value) {
	switch kind := value.Kind(); {
	case !value.CanSet():
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			deepCopy(field)
		}
	case kind == reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			deepCopy(value.Index(i))
		}
	case kind == reflect.Pointer && !value.IsNil():
		copied := reflect.New(value.Type().Elem())
		copied.Elem().Set(value.Elem())
		value.Set(copied)
		deepCopy(copied.Elem())
	}
}
