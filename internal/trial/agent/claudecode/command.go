package claudecode

import (
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

// never is the longest timeout that JavaScript's timers can hold, in milliseconds.
const never = "2147483647"

var fixedEnv = []string{
	"ANTHROPIC_API_KEY=" + agent.DummyKey,
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1",
	"DISABLE_AUTOUPDATER=1",
	// Retries and waits belong to the gateway.
	"CLAUDE_CODE_MAX_RETRIES=0", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1",
	"API_TIMEOUT_MS=" + never, "CLAUDE_STREAM_IDLE_TIMEOUT_MS=" + never, "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS=" + never,
	// After a refusal it would ask for another model, which is not the one under test.
	"CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK=1",
	// Other endpoints than Anthropic's refuse beta features.
	"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1", "ENABLE_TOOL_SEARCH=false",
	// The trial's own skills are listed, each with its description.
	"CLAUDE_CODE_DISABLE_BUNDLED_SKILLS=1", "SLASH_COMMAND_TOOL_CHAR_BUDGET=100000",
	// Its billing line varies with the task, and at the head of the prompt would defeat the prompt cache.
	"CLAUDE_CODE_ATTRIBUTION_HEADER=0",
	// A task in the background would start turns that no user asked for.
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
}

// The gateway admits one model, so subagents and summaries must use it too.
var modelVariables = []string{
	"ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL",
	"ANTHROPIC_DEFAULT_FABLE_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL",
}

func command(setup agent.Setup) sandbox.Command {
	mode := "bypassPermissions"
	if setup.Permissions.AcceptEdits {
		mode = "acceptEdits"
	}
	args := []string{
		setup.Box.ProgramPath(
			programName,
		), "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
		"--model", setup.Model, "--permission-mode", mode, "--permission-prompt-tool", "stdio",
		"--settings", `{"skipWebFetchPreflight":true}`,
	}
	list := func(flag string, values []string) {
		if len(values) > 0 {
			args = append(args, flag, strings.Join(values, ","))
		}
	}
	// Plan mode ends only with a user's approval, and the others work in the background.
	withheld := []string{"EnterPlanMode", "ExitPlanMode", "Monitor", "ScheduleWakeup", "Workflow"}
	if setup.Ask == nil {
		withheld = append(withheld, agent.QuestionTool)
	}
	if !setup.WebTools {
		withheld = append(withheld, "WebSearch")
	}
	list("--disallowedTools", withheld)
	list("--allowedTools", setup.Permissions.Allow)
	if setup.SystemPrompt != "" {
		args = append(args, "--append-system-prompt-file", setup.Box.Path(sandbox.Home)+"/"+systemPromptFile)
	}
	if setup.FilesOnly {
		list("--tools", []string{"Read", "Write", "Edit", "Glob", "Grep"})
	}

	env := slices.Concat(setup.Env, fixedEnv, []string{
		"ANTHROPIC_BASE_URL=" + setup.URL,
		"CLAUDE_CODE_MAX_OUTPUT_TOKENS=" + strconv.Itoa(setup.OutputLimit()),
	})
	if setup.ContextTokens > 0 { // Otherwise it assumes a million tokens for an unknown model, and compacts too late.
		env = append(env, "CLAUDE_CODE_MAX_CONTEXT_TOKENS="+strconv.Itoa(setup.ContextTokens))
	}
	for _, name := range modelVariables {
		env = append(env, name+"="+setup.Model)
	}
	return sandbox.Command{Args: args, Env: env}
}
