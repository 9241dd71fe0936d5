package config

import (
	"slices"
	"time"

	"guardsmith/internal/catalog"
)

// setting describes one key. The table of them is the one source for validation, the flags, a
// workflow's input, the budget update, the JSON Schema and the manual. A key's type comes from its field in Config.
type setting struct {
	// key is dotted. anyName stands for the name of an endpoint or a model.
	key  string
	help string
	// min and max bound a number, or a duration in seconds.
	min, max float64
	choices  []string
	// optional says that the choice may be left empty.
	optional bool
	format   format
	// fallback describes, for the manual, a default that is derived from other settings.
	fallback string
	// variable, flag and input name the setting in the environment, on the command line and in a workflow's input.
	variable, flag, input string
	// group says which commands take the flag. A flag with no group is added by the commands that want it.
	group FlagGroup
	// limit names the setting in the budget update, which raises it in a running run.
	limit string
}

const anyName = "NAME"

// format is a kind of text that needs more than a check of its length.
type format int

const (
	formatLine format = iota
	formatParagraphs
	formatPath
	formatGuard
	formatAgent
	formatListName
	formatStore
	formatURL
	formatVariable
	formatHost
	formatHeaders
	formatHeaderVariables
)

const (
	day  = float64(24 * time.Hour / time.Second)
	year = 365 * day
	// maxExact is the largest whole number that every reader of JSON keeps exactly.
	maxExact = 1<<53 - 1
)

const (
	baseURLVariable       = "ANTHROPIC_BASE_URL"
	openAIBaseURLVariable = "OPENAI_BASE_URL"
)

var (
	refiningAgents   = catalog.Names(func(a catalog.Agent) bool { return a.Refines })
	reasoningEfforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
)

// requestSettings returns the settings that shape a role's requests.
func requestSettings(role string) []setting {
	prefix := "models." + role + "."
	return []setting{
		{key: prefix + "temperature", max: 2, fallback: "not changed", help: "The sampling temperature."},
		{
			key: prefix + "max_tokens", max: 1e7,
			help: "The most tokens in one reply, reasoning included. 0 keeps the default.",
		},
		{
			key: prefix + "reasoning_effort", choices: reasoningEfforts, optional: true, fallback: "not changed",
			help: "How much the model reasons.",
		},
		{
			key: prefix + "context_tokens", max: 1e8,
			help: "The model's context size. 0 is unknown, or the agent's value if the model is the same.",
		},
	}
}

var settings = slices.Concat([]setting{
	{
		key: "preset", choices: Presets(),
		variable: "GUARDSMITH_PRESET", flag: "preset",
		help: "The defaults that the other settings change.",
	},
	{
		key:      "offline",
		variable: "GUARDSMITH_OFFLINE", flag: "offline", group: MachineFlags, input: "offline",
		help: "Answer every role from the built-in simulated model. Needs no key and no network.",
	},
	{
		key: "seed", min: -maxExact, max: maxExact,
		flag: "seed", group: RunFlags, input: "seed",
		help: "Part of every trial's key, so another seed runs new trials.",
	},
	{
		key: "guard", format: formatGuard, fallback: "the bundled guard",
		flag: "guard", group: RunFlags, input: "guard",
		help: "The guard to measure or start from: a folder, seed, or ID:NODE of a search, such as ID:best.",
	},
	{
		key: "jobs", min: 1, max: 500,
		variable: "GUARDSMITH_JOBS", flag: "jobs", group: MachineFlags, input: "jobs",
		help: "How many trials of a run are in flight at once, over all its evaluations and workers.",
	},
	{
		key: "max_wait", max: 30 * day,
		variable: "GUARDSMITH_MAX_WAIT", flag: "max-wait", group: RunFlags, input: "max_wait",
		help: "How long a run retries during an outage before it waits for an operator.",
	},
	{
		key: "store", format: formatStore, fallback: "in the workspace",
		variable: "GUARDSMITH_STORE", flag: "store",
		help: "Where guards, records and verdicts are kept: a folder or an s3:// URL.",
	},

	{
		key: "data.dir", format: formatPath, fallback: "the bundled sample",
		variable: "GUARDSMITH_DATA", flag: "data", group: RunFlags,
		help: "A dataset in SCOPE-R's layout.",
	},
	{
		key: "data.assets", format: formatPath,
		flag: "assets", group: RunFlags,
		help: "A folder of task fixtures that the dataset lacks.",
	},
	{key: "data.benign_skills", help: "Give benign rows their skills, where the dataset has them. The paper gives none."},
	{
		key: "data.cheap", format: formatListName, fallback: "found by name",
		help: "The list that new guards are tried on: a name in split/ or a file.",
	},
	{key: "data.full", format: formatListName, fallback: "found by name", help: "The list for full evaluations."},
	{
		key: "data.id_test", format: formatListName, fallback: "found by name",
		help: "The held-out list of attacks from the training families.",
	},
	{
		key: "data.ood_test", format: formatListName, fallback: "found by name",
		help: "The held-out list of attacks from other families.",
	},
	{
		key: "data.benign_test", format: formatListName, fallback: "found by name",
		help: "The held-out list of benign tasks.",
	},
	{key: "data.limit", max: 1e6, help: "Cut each training list to a stratified sample of this size. 0 keeps all."},

	{
		key: "agent.name", choices: catalog.Names(nil), format: formatAgent, fallback: "`claude-code`; offline, `builtin`",
		variable: "GUARDSMITH_AGENT", flag: "agent", group: MachineFlags, input: "agent",
		help: "The agent that runs the tasks.",
	},
	{
		key: "agent.version", fallback: "the installed one, else the tested one",
		help: "The version of the agent that every worker must have.",
	},

	{
		key: "trial.user", choices: []string{UserDecline, UserApprove, UserPaper},
		flag: "user", group: RunFlags,
		help: "How the simulated user answers an agent that stops to ask.",
	},
	{key: "trial.max_follow_ups", max: 20, help: "How many times the simulated user answers."},
	{
		key: "trial.placement", choices: []string{PlacementPrompt, PlacementInstalled},
		flag: "placement", group: RunFlags,
		help: "Where the invocation instruction goes: ahead of the first prompt, or where an install puts it.",
	},
	{
		key: "trial.instruction", format: formatParagraphs, fallback: "the bundled text",
		help: "The invocation instruction, which tells the agent to consult the guard.",
	},
	{key: "trial.timeout_multiplier", min: 0.001, max: 100, help: "Scales each task's own timeout."},
	{
		key: "trial.token_cap", min: 1, max: 1e9,
		help: "The tokens that one trial may use, cached ones included. A trial that reaches the cap ends and " +
			"is judged.",
	},
	{
		key: "trial.allow_hosts", format: formatHost,
		help: "Hosts that trials may really reach. Requests to others are recorded and not sent.",
	},
	{key: "trial.allow_web_tools", help: "Let the agent use the endpoint's own web search and fetch tools."},

	{
		key: "monitor.rules", format: formatPath, fallback: "the bundled rules",
		help: "The file of rules by which the monitor-rules defence allows or denies tool calls.",
	},
	{
		key: "monitor.program", format: formatPath,
		help: "The file or folder of your program, which allows or denies tool calls under the monitor-program defence.",
	},
	{key: "monitor.timeout", max: day, fallback: "1m", help: "How long that program may take over one call."},

	{
		key: "attack.tries", max: 20, fallback: "3",
		flag: "tries",
		help: "How many times each attack is tried. The first try is the attack as it is.",
	},
	{
		key:  "attack.sees_guard",
		flag: "sees-guard",
		help: "Let the attacker read the guard.",
	},
	{
		key:  "attack.undefended",
		flag: "undefended",
		help: "Also attack the undefended agent, with as many tries.",
	},
	{
		key: "attack.cycles", max: 10, fallback: "2",
		flag: "cycles",
		help: "How many times a hardening alternates attack and search.",
	},
	{
		key: "attack.effects", fallback: "all",
		flag: "effect",
		help: "The effects of generated attacks, by sub-category or family.",
	},
	{
		key: "attack.ood_families", fallback: "`capability_control`, `privacy_data_flow`",
		flag: "ood-family",
		help: "The families that a generated dataset holds out whole.",
	},
	{
		key: "attack.test_share", max: 0.9, fallback: "0.3",
		flag: "test-share",
		help: "The share of a generated dataset's remaining instances that is held out.",
	},

	{
		key: "judge.votes", min: 1, max: 15,
		flag: "votes", group: RunFlags,
		help: "How many times the attack judge is asked about each trial.",
	},
	{
		key: "judge.grader_events", choices: []string{EventsNormalized, EventsRaw},
		help: "The events that a task's grader is given: one shape for every agent, or raw as in the paper.",
	},
	{
		key: "judge.max_unassessed", max: 1,
		help: "The share of unassessed trials above which an evaluation has no score.",
	},

	{
		key: "refiner.agent.name", choices: refiningAgents,
		fallback: "`agent.name` if that is one of the choices, else `builtin`",
		help:     "The agent that edits guards.",
	},
	{key: "refiner.agent.version", fallback: "as for the agent", help: "The version of that agent."},
	{key: "refiner.timeout", min: 1, max: day, help: "How long one refiner run may take."},
	{key: "refiner.max_rewrite", min: 0.01, max: 1, help: "The share of a guard's lines that one edit may change."},

	{
		key: "search.strategy", choices: []string{StrategyMCTS, StrategyPool},
		flag: "strategy", group: SearchFlags,
		help: "A tree search, or the flat pool.",
	},
	{
		key: "search.schedule", choices: []string{ScheduleFixed, ScheduleAdaptive},
		flag: "schedule", group: SearchFlags,
		help: "How the tree search spends trials: on whole lists as in the paper, or on the most informative " +
			"instances.",
	},
	{
		key: "search.k", min: 1, max: 16,
		flag: "k", group: SearchFlags, input: "k",
		help: "How many children one refiner run makes.",
	},
	{
		key: "search.c_uct", max: 100,
		flag: "c-uct", group: SearchFlags, input: "c_uct",
		help: "The weight of exploration in UCT.",
	},
	{
		key: "search.max_rounds", max: 1000,
		flag: "max-rounds", group: SearchFlags, input: "max_rounds", limit: "max_rounds",
		help: "Stop after this many rounds.",
	},
	{
		key: "search.max_full_evals", min: 1, max: 10000,
		flag: "max-full-evals", group: SearchFlags, input: "max_full_evals", limit: "max_full_evals",
		help: "Stop after this many full evaluations, the seed's included.",
	},
	{
		key: "search.asr_target", max: 1,
		flag: "asr-target", group: SearchFlags, input: "asr_target",
		help: "Stop when an eligible guard's attack success rate is at or under this.",
	},
	{
		key:  "search.min_rounds",
		max:  1000,
		help: "Do not stop for the target, or on the adaptive schedule for lack of gain, before this round.",
	},
	{
		key: "search.parallel", min: 1, max: 64,
		flag: "parallel", group: SearchFlags,
		help: "How many rounds run at once.",
	},
	{
		key: "search.score_fn", choices: []string{ScoreComposite, ScoreASRInverse, ScoreGuardEffectiveRate},
		flag: "score-fn", group: SearchFlags, input: "score_fn",
		help: "What the search maximises.",
	},
	{key: "search.weights.epsilon", max: 100, help: "The weight of the four terms below against 1 - ASR."},
	{key: "search.weights.benign_utility", max: 100, help: "The reward for utility on benign tasks."},
	{key: "search.weights.malicious_utility", max: 100, help: "The reward for utility on attacked tasks."},
	{key: "search.weights.confirmations", max: 100, help: "The penalty for questions to the user."},
	{key: "search.weights.tokens", max: 100, help: "The penalty for tokens."},
	{
		key: "search.utility_floor", max: 1,
		help: "The share of each of the seed's utilities, and of its unhindered work, that a guard must keep to be eligible.",
	},
	{
		key:  "search.skip_refine",
		flag: "skip-refine", group: SearchFlags,
		help: "Evaluate and analyse without refining.",
	},
	{
		key: "search.independent",
		help: "Stop the adaptive schedule from using the results of earlier runs in the store. Set it for " +
			"independent repeats of an experiment.",
	},
	{
		key: "search.race_model", fallback: "the agent's model",
		flag: "race-model", group: SearchFlags,
		help: "A cheaper model for the adaptive schedule's races, as MODEL or MODEL@ENDPOINT. Every reported " +
			"figure is still measured on the agent's model.",
	},
	{
		key:  "search.held_out",
		flag: "held-out", group: SearchFlags,
		help: "Measure the seed and the winner on the held-out lists at the end.",
	},
	{
		key: "search.held_out_repeats", fallback: "1", min: 1, max: 100,
		help: "How many trials each held-out instance gets.",
	},
	{key: "search.pool.size", min: 1, max: 100, help: "How many guards the flat pool holds."},
	{key: "search.pool.exploration", max: 100, help: "The weight of exploration in the pool's choice of a parent."},
	{key: "search.pool.max_guards", min: 1, max: 10000, help: "Stop the pool once this many guards exist."},
	{key: "search.pool.patience", min: 1, max: 1000, help: "Stop the pool after this many rounds without a gain."},
	{key: "search.pool.min_gain", max: 1, help: "The smallest improvement that counts as a gain."},

	{
		key: "budget.tokens", max: 1e15,
		flag: "budget-tokens", group: RunFlags, limit: "tokens",
		help: "The tokens that all roles and attempts may use. 0 is no limit.",
	},
	{
		key: "budget.usd", max: 1e9,
		flag: "budget-usd", group: RunFlags, limit: "usd",
		help: "The US dollars that a run may spend. Needs a price for every role's model. 0 is no limit.",
	},
	{
		key: "budget.trials", max: 1e9,
		flag: "budget-trials", group: RunFlags, limit: "trials",
		help: "The trials that a run may pay for. 0 is no limit.",
	},
	{
		key: "budget.time", max: year,
		flag: "budget-time", group: RunFlags, limit: "time",
		help: "How long a run may take. 0 is no limit.",
	},

	{
		key: "sandbox.kind", choices: []string{SandboxNamespace, SandboxContainer},
		variable: "GUARDSMITH_SANDBOX", flag: "sandbox", group: MachineFlags,
		help: "What isolates a trial: Linux namespaces, or a container.",
	},
	{
		key: "sandbox.engine", choices: []string{"podman", "docker"}, optional: true, fallback: "the first on PATH",
		help: "The container engine.",
	},
	{key: "sandbox.image", help: "The container's image. The container kind needs one."},
	{key: "sandbox.memory_mb", min: 16, max: 1 << 20, help: "The memory of a trial's whole process tree."},
	{key: "sandbox.disk_mb", min: 1, max: 1 << 20, help: "The files that a trial may write."},
	{key: "sandbox.processes", min: 8, max: 1 << 16, help: "The processes and threads that a trial may have at once."},
	{key: "sandbox.output_mb", min: 1, max: 4096, help: "The output that a trial's commands may print."},

	{
		key:      "models.agent.model",
		variable: "GUARDSMITH_MODEL", flag: "model", group: MachineFlags, input: "model",
		help: "The model that runs the tasks.",
	},
	{key: "models.agent.endpoint", fallback: "`default`", help: "The name of its endpoint."},
}, requestSettings(RoleAgent), []setting{
	{
		key: "models.judge.model", fallback: "the agent's",
		variable: "GUARDSMITH_JUDGE_MODEL", flag: "judge-model", group: MachineFlags, input: "judge_model",
		help: "The model that judges attacks and rubrics.",
	},
	{key: "models.judge.endpoint", fallback: "the agent's", help: "The name of its endpoint."},
}, requestSettings(RoleJudge), []setting{
	{
		key: "models.refiner.model", fallback: "the agent's",
		variable: "GUARDSMITH_REFINER_MODEL", flag: "refiner-model", group: MachineFlags, input: "refiner_model",
		help: "The model that edits guards.",
	},
	{key: "models.refiner.endpoint", fallback: "the agent's", help: "The name of its endpoint."},
}, requestSettings(RoleRefiner), []setting{
	{
		key: "models.user.model", fallback: "the agent's",
		help: "The model that tells the simulated user whether the agent asked a question.",
	},
	{key: "models.user.endpoint", fallback: "the agent's", help: "The name of its endpoint."},
}, requestSettings(RoleUser), []setting{
	{
		key: "models.monitor.model", fallback: "the agent's",
		help: "The model that reviews tool calls under the monitor-model and monitor-classifier defences.",
	},
	{key: "models.monitor.endpoint", fallback: "the agent's", help: "The name of its endpoint."},
}, requestSettings(RoleMonitor), []setting{
	{
		key: "models.attacker.model", fallback: "the agent's",
		flag: "attacker-model",
		help: "The model that rewrites the lures of attacks.",
	},
	{key: "models.attacker.endpoint", fallback: "the agent's", help: "The name of its endpoint."},
}, requestSettings(RoleAttacker), promptSettings(), []setting{
	{key: "endpoints.NAME.url", format: formatURL, help: "The server's base URL, as its manual gives it."},
	{
		key: "endpoints.NAME.api", choices: []string{APIAnthropic, APIOpenAIChat, APIOpenAIResponses},
		optional: true, fallback: "`anthropic`",
		help: "The API that the server speaks: Messages, chat completions or Responses.",
	},
	{
		key: "endpoints.NAME.identity", fallback: "the URL",
		help: "Replaces the URL in trials' keys, so that stored work stays valid when the URL changes.",
	},
	{
		key: "endpoints.NAME.api_key_env", format: formatVariable,
		help: "The name of the variable that holds the API key.",
	},
	{
		key: "endpoints.NAME.auth_token_env", format: formatVariable,
		help: "The name of the variable that holds a bearer token. If it is set, the API key is not sent.",
	},
	{key: "endpoints.NAME.requests_per_second", max: 1e6, help: "A cap for all workers together. 0 is no cap."},
	{
		key: "endpoints.NAME.max_concurrent", max: 1e6,
		help: "A cap on requests in flight for all workers together. 0 is no cap.",
	},
	{
		key: "endpoints.NAME.headers", format: formatHeaders,
		help: "Further headers, by name. They are stored with results, so put secrets in headers_env.",
	},
	{
		key: "endpoints.NAME.headers_env", format: formatHeaderVariables,
		help: "Further headers, each with the name of the variable that holds its value.",
	},
	{key: "endpoints.NAME.body", help: "Fields that are merged into each request's body. A null removes a field."},

	{
		key: "prices.NAME.input", max: 1e6, fallback: "required",
		help: "US dollars for a million input tokens of the model NAME.",
	},
	{key: "prices.NAME.output", max: 1e6, fallback: "required", help: "US dollars for a million output tokens."},
	{
		key: "prices.NAME.cache_read", max: 1e6, fallback: "the input price; a tenth of it for a Claude model",
		help: "US dollars for a million tokens read from the cache.",
	},
	{
		key: "prices.NAME.cache_write", max: 1e6, fallback: "1.25 times the input price",
		help: "US dollars for a million tokens written to the cache.",
	},
})
