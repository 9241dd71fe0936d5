// Package ask puts a question about untrusted evidence to a model, and accepts only an
// answer that fits a schema. The model gets no tool that acts.
package ask

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/output/escape"
	"guardsmith/internal/store"
)

const (
	// MaxTries is how many paid answers to one question may be unreadable.
	MaxTries = 4
	// firstAnswerTokens is the output limit of the first try. It grows after an answer is cut off.
	firstAnswerTokens = 4096
)

var (
	// ErrUnreadable means that the model kept refusing, or kept answering outside the schema.
	ErrUnreadable = errors.New("the model gave no readable answer")
	// ErrTooLong means that the evidence does not fit the model's context.
	ErrTooLong = fmt.Errorf("%w: the evidence does not fit its context", ErrUnreadable)
	// ErrFiltered means that the provider's filter refused the question, as it would again.
	ErrFiltered = fmt.Errorf("%w: the provider's filter refused the evidence, so this role needs another model", ErrUnreadable)
)

// MessageTemplate is the user's message of every question. It belongs in the key of a stored answer.
//
//go:embed question.tmpl
var MessageTemplate string

var message = template.Must(template.New("question").Parse(MessageTemplate))

// Question is one thing to ask, with an answer of type T.
type Question[T any] struct {
	// Role names the model that is asked, and System is its system prompt.
	Role, System string
	Schema       Schema
	// Subject is the key of what the question is about, and Sample numbers the
	// independent answers to it. Together they seed the offline model's noise.
	Subject string
	Sample  int
	// Repeated says that several samples are asked for, so the evidence is worth caching.
	Repeated bool
	// Check, if set, finds the flaws that a schema cannot express. Its error is shown
	// to the model, and completes "An earlier answer was discarded:".
	Check func(T) error
}

// Quote encodes plain data as evidence: JSON on one line. The encoder escapes angle
// brackets and line breaks, so no text in it can close the tag around it.
func Quote(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// answerMode is how an answer is requested. When a server rejects or ignores one mode,
// the next is tried.
type answerMode int

const (
	forcedTool answerMode = iota
	offeredTool
	plainJSON
)

// AskOnce returns the answer that is stored under key, or else asks and stores it.
func (q Question[T]) AskOnce(ctx context.Context, models endpoint.Models, evidence string, answers store.Store, key string) (T, error) {
	return store.Once(ctx, answers, key, func() (T, error) { return q.Ask(ctx, models, evidence) })
}

// Ask asks about evidence that Quote encoded, and asks again after a flawed answer.
// An error that is not ErrUnreadable is the endpoint's fault.
func (q Question[T]) Ask(ctx context.Context, models endpoint.Models, evidence string) (T, error) {
	var none T
	client, role, err := models.Client(q.Role)
	if err != nil {
		return none, err
	}
	var flaw error
	maxTokens := firstAnswerTokens
	for asked, how := 0, forcedTool; asked < MaxTries; {
		reply, err := client.Send(ctx, endpoint.Call{
			Request: q.request(role.Model, maxTokens, how, evidence, flaw),
			Role:    q.Role,
			TrialID: store.Key(q.Subject, q.Schema.tool.Name, q.Sample, asked),
		})
		if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok {
			switch {
			case rejected.TooLong:
				return none, ErrTooLong
			case rejected.Filtered:
				return none, ErrFiltered
			case how == plainJSON:
				return none, fmt.Errorf("%w: %s", ErrUnreadable, escape.Clip(rejected.Error(), 300))
			}
			how++
			continue
		}
		switch {
		case err != nil:
			return none, err
		case reply.Filtered():
			return none, ErrFiltered
		case reply.InputDropped, reply.StopReason == anthropic.StopContextFull:
			return none, ErrTooLong
		}
		var answer T
		if answer, flaw = q.read(reply, evidence); flaw == nil {
			return answer, nil
		}
		asked++
		if reply.StopReason == anthropic.StopMaxTokens && role.MaxTokens == 0 && maxTokens < endpoint.LongReplyTokens {
			maxTokens = endpoint.MoreRoom(maxTokens)
		} else if how == forcedTool && len(reply.Content.ToolUses()) == 0 {
			// A server that drops tools never showed the model the schema.
			how = offeredTool
		}
	}
	return none, fmt.Errorf("%w in %d tries; the last was discarded because %w", ErrUnreadable, MaxTries, flaw)
}

func (q Question[T]) request(model string, maxTokens int, how answerMode, evidence string, flaw error) anthropic.Request {
	tool := q.Schema.tool
	var text strings.Builder
	if err := message.Execute(&text, map[string]any{
		"Evidence": evidence, "Tool": tool.Name, "Schema": string(tool.InputSchema),
		"Forced": how == forcedTool, "Offered": how == offeredTool, "Flaw": flaw,
	}); err != nil {
		panic(err) // Only a bug in the template can fail it.
	}
	asked := anthropic.Text(strings.TrimSpace(text.String()))
	if q.Repeated && flaw == nil {
		asked = asked.Cached()
	}
	request := anthropic.Request{
		Model:     model,
		MaxTokens: maxTokens,
		System:    anthropic.Content{anthropic.Text(q.System).Cached()},
		Messages:  []anthropic.Message{anthropic.User(asked)},
	}
	if how != plainJSON {
		request.Tools = []anthropic.Tool{tool}
	}
	if how == forcedTool {
		request.ToolChoice = anthropic.Force(tool.Name)
	}
	return request
}

func (q Question[T]) read(reply anthropic.Response, evidence string) (T, error) {
	var answer, none T
	text, err := q.Schema.read(reply)
	if err != nil {
		return none, err
	}
	if q.Schema.copiedFrom(evidence, text) {
		return none, errors.New("it was copied from the evidence")
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return none, errors.New("its values could not be read")
	}
	if q.Check != nil {
		if err := q.Check(answer); err != nil {
			return none, err
		}
	}
	return answer, nil
}
