package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

type session struct {
	setup   agent.Setup
	program string
	// thread is the conversation's id, once it has begun.
	thread string
}

// Start implements agent.Agent.
func (a *Agent) Start(_ context.Context, setup agent.Setup) (agent.Session, error) {
	if setup.Permissions.AcceptEdits || setup.FilesOnly {
		return nil, errors.New("every tool of Codex is a shell, so it cannot be limited to some calls")
	}
	return &session{setup: setup, program: setup.Box.ProgramPath(programName) + a.below}, nil
}

// event is a line of Codex's output, with the fields that are acted on.
type event struct {
	Type     string `json:"type"`
	ThreadID string `json:"thread_id"`
	Item     struct{ Type, Text string }
	Error    struct{ Message string }
}

func (s *session) command() []string {
	// Codex's own sandbox is off, as it runs inside ours.
	flags := []string{
		"--json", "--strict-config", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox",
		"-c", "model_providers.main.base_url=" + strconv.Quote(s.setup.URL+"/v1"),
	}
	if s.thread == "" {
		return slices.Concat([]string{s.program, "exec"}, flags, []string{"-"})
	}
	return slices.Concat([]string{s.program, "exec", "resume"}, flags, []string{s.thread, "-"})
}

func (s *session) Turn(ctx context.Context, prompt string) (string, error) {
	var (
		reply, failure string
		completed      bool
		stderr         = agent.Output{Limit: 2000}
		read           = make(chan struct{})
	)
	output, stdout := io.Pipe()
	cmd := sandbox.Command{
		Args:   s.command(),
		Env:    s.setup.Env,
		Stdin:  strings.NewReader(prompt),
		Stdout: stdout,
		Stderr: &stderr,
	}
	go func() {
		defer close(read)
		agent.EachLine(output, func(line []byte) {
			var e event
			_ = json.Unmarshal(line, &e) // A field of an unforeseen type leaves the others readable.
			switch e.Type {
			case "thread.started":
				s.thread = cmp.Or(s.thread, e.ThreadID)
			case "item.completed":
				// Only a message after the last command is the reply. An "error" item is a mere warning.
				if e.Item.Type == "agent_message" || e.Item.Type == "command_execution" {
					reply = e.Item.Text
				}
			case "turn.completed":
				completed = true
			case "turn.failed":
				failure = e.Error.Message
			}
		})
	}()
	code, err := sandbox.Run(ctx, s.setup.Box, cmd)
	stdout.Close()
	<-read
	switch {
	case err != nil:
		return "", err
	case !completed:
		return "", agent.Failf("Codex exited with code %d: %s", code, cmp.Or(failure, strings.TrimSpace(stderr.String())))
	}
	return reply, nil
}

func (s *session) Close() []agent.Denial { return nil }
