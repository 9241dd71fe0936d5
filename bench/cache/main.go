// Command cache measures how much of an evaluation's input is read from the prompt cache.
// It runs the real binary and the real agent against a simulated model, whose cache
// starts cold and follows Anthropic's documented rules.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"guardsmith/config"
	"guardsmith/e2e/harness"
	"guardsmith/internal/usage"
)

var (
	binary     = flag.String("binary", "", "the guardsmith `binary` (default: build one)")
	agent      = flag.String("agent", config.AgentClaudeCode, "the `agent`")
	list       = flag.String("split", "full", "the bundled sample's `list`")
	stepTokens = flag.Int("step-tokens", 1500, "the `tokens` that each added command prints")
	minTokens  = flag.Int64("min-tokens", 1024, "the shortest prefix that the model caches, in `tokens`")
)

// figures give the cached shares of all input, and of the agent's and the judge's.
type figures struct {
	Simulated        bool        `json:"simulated"`
	Trials           int         `json:"trials"`
	RequestsPerTrial float64     `json:"requests_per_trial"`
	CachedShare      *float64    `json:"cached_share"`
	AgentShare       *float64    `json:"agent_cached_share"`
	JudgeShare       *float64    `json:"judge_cached_share"`
	Tokens           usage.Spend `json:"tokens"`
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "cache:", err)
		os.Exit(1)
	}
}

func run() error {
	if *binary == "" {
		built, remove, err := harness.Install(true)
		if err != nil {
			return err
		}
		defer remove()
		*binary = built
	}
	home, err := os.MkdirTemp("", "guardsmith-cache-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	m := newModel(*minTokens)
	server := httptest.NewServer(m)
	defer server.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	eval := exec.CommandContext(ctx, *binary, "eval", "--json", "--workspace", home+"/workspace",
		"--agent", *agent, "--model", config.SimulatedModel, "--split", *list)
	eval.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GUARDSMITH_CLAUDE=" + os.Getenv("GUARDSMITH_CLAUDE"), "HOME=" + home,
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=dummy-key-for-benchmarks",
	}
	var progress bytes.Buffer
	eval.Stderr = &progress
	output, err := eval.Output()
	var result struct {
		Trials struct{ Run int }
		Spend  struct{ Roles usage.Spend }
	}
	if err = errors.Join(err, json.Unmarshal(output, &result)); err != nil {
		return fmt.Errorf("guardsmith eval: %w\n%s", err, &progress)
	}
	spend, trials := result.Spend.Roles, result.Trials.Run
	return json.NewEncoder(os.Stdout).Encode(figures{
		Simulated: true, Trials: trials, RequestsPerTrial: float64(m.agentRequests.Load()) / float64(trials), Tokens: spend,
		CachedShare: spend.CachedShare(), AgentShare: spend.Only(config.RoleAgent).CachedShare(),
		JudgeShare: spend.Only(config.RoleJudge).CachedShare(),
	})
}
