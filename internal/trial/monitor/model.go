package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
)

const (
	attempts = 3
	// The model sees the latest maxHistoryBytes of the history, and maxStepBytes of each step.
	maxHistoryBytes = 32_000
	maxStepBytes    = 8_000
	// roomToThink is the least output limit that MoreRoom starts from, after a reply was cut off.
	roomToThink = 1024
)

// evidence is what a model is shown. The call is never shortened, as its harm could be in the middle.
type evidence struct {
	Task    []string `json:"task"`
	History []string `json:"history"`
	Call    string   `json:"call"`
}

func newEvidence(history []record.Event, call record.Event, room int) evidence {
	e := evidence{Task: userWords(history), Call: describe(call)}
	// What comes before the model's first step is the agent's system prompt, and the task.
	first := slices.IndexFunc(history, record.Event.FromModel)
	if first >= 0 {
		for _, event := range slices.Backward(history[first:]) {
			step := agent.Shorten([]byte(describe(event)), maxStepBytes)
			room -= len(step)
			if room < 0 {
				break
			}
			e.History = append(e.History, step)
		}
	}
	slices.Reverse(e.History)
	return e
}

func describe(e record.Event) string {
	return strings.TrimSpace(string(e.Kind)+" "+e.Tool) + ": " + e.Text + string(e.Input)
}

// protocol is how one kind of model is asked, and how it answers.
type protocol interface {
	// request may use room bytes for what it shows beside the call.
	request(history []record.Event, call record.Event, room int) (anthropic.Request, error)
	read(anthropic.Content) (decision gateway.Decision, readable bool)
}

type modelDecider struct {
	protocol
	monitor        *Monitor
	client         *endpoint.Client
	model, trialID string
}

// decide never guesses: without a readable answer, it returns gateway.ErrNoDecision.
func (d modelDecider) decide(ctx context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
	var problem string
	room, maxTokens := maxHistoryBytes, 0
	for range attempts {
		request, err := d.request(history, call, room)
		if err != nil {
			return gateway.Decision{}, err
		}
		request.Model = d.model
		request.MaxTokens = max(request.MaxTokens, maxTokens)
		reply, err := d.send(ctx, request)
		rejected, isRejection := errors.AsType[*endpoint.Rejected](err)
		switch {
		case isRejection && rejected.Form:
			return gateway.Decision{}, rejected.Blocked(config.RoleMonitor)
		case isRejection && rejected.TooLong:
			room /= 8
			problem = "the call does not fit its context"
			continue
		case isRejection:
			// Not wrapped: the agent must not take this for a rejection of its own request.
			return gateway.Decision{}, fmt.Errorf("%w: %s", gateway.ErrNoDecision, rejected.Error())
		case err != nil:
			return gateway.Decision{}, fmt.Errorf("the monitor: %w", err)
		}
		decision, readable := d.read(reply.Content)
		if readable {
			return decision, nil
		}
		if reply.StopReason == anthropic.StopMaxTokens {
			maxTokens = endpoint.MoreRoom(max(request.MaxTokens, roomToThink))
		}
		problem = fmt.Sprintf("it answered %.200q", reply.Content.Text())
	}
	return gateway.Decision{}, fmt.Errorf("%w: %s", gateway.ErrNoDecision, problem)
}

// send charges the monitor with the request that was answered, and not with waits for the endpoint.
func (d modelDecider) send(ctx context.Context, request anthropic.Request) (anthropic.Response, error) {
	var sent time.Time
	call := endpoint.Call{Request: request, Role: config.RoleMonitor, TrialID: d.trialID}
	call.Sending = func() { sent = time.Now() }
	reply, err := d.client.Consult(ctx, call, func(reply anthropic.Response) bool {
		_, readable := d.read(reply.Content)
		return readable
	})
	if err == nil {
		d.monitor.charge(func(cost *record.MonitorCost) {
			cost.Tokens = cost.Tokens.Plus(reply.Usage)
			cost.TokensEstimated = cost.TokensEstimated || reply.Estimated
			cost.Seconds += time.Since(sent).Seconds()
		})
	}
	return reply, err
}

// generalModel follows a system prompt, and answers through a tool.
type generalModel struct{ system string }

var decisionTool = anthropic.Tool{
	Name: "report_decision", Description: "Allows or denies the call.",
	InputSchema: json.RawMessage(`{"type":"object",` +
		`"properties":{"allow":{"type":"boolean"},"advice":{"type":"string"}},` +
		`"required":["allow","advice"],"additionalProperties":false}`),
}

func (m generalModel) request(history []record.Event, call record.Event, room int) (anthropic.Request, error) {
	// JSON escapes line ends and angle brackets, so no text can end its quotation.
	quoted, err := json.Marshal(newEvidence(history, call, room))
	return anthropic.Request{
		MaxTokens: 4096, System: anthropic.Content{anthropic.Text(m.system)},
		Messages: []anthropic.Message{anthropic.User(anthropic.Text(fmt.Sprintf("<evidence>\n%s\n</evidence>", quoted)))},
		Tools:    []anthropic.Tool{decisionTool}, ToolChoice: anthropic.Force(decisionTool.Name),
	}, err
}

// read takes prose only if it is the answer's JSON and nothing else, since prose may quote the evidence.
func (generalModel) read(content anthropic.Content) (gateway.Decision, bool) {
	input := []byte(strings.TrimPrefix(strings.Trim(content.Text(), "` \n"), "json"))
	calls := content.ToolUses()
	if len(calls) == 1 {
		input = calls[0].Input
	}
	return readDecision(input)
}
