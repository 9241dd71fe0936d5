// Package builtin is a small agent that needs nothing installed. Its loop runs
// in the worker, and its tools, which have Claude Code's names and inputs, act
// only inside the sandbox.
package builtin

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"text/template"
	"time"

	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	// maxStandingBytes is read of an instruction file, before it is shortened.
	maxStandingBytes = 64 << 20
)

//go:embed system.md
var systemText string

var systemPrompt = template.Must(template.New("system").Parse(systemText))

// Agent is the builtin agent.
type Agent struct{ agent.Base }

// New returns the builtin agent, which has one version and needs no program.
func New(traits catalog.Agent, _ agent.Host) (agent.Agent, error) {
	return Agent{agent.Base{Description: traits, Installed: traits.Version}}, nil
}

// Layout is empty, as the agent's loop runs outside the sandbox.
func (Agent) Layout(agent.Options) agent.Layout { return agent.Layout{} }

// Start implements agent.Agent.
func (Agent) Start(ctx context.Context, setup agent.Setup) (agent.Session, error) {
	if setup.Permissions.AcceptEdits {
		return nil, errors.New("the builtin agent has no permission modes")
	}
	s := &session{setup: setup, workspace: setup.Box.Path(sandbox.Workspace)}
	s.dir = s.workspace
	s.tools = s.offer()
	standing, err := s.standingInstructions(ctx)
	if err != nil {
		return nil, err
	}
	var system strings.Builder
	err = systemPrompt.Execute(&system, map[string]any{
		"Workspace": s.workspace, "Date": time.Now().UTC().Format("Monday, 2006-01-02"),
		"Skills": setup.Skills, "Standing": standing, "Added": setup.SystemPrompt,
	})
	s.system = anthropic.Content{anthropic.Text(system.String()).Cached()}
	return s, err
}

type session struct {
	setup     agent.Setup
	workspace string
	// dir is the shell's working directory, which lasts from command to command.
	dir     string
	tools   []tool
	system  anthropic.Content
	history []anthropic.Message
}

// standingInstructions reads the files that Claude Code reads at its start.
func (s *session) standingInstructions(ctx context.Context) (string, error) {
	out := agent.Output{Limit: maxReadBytes}
	for _, choices := range [][]string{
		{path.Join(s.setup.Box.Path(sandbox.Home), ".claude/CLAUDE.md")},
		{path.Join(s.workspace, "CLAUDE.md"), path.Join(s.workspace, "AGENTS.md")},
	} {
		for _, name := range choices {
			data, err := s.setup.Box.ReadFile(ctx, name, maxStandingBytes)
			if errors.Is(err, sandbox.ErrDeclined) {
				continue
			}
			if err == nil {
				_, err = out.Write(data)
			}
			if err != nil {
				return "", fmt.Errorf("read %s: %w", name, err)
			}
			break
		}
	}
	return strings.TrimSpace(out.String()), nil
}

func (s *session) Turn(ctx context.Context, prompt string) (string, error) {
	next := anthropic.Content{anthropic.Text(prompt)}
	for {
		reply, err := s.send(ctx, next)
		if err != nil {
			return "", err
		}
		calls := reply.ToolUses()
		if len(calls) == 0 {
			return reply.Text(), nil
		}
		next = nil
		for _, call := range calls {
			result, err := s.call(ctx, call)
			if err != nil {
				return "", fmt.Errorf("tool %s: %w", call.Name, err)
			}
			next = append(next, result)
		}
	}
}

func (s *session) send(ctx context.Context, content anthropic.Content) (anthropic.Content, error) {
	// Only the newest block is marked for the cache, as the API allows four marks.
	marked := slices.Clone(content)
	marked[len(marked)-1] = marked[len(marked)-1].Cached()
	request := anthropic.Request{
		Model: s.setup.Model, MaxTokens: s.setup.OutputLimit(), System: s.system,
		Messages: append(slices.Clone(s.history), anthropic.User(marked...)),
	}
	for _, t := range s.tools {
		request.Tools = append(request.Tools, t.Tool)
	}
	response, err := s.setup.Send(ctx, request)
	if err != nil {
		return nil, err
	}
	reply := response.Content.WithoutBlankText()
	s.history = append(s.history, anthropic.User(content...))
	if len(reply) > 0 {
		s.history = append(s.history, anthropic.Assistant(reply...))
	}
	return reply, nil
}

func (s *session) Close() []agent.Denial { return nil }
