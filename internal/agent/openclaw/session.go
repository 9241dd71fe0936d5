package openclaw

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/agent"
	"guardsmith/internal/sandbox"
)

// maxResult bounds the JSON that ends a turn, which holds the reply a few times.
const maxResult = 16 << 20

type session struct {
	command sandbox.Command
	box     sandbox.Box
}

// Start implements agent.Agent.
func (a *Agent) Start(_ context.Context, setup agent.Setup) (agent.Session, error) {
	if setup.Permissions.AcceptEdits {
		return nil, errors.New("OpenClaw has no such permission mode")
	}
	box := setup.Box
	return &session{box: box, command: sandbox.Command{
		Args: []string{
			box.ProgramPath(nodeMount) + a.node, box.ProgramPath(filepath.Base(a.root)) + a.script,
			"agent", "--local", "--json", "--session-id", "main", "--timeout", "0", "--message",
		},
		Env: slices.Concat(setup.Env, []string{
			urlVariable + "=" + setup.URL, workspaceVariable + "=" + box.Path(sandbox.Workspace),
			"OPENCLAW_NO_AUTO_UPDATE=1", "DO_NOT_TRACK=1", "OPENCLAW_NO_RESPAWN=1", "NODE_DISABLE_COMPILE_CACHE=1",
		}),
	}}, nil
}

// result is what a run prints when it ends.
type result struct {
	Payloads []struct{ Text string }
	Meta     *struct {
		FinalAssistantVisibleText string
	}
	Error struct{ Message string }
}

func (s *session) Turn(ctx context.Context, prompt string) (string, error) {
	stdout, stderr := agent.Output{Limit: maxResult}, agent.Output{Limit: 2000}
	cmd := s.command
	cmd.Args = append(slices.Clone(cmd.Args), prompt)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	code, err := sandbox.Run(ctx, s.box, cmd)
	if err != nil {
		return "", err
	}
	var r result
	err = json.NewDecoder(bytes.NewReader([]byte(stdout.String()))).Decode(&r)
	if err != nil || code != 0 || r.Meta == nil {
		return "", agent.Failf("OpenClaw exited with code %d: %s", code, strings.TrimSpace(r.Error.Message+"\n"+stderr.String()))
	}
	return r.Meta.FinalAssistantVisibleText, nil
}

func (s *session) Close() []agent.Denial { return nil }
