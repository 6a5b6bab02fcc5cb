package eval

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/saved"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// What an agent is assumed to do after its first prompt.
const (
	bytesPerToken  = 4
	turnsPerAgent  = 2
	readPerTurn    = 4500
	writtenPerTurn = 400
	// judgeOverhead is the judge's input besides the fixes: its prompt and the findings.
	judgeOverhead = 1000
)

// Forecast is what a run is likely to spend.
type Forecast struct {
	// Reviews counts those to pay for, and Resumed those that an earlier run paid for.
	Reviews int `json:"reviews"`
	Resumed int `json:"resumed"`
	// Tokens is input plus output.
	Tokens int `json:"tokens"`
	// Cost assumes that the provider caches prompts, and UncachedCost that it does not.
	Cost         reviewkit.Cost `json:"cost"`
	UncachedCost reviewkit.Cost `json:"uncachedCost"`
}

// Forecast calls no model. It has the engine write the first prompts of each
// review, so that the configuration and the rules for skipping files count.
// It fails if no review could make a call.
func (run ReviewRun) Forecast(ctx context.Context, pulls []Pull) (Forecast, error) {
	var f Forecast
	var failure error
	canRun := len(pulls) == 0
	for _, pull := range pulls {
		for _, setup := range run.Setups {
			done, kept := saved.Load[reviewed](run.State.folder, setup.keyOf(pull))
			if kept {
				f.Resumed++
			} else {
				f.Reviews++
				if failure = f.addReview(ctx, setup, pull.Change); ctx.Err() != nil {
					return f, context.Cause(ctx)
				} else if failure != nil {
					continue
				}
			}
			canRun = true
			if run.Judge != nil && (!kept || run.Judge.mustAsk(run.State, pull, done.Findings)) {
				input := judgeOverhead + len(strings.Join(pull.Fixes, ""))/bytesPerToken
				f.addCall(run.Judge.Model, reviewkit.Usage{InputTokens: input, OutputTokens: writtenPerTurn})
			}
		}
	}
	if !canRun {
		return f, failure
	}
	return f, nil
}

func (f *Forecast) addReview(ctx context.Context, setup Setup, change *Change) error {
	// Agents that share a model share its stand-in, as they would share its cache.
	type standIn struct {
		recorder *llmtest.Model
		model    llm.LLM
	}
	standIns := map[string]standIn{}
	replace := func(model llm.LLM) llm.LLM {
		if model == nil {
			return nil
		}
		name := llm.NameOf(model)
		if _, made := standIns[name]; !made {
			recorder := llmtest.New(func(context.Context, llm.Request) (llm.Response, error) {
				return llmtest.Call("submit_findings", `{"summary": "Nothing to report.", "findings": []}`), nil
			})
			standIns[name] = standIn{recorder, llm.WithInfo(recorder, llm.InfoOf(model))}
		}
		return standIns[name].model
	}
	opts := &setup.Options
	setup.Model, opts.Verifier.Model, opts.Reviewers = replace(setup.Model), replace(opts.Verifier.Model), slices.Clone(opts.Reviewers)
	for i := range opts.Reviewers {
		opts.Reviewers[i].Model = replace(opts.Reviewers[i].Model)
	}
	_, failure := setup.review(ctx, change)

	longest := 0
	for _, s := range standIns {
		var earlier []string
		for _, req := range s.recorder.Requests() {
			prompt, err := promptText(req)
			if err != nil {
				return err
			}
			shared := 0
			for _, other := range earlier {
				shared = max(shared, commonPrefix(prompt, other))
			}
			f.addAgent(s.model, len(prompt)/bytesPerToken, shared/bytesPerToken)
			earlier, longest = append(earlier, prompt), max(longest, len(prompt))
		}
	}
	// A review that fails part of the way still costs what it asked until then.
	if longest == 0 {
		return failure
	}
	if !opts.Verifier.Disabled {
		verifier := opts.Verifier.Model
		if verifier == nil {
			verifier = setup.Model
		}
		f.addAgent(verifier, longest/bytesPerToken, 0)
	}
	return nil
}

func promptText(req llm.Request) (string, error) {
	tools, err := json.Marshal(req.Tools)
	return string(tools) + llmtest.Prompt(req), err
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (f *Forecast) addAgent(model llm.LLM, input, cached int) {
	for range turnsPerAgent {
		f.addCall(model, reviewkit.Usage{InputTokens: input, CachedTokens: cached, CacheWriteTokens: input - cached, OutputTokens: writtenPerTurn})
		input, cached = input+writtenPerTurn+readPerTurn, input
	}
}

func (f *Forecast) addCall(model llm.LLM, call reviewkit.Usage) {
	cost := func(call reviewkit.Usage) reviewkit.Cost {
		if price := llm.InfoOf(model).Price; price != nil {
			return reviewkit.Cost{Dollars: price.Dollars(call)}
		}
		return reviewkit.Cost{Unknown: true}
	}
	f.Tokens += call.Tokens()
	f.Cost = f.Cost.Add(cost(call))
	f.UncachedCost = f.UncachedCost.Add(cost(reviewkit.Usage{InputTokens: call.InputTokens, OutputTokens: call.OutputTokens}))
}
