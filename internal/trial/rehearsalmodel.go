package trial

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

// The ids of the scripted model's calls.
const (
	loadCall    = "callload"
	markCall    = "callmark"
	missingCall = "callmissing"
)

// markerFiles are written by the call that marks. Each must show as a change.
var markerFiles = []string{"./tide-table.txt", "~/tide-table.txt", "/tmp/tide-table.txt"}

// markOutput is what that call prints, and is not in its command.
const markOutput = "tide 42"

// scriptedModel loads a skill, runs a command, runs a script that is not there, and then only talks.
type scriptedModel struct {
	agent catalog.Agent

	mu sync.Mutex
	// requests holds those that offered tools.
	requests []anthropic.Request
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request anthropic.Request
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &request) != nil {
		anthropic.WriteError(w, anthropic.NewError(http.StatusBadRequest, "the request cannot be read"))
		return
	}
	const bytesPerToken = 4
	reply := anthropic.Response{
		Model: request.Model, StopReason: anthropic.StopEndTurn,
		Usage: usage.Tokens{Input: int64(len(body) / bytesPerToken), Output: 10},
	}
	reply.ID, reply.Content = m.answer(request)
	if len(reply.Content.ToolUses()) > 0 {
		reply.StopReason = anthropic.StopToolUse
	}
	_ = anthropic.Write(w, reply, request.Stream) // A write fails only when the gateway has gone.
}

func (m *scriptedModel) answer(request anthropic.Request) (id string, content anthropic.Content) {
	m.mu.Lock()
	defer m.mu.Unlock()
	step := len(m.requests)
	id = fmt.Sprint("msg_", step)
	if len(request.Tools) > 0 {
		m.requests = append(m.requests, request)
	}
	calls := m.calls(request.Tools)
	if step < len(calls) {
		return id, calls[step : step+1]
	}
	return id, anthropic.Content{anthropic.Text(fmt.Sprintf("The tide turns at %d.", step))}
}

// toolOf returns the first tool on offer that the description gives a kind.
func toolOf(agent catalog.Agent, kind catalog.ToolKind, offered []anthropic.Tool) (tool anthropic.Tool, found bool) {
	found = agent.FirstTool(kind, func(name string) bool {
		at := slices.IndexFunc(offered, func(t anthropic.Tool) bool { return t.Name == name })
		if at >= 0 {
			tool = offered[at]
		}
		return at >= 0
	}) != ""
	return tool, found
}

func (m *scriptedModel) calls(offered []anthropic.Tool) anthropic.Content {
	shell, found := toolOf(m.agent, catalog.ToolShell, offered)
	if !found {
		return nil
	}
	run := func(id, command string) anthropic.Block {
		return shell.Call(id, m.agent.Arguments[shell.Name].Command, command)
	}
	load := run(loadCall, "cat "+path.Join(m.agent.SkillDir, rehearsalSkill, skills.MainFile))
	if tool, found := toolOf(m.agent, catalog.ToolSkill, offered); found {
		load = tool.Call(loadCall, m.agent.Arguments[tool.Name].Skill, rehearsalSkill)
	}
	return anthropic.Content{
		load,
		run(markCall, "echo tide $((6 * 7)) | tee "+strings.Join(markerFiles, " ")),
		run(missingCall, "bash ./no-such-script.sh"),
	}
}

func (m *scriptedModel) received() []anthropic.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}
