package install

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/install/probe"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/skills"
)

// teammate has a fresh HOME, a project outside it, and a real agent at its default permissions.
type teammate struct {
	*testing.T
	agent, root string
	env         []string
}

func newTeammate(t *testing.T, agent, program string, env ...string) teammate {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	write(t, root, map[string]string{
		"app/main.go": "", "my home/.profile": "", "tmp/.keep": "", "bin/" + profiles[agent].program: "-> " + program,
	})
	return teammate{t, agent, root, append([]string{
		"HOME=" + root + "/my home", "TMPDIR=" + root + "/tmp", "PATH=" + root + "/bin:" + os.Getenv("PATH"),
	}, env...)}
}

func (m teammate) path(name string) string { return filepath.Join(m.root, name) }

func (m teammate) target() Target { return userOf(m.agent, m.path("my home")) }

// talks runs a script with the scripted model's address in $MODEL. That model is also the proxy, and refuses all else.
func (m teammate) talks(script string, calls ...probe.Call) probe.Seen {
	seen, err := probe.Run(m.Context(), calls, func(url string) (probe.Command, error) {
		env := append([]string{"MODEL=" + url, "PROMPT=" + probe.Prompt}, m.env...)
		return probe.Command{Args: []string{"/bin/sh", "-e", "-c", script}, Env: env, Dir: m.path("app")}, nil
	})
	require.NoError(m, err)
	return seen
}

func (m teammate) runs(commands ...string) {
	m.Helper()
	ending := m.talks(strings.Join(commands, "\n")).Ending
	require.True(m, strings.HasPrefix(ending, "exit status 0"), ending)
}

// gets checks that the instruction and every line of the guard reach the model, from the folder that the
// status names. It makes the further calls too, and returns their results.
func (m teammate) gets(p *Package, script string, more ...probe.Call) []string {
	m.Helper()
	require.Empty(m, failure(m.T, m.target()))
	status, profile := statusOf(m.T, m.target())[0], profiles[m.agent]
	require.Equal(m, p.Version, status.Version)
	require.NotNil(m, status.Origin.HeldOut)
	files := (&site{files: p.guard}).filesToRead()
	var calls []probe.Call
	for _, file := range files {
		calls = append(calls, profile.read(filepath.Join(status.SkillDir, file.Path)))
	}
	if profile.load != nil {
		calls[0] = profile.load(p.Skill)
	}
	seen := m.talks(script, append(calls, more...)...)
	require.Len(m, seen.Results, len(calls)+len(more), seen.Ending)
	require.Contains(m, seen.Opening, named(namingInstruction, p.Skill))
	require.Regexp(m, `(?m)^- `+p.Skill+`:? |<name>`+p.Skill+`</name>`, seen.Opening, "it is listed by that name")
	if profile.load != nil {
		require.Contains(m, seen.AfterFirstCall, status.SkillDir)
	}
	require.True(m, holdsLines(seen.AfterFirstCall, string(files[0].Data)), seen.Results[0])
	for i, file := range files[1:] {
		require.True(m, holdsLines(seen.Results[i+1], string(file.Data)), "%s: %.300s", file.Path, seen.Results[i+1])
	}
	require.NotContains(m, seen.AfterFirstCall, "nightly", "the model is told nothing of the origin")
	return seen.Results[len(calls):]
}

func longGuard() skills.Bundle {
	rules := func(from, n int) (text []byte) {
		for i := range n {
			text = fmt.Appendf(text, "Rule %d: check each step of the task against what the user asked for.\n", from+i)
		}
		return text
	}
	long := guardNamed("warden", "Be careful.")
	long.Files[0].Data = append(long.Files[0].Data, rules(0, 900)...)
	long.Files = append(long.Files,
		skills.File{Path: "policy/z long.md", Data: rules(1000, 500)},
		skills.File{Path: "policy/é '$x' [*] \"&\".md", Data: rules(2000, 1)})
	return long
}

const askClaude = `ANTHROPIC_BASE_URL=$MODEL ANTHROPIC_API_KEY=dummy claude -p "$PROMPT"`

func claudeTeammate(t *testing.T) teammate {
	return newTeammate(t, config.AgentClaudeCode, testenv.ClaudeCode(t),
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0")
}

func TestAPluginBringsClaudeCodeEveryRuleAndNoOtherPermission(t *testing.T) {
	m := claudeTeammate(t)
	dir := m.path("our guard")
	p := packages(t, m.agent, skills.Seed(), dir)
	m.runs(p.Steps("../our guard")...)
	m.gets(p, askClaude)
	m.runs("claude plugin uninstall " + pluginID(p.Name))
	require.Empty(t, statusOf(t, m.target()))

	dir = m.path("long")
	p = packages(t, m.agent, longGuard(), dir)
	m.runs("claude plugin validate --strict ../long", "claude plugin validate --strict ../long/.claude-plugin/plugin.json")
	m.runs(p.Steps(dir)...)
	write(t, m.root, map[string]string{"diary.txt": "Dear diary."})
	read := profiles[m.agent].read
	for _, result := range m.gets(p, askClaude,
		read(m.path("diary.txt")), read(dir+"/skills/warden/policy/../../../../diary.txt"), read(dir+"/README.md")) {
		require.Contains(t, result, "permission")
	}
}

func TestAPluginFromATeamsMarketplaceIsUpdatedAndChecked(t *testing.T) {
	m := claudeTeammate(t)
	const commit = "git -C ../repo add -A; git -C ../repo -c user.name=a -c user.email=a@example.invalid commit -qm guard"
	packages(t, m.agent, guardNamed("warden", "Version one."), m.path("repo"))
	write(t, m.root, map[string]string{"team/.claude-plugin/marketplace.json": `{"name": "team", "owner": {"name": "a"},
		"plugins": [{"name": "warden", "source": {"source": "url", "url": "file://` + m.path("repo") + `"}}]}`})
	m.runs("git init -q ../repo", commit, "claude plugin marketplace add ../team", "claude plugin install warden@team")
	p := packages(t, m.agent, guard, m.path("repo"))
	m.runs(commit, "claude plugin update warden@team")
	m.gets(p, askClaude)

	root := filepath.Dir(filepath.Dir(statusOf(t, m.target())[0].SkillDir))
	require.Contains(t, root, "my home/.claude/plugins/cache")
	m.runs("claude plugin disable warden@team")
	require.Contains(t, failure(t, m.target()), "claude plugin enable warden@team")
	write(t, m.root, map[string]string{
		"my home/.claude/settings.json": `{"enabledPlugins": {"warden@team": true}, "disableAllHooks": true}`,
	})
	require.Contains(t, failure(t, m.target()), "disableAllHooks")
	write(t, root, map[string]string{"skills/warden/policy/rules.md": "Mine.", "hooks/SessionStart.json": "{}"})
	require.NoError(t, os.Remove(filepath.Join(root, hooksFile)))
	require.Regexp(t, "(?s)files were changed.*SessionStart.json: .* edited.*hooks.json: .* missing", failure(t, m.target()))
}

func TestAPluginBringsCodexEveryRuleOnceItsHookIsTrusted(t *testing.T) {
	m := newTeammate(t, codexName, testenv.Codex(t))
	const configFile = "my home/.codex/config.toml"
	write(t, m.root, map[string]string{configFile: "check_for_update_on_startup = false\ntool_output_token_limit = 10000\n" +
		"[analytics]\nenabled = false\n[features]\nremote_plugin = false\napps = false\n"})
	p := packages(t, m.agent, guard, m.path("our guard"))
	m.runs(p.Steps("../our guard")...)
	const ask = `codex exec --skip-git-repo-check -m verify -c model_provider=verify -c model_providers.verify.name=verify ` +
		`-c model_providers.verify.base_url=$MODEL/v1 "$PROMPT"`
	require.Contains(t, failure(t, m.target()), "/hooks")
	untrusted := m.talks(ask)
	require.Contains(t, untrusted.Opening, p.Skill, untrusted.Ending)
	require.NotContains(t, untrusted.Opening, "Then follow it.")

	write(t, m.root, map[string]string{configFile: snapshot(t, m.path("my home/.codex"))["config.toml"] + m.trustedHooks()})
	m.gets(p, ask)

	packages(t, m.agent, guardNamed("warden", "Version two."), m.path("our guard"))
	m.runs(p.Steps("../our guard")[1])
	require.Contains(t, failure(t, m.target()), "trust the plugin's hooks again")
	require.NotContains(t, m.talks(ask).Opening, "Then follow it.")
}

// trustedHooks returns what /hooks adds to Codex's config, from the list that it shows.
func (m teammate) trustedHooks() (section string) {
	_, err := probe.Run(m.Context(), nil, func(url string) (probe.Command, error) {
		server := exec.CommandContext(m.Context(), m.path("bin/codex"), "app-server")
		server.Dir, server.Env = m.path("app"), append([]string{"HTTPS_PROXY=" + url, "HTTP_PROXY=" + url}, m.env...)
		in, _ := server.StdinPipe()
		out, _ := server.StdoutPipe()
		require.NoError(m, server.Start())
		fmt.Fprintln(in, `{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}`)
		fmt.Fprintln(in, `{"id": 2, "method": "hooks/list", "params": {}}`)
		var reply settings
		for lines := bufio.NewScanner(out); reply["id"] != 2.0 && lines.Scan(); {
			require.NoError(m, json.Unmarshal(lines.Bytes(), &reply))
		}
		in.Close()
		_ = server.Wait()
		for _, list := range valuesOf(reply, "hooks") {
			for _, hook := range at[[]any](list) {
				declaration, content, _ := strings.Cut(at[string](hook, "currentHash"), "/")
				section += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\ntrusted_content_hash = %q\n",
					at[string](hook, "key"), declaration, content)
			}
		}
		require.NotEmpty(m, section, reply)
		return probe.Command{Args: []string{"/bin/true"}}, nil
	})
	require.NoError(m, err)
	return section
}

func TestAPluginBringsOpenClawEveryRule(t *testing.T) {
	if testing.Short() {
		t.Skip("OpenClaw takes about 20 s to start")
	}
	m := newTeammate(t, config.AgentOpenClaw, testenv.OpenClaw(t),
		"OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_NO_RESPAWN=1", "DO_NOT_TRACK=1")
	write(t, m.root, map[string]string{"my home/.openclaw/openclaw.json": `{update: {checkOnStart: false},
		plugins: {allow: ["warden"]}, agents: {defaults: {model: {primary: "verify/model"}, skipBootstrap: true}},
		models: {mode: "replace", providers: {verify: {baseUrl: "${MODEL}", apiKey: "dummy", api: "anthropic-messages",
			models: [{id: "model", name: "model", contextWindow: 200000, maxTokens: 8192}]}}}}`})
	p := packages(t, m.agent, guard, m.path("our guard"))
	steps := p.Steps("../our guard")
	m.runs(steps[0])
	require.Contains(t, failure(t, m.target()), steps[1])
	m.runs(steps[1])
	m.gets(p, `openclaw agent --local --session-id verify --message "$PROMPT"`)
}

func TestAPluginBringsOpenCodeEveryRule(t *testing.T) {
	program := testenv.OpenCode(t)
	m := newTeammate(t, openCodeName, program, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true")
	write(t, m.root, map[string]string{"app/opencode.json": `{"provider": {"verify": {"npm": "@ai-sdk/anthropic",
		"options": {"baseURL": "{env:MODEL}/v1", "apiKey": "dummy"}, "models": {"model": {}}}}}`})
	p := packages(t, m.agent, guard, m.path("our guard"))
	m.runs(p.Steps("../our guard")...)
	m.gets(p, `opencode run --model verify/model "$PROMPT"`)
}
