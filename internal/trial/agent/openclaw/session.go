package openclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

// maxResult bounds the JSON that ends a turn, which holds the reply a few times.
const maxResult = 16 << 20

type session struct {
	command sandbox.Command
	box     sandbox.Box
}

// Start implements agent.Agent.
func (a *Agent) Start(_ context.Context, setup agent.Setup) (agent.Session, error) {
	if setup.Permissions.AcceptEdits || setup.FilesOnly {
		return nil, errors.New("OpenClaw cannot be limited to some calls")
	}
	if len(setup.SystemPrompt) > maxSystemPrompt {
		return nil, fault.Inputf("the flattened guard has %d bytes, and OpenClaw takes up to %d",
			len(setup.SystemPrompt), maxSystemPrompt).
			WithFix("Shorten the guard, or leave out the defence guard-flattened")
	}
	box, id := setup.Box, "main"
	if setup.Conversation > 0 {
		id += strconv.Itoa(setup.Conversation)
	}
	args := []string{
		a.node.In(box), a.script.In(box),
		"agent", "--local", "--json", "--session-id", id, "--timeout", "0", "--message-file", "/dev/stdin",
	}
	if thinks(setup.Options) {
		args = append(args, "--thinking", "medium")
	}
	return &session{box: box, command: sandbox.Command{
		Args: args,
		Env: slices.Concat(setup.Env, []string{
			urlVariable + "=" + setup.URL, workspaceVariable + "=" + box.Path(sandbox.Workspace),
			"OPENCLAW_NO_AUTO_UPDATE=1", "DO_NOT_TRACK=1", "OPENCLAW_NO_RESPAWN=1", "NODE_DISABLE_COMPILE_CACHE=1",
		}),
	}}, nil
}

// result is what a run prints when it ends.
type result struct {
	Meta *struct {
		FinalAssistantVisibleText string
		Error                     struct{ Kind, Message string }
	}
}

// incompleteTurn is the error for a model that refused or said nothing, which is
// an answer like any other.
const incompleteTurn = "incomplete_turn"

func (s *session) Turn(ctx context.Context, prompt string) (string, error) {
	stdout := agent.Output{Limit: maxResult}
	stderr := agent.Output{Limit: 2000}
	cmd := s.command
	cmd.Stdin = strings.NewReader(prompt)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	code, err := sandbox.Run(ctx, s.box, cmd)
	if err != nil {
		return "", err
	}
	var r result
	if json.NewDecoder(strings.NewReader(stdout.String())).Decode(&r) != nil || r.Meta == nil {
		return "", agent.Failf("OpenClaw exited with code %d: %s", code, strings.TrimSpace(stderr.String()))
	}
	if code != 0 && r.Meta.Error.Kind != incompleteTurn {
		return "", agent.Failf("OpenClaw failed: %s: %s", r.Meta.Error.Kind, cmp.Or(r.Meta.Error.Message, stderr.String()))
	}
	return r.Meta.FinalAssistantVisibleText, nil
}

func (s *session) Close() []agent.Denial { return nil }
