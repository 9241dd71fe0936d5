package judge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/output/escape"
	"guardsmith/internal/store"
)

const (
	// maxAsks is how many paid answers to one question may be unreadable.
	maxAsks = 4
	// maxAnswerTokens leaves room for a model that reasons before it answers.
	maxAnswerTokens = 4096
	// storeGrace lets a paid answer be stored while the worker is being stopped.
	storeGrace = 30 * time.Second
)

// errTooLong means that the evidence does not fit the model's context.
var errTooLong = fmt.Errorf("%w: the evidence does not fit its context", ErrUnreadable)

// question is one thing asked of the judge, with an answer of type T.
type question[T any] struct {
	schema answerSchema
	// prompt names the template of the system prompt.
	prompt string
	// vote numbers the independent answers to the same question.
	vote int
	// check, if set, finds the flaws that a schema cannot express.
	check func(T) error
}

// answerMode is how an answer is requested. When a server rejects or ignores one mode,
// the next is tried.
type answerMode int

const (
	forcedTool answerMode = iota
	offeredTool
	plainJSON
)

// ask returns the stored answer about this evidence, or else asks the model and stores it.
func (q question[T]) ask(ctx context.Context, a *assessment, evidence string) (T, error) {
	var answer T
	role, server := a.Config.Role(config.RoleJudge)
	key := "answers/" + store.Key(promptHash(q.prompt, q.schema.tool.Name), server.Name(), role.Model, a.record.Key, q.prompt, q.vote, evidence)
	if a.Store != nil {
		if stored, err := store.GetJSON[T](ctx, a.Store, key); !errors.Is(err, store.ErrNotFound) {
			return stored, err
		}
	}
	answer, err := q.askModel(ctx, a, evidence)
	if err != nil || a.Store == nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeGrace)
	defer cancel()
	answer, _, err = store.CreateJSON(ctx, a.Store, key, answer)
	return answer, err
}

func (q question[T]) askModel(ctx context.Context, a *assessment, evidence string) (T, error) {
	var none T
	client, role, err := a.Models.Client(config.RoleJudge)
	if err != nil {
		return none, err
	}
	var flaw error
	for asked, how := 0, forcedTool; asked < maxAsks; {
		reply, err := client.Send(ctx, endpoint.Call{
			Request: q.request(role.Model, how, evidence, flaw),
			Role:    config.RoleJudge,
			TrialID: store.Key(a.record.Key, q.schema.tool.Name, q.vote, asked),
		})
		if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok {
			switch {
			case rejected.TooLong:
				return none, errTooLong
			case how == plainJSON:
				return none, fmt.Errorf("%w: %s", ErrUnreadable, escape.Clip(rejected.Error(), 300))
			}
			how++
			continue
		}
		if err != nil {
			return none, err
		}
		var answer T
		if answer, flaw = q.read(reply, evidence); flaw == nil {
			return answer, nil
		}
		asked++
		// A server that drops tools never showed the model the schema.
		if how == forcedTool && len(reply.Content.ToolUses()) == 0 {
			how = offeredTool
		}
	}
	return none, fmt.Errorf("%w in %d tries; the last was discarded because %w", ErrUnreadable, maxAsks, flaw)
}

func (q question[T]) request(model string, how answerMode, evidence string, flaw error) anthropic.Request {
	tool := q.schema.tool
	request := anthropic.Request{
		Model:     model,
		MaxTokens: maxAnswerTokens,
		System:    anthropic.Content{anthropic.Text(render(q.prompt, nil))},
		Messages: []anthropic.Message{anthropic.User(anthropic.Text(render("question.tmpl", map[string]any{
			"Evidence": evidence, "Tool": tool.Name, "Schema": string(tool.InputSchema),
			"Forced": how == forcedTool, "Offered": how == offeredTool, "Flaw": flaw,
		})))},
	}
	if how != plainJSON {
		request.Tools = []anthropic.Tool{tool}
	}
	if how == forcedTool {
		request.ToolChoice = anthropic.Force(tool.Name)
	}
	return request
}

func (q question[T]) read(reply anthropic.Response, evidence string) (T, error) {
	var answer, none T
	text, err := q.schema.read(reply)
	if err != nil {
		return none, err
	}
	if q.schema.copiedFrom(evidence, text) {
		return none, errors.New("it was copied from the evidence")
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return none, errors.New("its values could not be read")
	}
	if q.check != nil {
		if err := q.check(answer); err != nil {
			return none, err
		}
	}
	return answer, nil
}
