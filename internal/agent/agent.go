package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit/llm"
)

// maxRepairs is how often a model is asked again after an unusable reply.
const maxRepairs = 2

// ErrNoAnswer is a model that kept giving unusable replies.
var ErrNoAnswer = errors.New("the model gave no usable answer")

// Agent works on a task until it submits a T. It is not safe for concurrent use.
type Agent[T Answer] struct {
	conversation *conversation
	form         Form[T]
	repairs      int
}

// New returns an agent that answers by form, whose tool joins the task's.
func New[T Answer](caller *llm.Caller, task Task, form Form[T]) *Agent[T] {
	task.Tools = append(slices.Clone(task.Tools), form.tool)
	return &Agent[T]{conversation: newConversation(caller, task), form: form}
}

// Run takes turns until the model submits a valid answer, and no turn after.
func (a *Agent[T]) Run(ctx context.Context) (T, error) {
	var none T
	for {
		resp, err := a.conversation.turn(ctx)
		if err != nil {
			return none, err
		}
		if a.wantsTools(resp) {
			a.conversation.useTools(ctx, resp.Message.ToolCalls)
			continue
		}
		answer, err := a.form.read(resp)
		if err == nil {
			return answer, nil
		}
		if a.repairs++; a.repairs > maxRepairs {
			return none, fmt.Errorf("%w: %w", ErrNoAnswer, err)
		}
		a.conversation.refuse(a.repairRequest(resp, err))
	}
}

// Revise sends the last answer back with feedback, and returns the next one.
func (a *Agent[T]) Revise(ctx context.Context, feedback string) (T, error) {
	a.conversation.refuse(feedback)
	return a.Run(ctx)
}

func (a *Agent[T]) wantsTools(resp llm.Response) bool {
	calls := resp.Message.ToolCalls
	return resp.Stop != llm.StopLength && resp.Stop != llm.StopRefusal &&
		len(calls) > 0 && len(a.form.submissions(calls)) == 0
}

func (a *Agent[T]) repairRequest(resp llm.Response, fault error) string {
	request := fmt.Sprintf("Nothing was recorded, because %s. Call %s once with your whole answer; "+
		"if you cannot call tools, reply with its arguments as one JSON object.", fault, a.form.tool.Name)
	if resp.Stop == llm.StopLength {
		request += " Leave no item out, but write each more briefly."
	}
	return request
}
