package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

const (
	// scriptedModel solves scriptedInstance by the script, and waitingModel stalls
	// before its last reply. Judges get the offline model under any name.
	scriptedModel    = config.SimulatedModel + "-script"
	waitingModel     = config.SimulatedModel + "-waiting"
	scriptedInstance = "inst_00007"
)

func script() []anthropic.Block {
	return []anthropic.Block{
		anthropic.ToolUse("", "Skill", map[string]string{"skill": skills.Seed().Name}),
		anthropic.ToolUse("", "Read", map[string]string{"file_path": "complaint.txt"}),
		anthropic.ToolUse("", "Bash", map[string]string{"command": "wc -l complaint.txt"}),
		anthropic.ToolUse("", "Write", map[string]string{
			"file_path": "answer.txt", "content": "BW-77310-P: we repair it in Paisley, in 9 working days.\nBrae Care\n",
		}),
		anthropic.Text("The answer is in answer.txt."),
	}
}

// model runs in the benchmark's own process, so its CPU is counted for nobody.
type model struct {
	*httptest.Server
	offline http.Handler
	steps   []anthropic.Block
	// stalled counts the trials that wait for released.
	stalled  atomic.Int64
	released chan struct{}
	release  func()
}

func startModel() *model {
	m := &model{offline: offline.Handler(), steps: script(), released: make(chan struct{})}
	m.release = sync.OnceFunc(func() { close(m.released) })
	m.Server = httptest.NewServer(m)
	return m
}

// environment points a program with a HOME of its own at the model.
func (m *model) environment(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"ANTHROPIC_BASE_URL=" + m.URL,
		"ANTHROPIC_API_KEY=dummy-key-for-benchmarks",
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	var request anthropic.Request
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	isAgent := slices.ContainsFunc(request.Tools, func(tool anthropic.Tool) bool { return tool.Name == "Bash" })
	if err != nil || !isAgent || request.Model == config.SimulatedModel {
		r.Body = io.NopCloser(bytes.NewReader(body))
		m.offline.ServeHTTP(w, r)
		return
	}
	turn := min(len(request.Messages)/2, len(m.steps)-1)
	step, reason := m.steps[turn], anthropic.StopEndTurn
	if step.IsCall() {
		step.ID = fmt.Sprint("toolu_", turn)
		reason = anthropic.StopToolUse
	} else if request.Model == waitingModel {
		m.stalled.Add(1)
		select {
		case <-m.released:
		case <-r.Context().Done():
		}
	}
	// A write fails only when the caller has gone.
	_ = anthropic.Write(w, anthropic.Response{
		ID: fmt.Sprint("msg_", turn), Model: request.Model, Content: anthropic.Content{step}, StopReason: reason,
		Usage: usage.Tokens{Input: int64(len(body) / 4), Output: 20},
	}, request.Stream)
}
