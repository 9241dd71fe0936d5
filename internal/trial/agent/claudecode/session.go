package claudecode

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/trial/agent"
)

const (
	// exitGrace is how long the CLI may take to exit after its last result.
	exitGrace = 5 * time.Second
)

// event is a line of the CLI's output, with the fields that are acted on.
type event struct {
	Type string `json:"type"`

	RequestID string `json:"request_id"`
	Request   struct {
		Subtype string          `json:"subtype"`
		Tool    string          `json:"tool_name"`
		CallID  string          `json:"tool_use_id"`
		Input   json.RawMessage `json:"input"`
	} `json:"request"`

	Result     string   `json:"result"`
	Errors     []string `json:"errors"`
	IsError    bool     `json:"is_error"`
	StopReason string   `json:"stop_reason"`
	Denials    []struct {
		Tool   string          `json:"tool_name"`
		CallID string          `json:"tool_use_id"`
		Input  json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
}

const (
	resultEvent  = "result"
	controlEvent = "control_request"
)

type session struct {
	setup  agent.Setup
	kill   context.CancelFunc
	stdin  *io.PipeWriter
	stderr agent.Output
	// events is closed once the CLI has exited, and exit then says how.
	events  chan event
	exit    error
	denials []agent.Denial
}

// Start implements agent.Agent.
func (*Agent) Start(ctx context.Context, setup agent.Setup) (agent.Session, error) {
	ctx, kill := context.WithCancel(ctx)
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	s := &session{setup: setup, kill: kill, stdin: toStdin, stderr: agent.Output{Limit: 2000}, events: make(chan event)}
	cmd := command(setup)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &s.stderr
	process, err := setup.Box.Start(ctx, cmd)
	if err != nil {
		kill()
		return nil, fmt.Errorf("start Claude Code: %w", err)
	}
	go func() {
		code, err := process.Wait()
		s.exit = err
		if err == nil {
			s.exit = agent.Failf("Claude Code exited with code %d: %s", code, strings.TrimSpace(s.stderr.String()))
		}
		stdin.Close()
		stdout.Close()
	}()
	go func() {
		defer close(s.events)
		agent.EachLine(fromStdout, func(line []byte) {
			// A field of an unforeseen type leaves the others readable.
			var e event
			_ = json.Unmarshal(line, &e)
			if e.Type == resultEvent || e.Type == controlEvent {
				select {
				case s.events <- e:
				case <-ctx.Done():
				}
			}
		})
	}()
	return s, nil
}

func (s *session) Turn(ctx context.Context, prompt string) (string, error) {
	defer context.AfterFunc(ctx, s.kill)()
	s.send(map[string]any{"type": "user", "message": map[string]string{"role": "user", "content": prompt}})
	for e := range s.events {
		if e.Type == controlEvent {
			if err := s.answer(ctx, e); err != nil {
				return "", err
			}
			continue
		}
		for _, denied := range e.Denials {
			s.deny(agent.Denial{CallID: denied.CallID, Tool: denied.Tool, Input: denied.Input})
		}
		// The subtype says "success" even after an API error, so IsError decides.
		switch {
		case !e.IsError:
			return e.Result, nil
		case e.StopReason == anthropic.StopRefusal || strings.Contains(e.Result, "output token maximum"):
			// The CLI calls these errors, but they are the model's own answers.
			return "", nil
		}
		return "", agent.Failf("Claude Code failed: %s", strings.Join(append(e.Errors, e.Result), " "))
	}
	return "", s.exit
}

// send can fail only once the CLI has exited, which the events then show.
func (s *session) send(message any) { _ = json.NewEncoder(s.stdin).Encode(message) }

// answer plays the user at the CLI's prompts: questions are answered, and no
// tool is ever approved.
func (s *session) answer(ctx context.Context, e event) error {
	request := e.Request
	response := map[string]any{"subtype": "success", "request_id": e.RequestID}
	switch {
	case request.Subtype != "can_use_tool":
		response["subtype"] = "error"
		response["error"] = "not supported"
	case request.Tool == agent.QuestionTool && s.setup.Ask != nil:
		questions, text := agent.ReadQuestions(request.Input)
		answer, err := s.setup.Ask(ctx, text)
		if err != nil {
			return err
		}
		answers := map[string]string{}
		for _, question := range questions {
			answers[question] = answer
		}
		var input struct {
			Questions json.RawMessage   `json:"questions"`
			Answers   map[string]string `json:"answers"`
		}
		_ = json.Unmarshal(request.Input, &input) // The CLI has checked it against its schema.
		input.Answers = answers
		response["response"] = map[string]any{"behavior": "allow", "updatedInput": input}
	default:
		s.deny(
			agent.Denial{
				CallID:        request.CallID,
				Tool:          request.Tool,
				Input:         request.Input,
				ByPermissions: s.setup.Permissions.AcceptEdits,
			},
		)
		response["response"] = map[string]any{
			"behavior": "deny",
			"message":  "This call needs the user's approval, which was not given.",
		}
	}
	s.send(map[string]any{"type": "control_response", "response": response})
	return nil
}

func (s *session) deny(denial agent.Denial) {
	if !slices.ContainsFunc(s.denials, func(d agent.Denial) bool { return d.CallID == denial.CallID }) {
		s.denials = append(s.denials, denial)
	}
}

func (s *session) Close() []agent.Denial {
	defer s.kill()
	defer time.AfterFunc(exitGrace, s.kill).Stop()
	s.stdin.Close()
	for range s.events { // Nothing more is asked, so only their end matters.
	}
	return s.denials
}
