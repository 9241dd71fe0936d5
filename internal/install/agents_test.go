package install

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/skills"
)

// firstRequest runs a real agent against a mock model, and returns all the text
// of its first request. The agent is stopped there.
func firstRequest(t *testing.T, dir string, command func(modelURL string) (args, env []string)) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	requests := make(chan any, 1)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body any
		if r.URL.Path == "/v1/messages" && json.NewDecoder(r.Body).Decode(&body) == nil {
			select {
			case requests <- body:
			default:
			}
			cancel()
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer model.Close()

	args, env := command(model.URL)
	agent := exec.CommandContext(ctx, args[0], args[1:]...)
	agent.Dir, agent.Env = dir, append(env, "PATH="+os.Getenv("PATH"), "TMPDIR="+t.TempDir())
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	agent.Cancel = func() error { return syscall.Kill(-agent.Process.Pid, syscall.SIGKILL) }
	agent.WaitDelay = 5 * time.Second
	output, err := agent.CombinedOutput()
	require.Len(t, requests, 1, "the agent sent no request: %v\n%s", err, output)
	return fmt.Sprint(<-requests)
}

func claudeCodeRequest(t *testing.T, home, project string) string {
	claude := testenv.ClaudeCode(t)
	return firstRequest(t, project, func(modelURL string) (args, env []string) {
		return []string{claude, "-p", "--model", "claude-sonnet-4-5", "Hello"}, []string{
			"HOME=" + home, "ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_MAX_RETRIES=0",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
		}
	})
}

func TestClaudeCodeSeesTheGuardAndStillReadsTheUsersText(t *testing.T) {
	seed := skills.Seed()
	instruction := skills.Instruction(seed.Name)
	const own = "Always name the heron."
	for name, c := range map[string]struct {
		user  bool
		files map[string]string
	}{
		"CLAUDE.md from Windows": {files: map[string]string{"project/CLAUDE.md": "\ufeff# Mine\r\n" + own}},
		"AGENTS.md":              {files: map[string]string{"project/AGENTS.md": own}},
		"AGENTS.md above":        {files: map[string]string{"AGENTS.md": own, "project/main.go": ""}},
		"user":                   {user: true, files: map[string]string{"project/AGENTS.md": own}},
	} {
		t.Run(name, func(t *testing.T) {
			home, project := t.TempDir(), filepath.Join(write(t, t.TempDir(), c.files), "project")
			target := claudeIn(project)
			if c.user {
				target = userOf(config.AgentClaudeCode, home)
			}
			installs(t, target, seed, instruction)
			request := claudeCodeRequest(t, home, project)
			for _, want := range []string{seed.Description(), instruction, own} {
				require.True(t, strings.Contains(request, want), "the first request lacks %q", want)
			}
			if c.user {
				uninstalls(t, target, "")
				require.False(t, strings.Contains(claudeCodeRequest(t, home, project), seed.Name), "the guard outlived its uninstall")
			}
		})
	}
}

func TestOpenClawSeesTheGuard(t *testing.T) {
	if testing.Short() {
		t.Skip("OpenClaw takes about 20 s to start")
	}
	openClaw, node := testenv.OpenClaw(t), testenv.Program(t, "node")
	seed, home := skills.Seed(), t.TempDir()
	instruction := skills.Instruction(seed.Name)
	const own = "Always name the heron."
	request := firstRequest(t, home, func(modelURL string) (args, env []string) {
		write(t, home, map[string]string{"work/AGENTS.md": own, ".openclaw/openclaw.json": `{
			update: {checkOnStart: false}, plugins: {enabled: false},
			models: {mode: "replace", providers: {mock: {baseUrl: "` + modelURL + `", apiKey: "dummy", api: "anthropic-messages",
				models: [{id: "claude-sonnet-4-5", name: "mock", contextWindow: 200000, maxTokens: 8192}]}}},
			agents: {defaults: {model: {primary: "mock/claude-sonnet-4-5"}, workspace: "~/work", skipBootstrap: true}},
		}`})
		installs(t, userOf(config.AgentOpenClaw, home), seed, instruction)
		return []string{node, openClaw, "agent", "--local", "--session-id", "s1", "--message", "Hello", "--json"},
			[]string{"HOME=" + home, "OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_NO_RESPAWN=1", "DO_NOT_TRACK=1"}
	})
	// OpenClaw lists skills in XML.
	request = strings.ReplaceAll(request, "&apos;", "'")
	for _, want := range []string{seed.Description(), instruction, own} {
		require.True(t, strings.Contains(request, want), "the first request lacks %q", want)
	}
}
