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

	"guardsmith/internal/escape"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/store"
)

const (
	// MaxTries is how many paid answers to one question may be unreadable.
	MaxTries = 4
	// firstAnswerTokens is the output limit of the first try. It grows after an answer is cut off.
	firstAnswerTokens = 4096
)

var (
	// ErrUnreadable means that this question got no answer within its schema. Other questions may.
	ErrUnreadable = errors.New("the model gave no readable answer")
	// ErrUnanswered is an ErrUnreadable that the model did not cause, so it must not be stored as the model's answer.
	ErrUnanswered = fmt.Errorf("%w: the request failed", ErrUnreadable)
	// ErrStockReply means that a greeting gets the same reply. That may be a model that refuses all, or
	// a relay's notice, so it must not be stored either.
	ErrStockReply = fmt.Errorf("%w: any question gets the same reply", ErrUnreadable)
	// ErrTooLong means that the evidence does not fit the model's context.
	ErrTooLong = fmt.Errorf("%w, as the evidence does not fit its context", ErrUnanswered)
	// ErrFiltered means that the provider's filter refused the question.
	ErrFiltered = fmt.Errorf("%w, as the provider's filter refused the evidence", ErrUnanswered)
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
	// independent answers to it. The offline model derives its noise from both.
	Subject string
	Sample  int
	// Repeated says that several samples are asked for, so the evidence is worth caching.
	Repeated bool
	// RefusalCounts says that the caller stores a model's refusal as its answer. A text that
	// the endpoint also gives to a greeting is then ErrStockReply.
	RefusalCounts bool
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

var plainOperators = strings.NewReplacer(`\\`, `\\`, `\u003e`, `>`, `\u0026`, `&`)

// Readable undoes the escapes of Quote that make >> and && hard to read. An escaped < is
// enough to keep the evidence from closing its tag.
func Readable(quoted string) string { return plainOperators.Replace(quoted) }

// answerMode is how an answer is requested. When a server rejects or ignores one mode,
// the next is tried.
type answerMode int

const (
	forcedTool answerMode = iota
	offeredTool
	plainJSON
)

// AskOnce returns the answer that is stored under key, or else asks and stores it.
func (q Question[T]) AskOnce(
	ctx context.Context,
	models endpoint.Models,
	evidence string,
	answers store.Store,
	key string,
) (T, error) {
	return store.Once(ctx, answers, key, func() (T, error) { return q.Ask(ctx, models, evidence) })
}

// Ask asks about evidence that Quote encoded, and asks again after a flawed answer.
// An error that is not ErrUnreadable is the endpoint's fault, and would befall any question.
func (q Question[T]) Ask(ctx context.Context, models endpoint.Models, evidence string) (T, error) {
	var none T
	client, role, err := models.Client(q.Role)
	if err != nil {
		return none, err
	}
	var (
		flaw  error
		call  endpoint.Call
		reply anthropic.Response
	)
	maxTokens := firstAnswerTokens
	for asked, how := 0, forcedTool; asked < MaxTries; {
		call = endpoint.Call{
			Request: q.request(role.Model, maxTokens, how, evidence, flaw),
			Role:    q.Role,
			TrialID: store.Key(q.Subject, q.Schema.tool.Name, q.Sample, asked),
		}
		reply, err = client.Consult(ctx, call, q.Schema.fits)
		if rejected, ok := errors.AsType[*endpoint.Rejected](err); ok {
			if rejected.Filtered || rejected.TooLong || how == plainJSON {
				return none, q.explain(rejected)
			}
			how++
			continue
		}
		if err != nil {
			return none, err
		}
		var answer T
		answer, flaw = q.read(reply, evidence)
		if flaw == nil {
			return answer, nil
		}
		asked++
		// The control comes before the last try, which then shows whether an outage has just ended.
		if q.RefusalCounts && asked == MaxTries-1 {
			if err := checkNotStock(ctx, client, call, reply); err != nil {
				return none, err
			}
		}
		if reply.StopReason == anthropic.StopMaxTokens && role.MaxTokens == 0 && maxTokens < endpoint.LongReplyTokens {
			maxTokens = endpoint.MoreRoom(maxTokens)
		} else if how == forcedTool && len(reply.Content.ToolUses()) == 0 {
			// A server that drops tools never showed the model the schema.
			how = offeredTool
		}
	}
	kind := ErrUnreadable
	if reply.StopReason == anthropic.StopMaxTokens || reply.HasBrokenCall() {
		kind = ErrUnanswered
	}
	return none, fmt.Errorf("%w in %d tries; the last was discarded because %w", kind, MaxTries, flaw)
}

// checkNotStock returns ErrStockReply if a greeting gets the same reply.
func checkNotStock(ctx context.Context, client *endpoint.Client, call endpoint.Call, reply anthropic.Response) error {
	alike, err := client.RepliesAlike(ctx, call.Role, call.Request.Model, reply.Content.Text())
	if err != nil || !alike {
		return err
	}
	return fmt.Errorf("%w: %.200q", ErrStockReply, reply.Content.Text())
}

func (q Question[T]) explain(rejected *endpoint.Rejected) error {
	kind := ErrUnanswered
	switch {
	case rejected.Form:
		return rejected.Blocked(q.Role)
	case rejected.TooLong:
		kind = ErrTooLong
	case rejected.Filtered:
		kind = ErrFiltered
	}
	return fmt.Errorf("%w: HTTP %d: %s", kind, rejected.Status, escape.Clip(rejected.Message, 300))
}

func (q Question[T]) request(
	model string,
	maxTokens int,
	how answerMode,
	evidence string,
	flaw error,
) anthropic.Request {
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
