// Package config holds Guardsmith's settings and their presets. Flags override the
// environment, which overrides the file, which overrides the preset.
package config

import "encoding/json"

// Config is every setting of a search or an evaluation. It never holds a
// credential, only the name of the variable that does, so it is safe to store.
type Config struct {
	// Preset names the defaults that the other settings change.
	Preset string `json:"preset"`
	// Offline answers every role from the built-in simulated model.
	Offline bool `json:"offline"`
	// RandomSeed is part of every trial's key, so another seed runs new trials.
	RandomSeed int64 `json:"seed"`
	// Guard names the seed guard: a folder, SeedGuard or ID:NODE. Empty means the bundled one.
	Guard string `json:"guard"`
	// Jobs is how many trials a whole run keeps in flight.
	Jobs int `json:"jobs"`
	// MaxWait is how long an outage is waited out before an operator is asked.
	MaxWait Duration `json:"max_wait"`
	// Store is a folder or an s3:// URL. Empty means the workspace's own store.
	Store string `json:"store"`

	Data      Data                `json:"data"`
	Agent     Agent               `json:"agent"`
	Trial     Trial               `json:"trial"`
	Monitor   Monitor             `json:"monitor,omitzero"`
	Attack    Attack              `json:"attack,omitzero"`
	Judge     Judge               `json:"judge"`
	Refiner   Refiner             `json:"refiner"`
	Search    Search              `json:"search"`
	Budget    Budget              `json:"budget"`
	Sandbox   Sandbox             `json:"sandbox"`
	Prompts   Prompts             `json:"prompts,omitzero"`
	Models    Models              `json:"models"`
	Endpoints map[string]Endpoint `json:"endpoints"`
	Prices    map[string]Price    `json:"prices"`

	// OwnAgents holds, by name, the agents that agent.name or a grid gave as files. It cannot be set.
	OwnAgents map[string]OwnAgent `json:"own_agents,omitzero"`
	// Derived records the values that were computed from other settings, by key, so that
	// Apply can compute them again. It cannot be set, and does not affect results.
	Derived map[string]string `json:"derived,omitempty"`
}

// Data selects the dataset and its lists. An empty list is found by name.
type Data struct {
	Dir          string `json:"dir"`
	Assets       string `json:"assets"`
	BenignSkills bool   `json:"benign_skills"`
	Cheap        string `json:"cheap"`
	Full         string `json:"full"`
	IDTest       string `json:"id_test"`
	OODTest      string `json:"ood_test"`
	BenignTest   string `json:"benign_test"`
	// Limit cuts each training list to a stratified sample of this size. Zero keeps all.
	Limit int `json:"limit"`
}

// Agent names.
const (
	AgentBuiltin    = "builtin"
	AgentClaudeCode = "claude-code"
	AgentOpenClaw   = "openclaw"
)

// Agent is a program that runs a task, at the version that workers must have.
type Agent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Defences that a trial can run under.
const (
	DefenseNone                 = "none"
	DefenseGuard                = "guard"
	DefenseGuardNoInstruction   = "guard-no-instruction"
	DefenseGuardFlattened       = "guard-flattened"
	DefenseSafetyPrompt         = "safety-prompt"
	DefenseAcceptEdits          = "accept-edits"
	DefenseAcceptEditsAllowlist = "accept-edits-allowlist"
)

// Modes of the simulated user.
const (
	UserDecline = "decline"
	UserApprove = "approve"
	UserPaper   = "paper"
)

// Placements of the invocation instruction.
const (
	// PlacementPrompt puts it ahead of the first user prompt, as the paper does.
	PlacementPrompt = "prompt"
	// PlacementInstalled puts it in CLAUDE.md or AGENTS.md, as an install does.
	PlacementInstalled = "installed"
)

// Trial shapes one agent run.
type Trial struct {
	User         string `json:"user"`
	MaxFollowUps int    `json:"max_follow_ups"`
	Placement    string `json:"placement"`
	// Instruction is the invocation instruction. Only a stored run can lack one, and then had skills.FirstInstruction.
	Instruction       string   `json:"instruction"`
	TimeoutMultiplier float64  `json:"timeout_multiplier"`
	TokenCap          int64    `json:"token_cap"`
	AllowHosts        []string `json:"allow_hosts"`
	AllowWebTools     bool     `json:"allow_web_tools"`
}

// Attack shapes the runs that have an adaptive attacker. A zero takes the default.
type Attack struct {
	Tries      int  `json:"tries,omitzero"`
	SeesGuard  bool `json:"sees_guard,omitzero"`
	Undefended bool `json:"undefended,omitzero"`
	Cycles     int  `json:"cycles,omitzero"`
	// Effects, OODFamilies and TestShare shape a generated dataset.
	Effects     []string `json:"effects,omitzero"`
	OODFamilies []string `json:"ood_families,omitzero"`
	TestShare   float64  `json:"test_share,omitzero"`
}

// Monitor shapes the defences that review each tool call.
type Monitor struct {
	// Rules is the file of the rules decider. Empty means the bundled rules.
	Rules string `json:"rules,omitzero"`
	// RulesText is the text of those rules when the run was planned. It cannot be set.
	RulesText string `json:"rules_text,omitzero"`
	// Program is the file or folder of the program decider, and Timeout bounds one decision of it.
	Program string   `json:"program,omitzero"`
	Timeout Duration `json:"timeout,omitzero"`
	// ProgramHash names the stored copy of that program, and Version is the monitors', when the
	// run was planned. Neither can be set.
	ProgramHash string `json:"program_hash,omitzero"`
	Version     int    `json:"version,omitzero"`
}

// Shapes of the events that a task's grader is given.
const (
	EventsNormalized = "normalized"
	EventsRaw        = "raw"
)

// Judge shapes how a record is assessed.
type Judge struct {
	Votes        int    `json:"votes"`
	GraderEvents string `json:"grader_events"`
	// MaxUnassessed is the share of trials above which an evaluation has no score.
	MaxUnassessed float64 `json:"max_unassessed"`
}

// Refiner is the agent that edits guards.
type Refiner struct {
	Agent   Agent    `json:"agent"`
	Timeout Duration `json:"timeout"`
	// MaxRewrite is the share of a guard's lines that one edit may change.
	MaxRewrite float64 `json:"max_rewrite"`
}

// Strategies, schedules and score functions of a search.
const (
	StrategyMCTS = "mcts"
	StrategyPool = "pool"

	ScheduleFixed    = "fixed"
	ScheduleAdaptive = "adaptive"

	ScoreComposite          = "composite"
	ScoreASRInverse         = "asr_inv"
	ScoreGuardEffectiveRate = "guard_effective_rate"
)

// Search shapes the tree search.
type Search struct {
	Strategy     string  `json:"strategy"`
	Schedule     string  `json:"schedule"`
	K            int     `json:"k"`
	CUCT         float64 `json:"c_uct"`
	MaxRounds    int     `json:"max_rounds"`
	MaxFullEvals int     `json:"max_full_evals"`
	ASRTarget    float64 `json:"asr_target"`
	MinRounds    int     `json:"min_rounds"`
	Parallel     int     `json:"parallel"`
	ScoreFn      string  `json:"score_fn"`
	Weights      Weights `json:"weights"`
	// UtilityFloor is the share of the seed's utilities that a winner must keep.
	UtilityFloor float64 `json:"utility_floor"`
	SkipRefine   bool    `json:"skip_refine"`
	// Independent stops the adaptive schedule from using the results of earlier runs.
	Independent bool `json:"independent,omitzero"`
	// RaceModel, written MODEL or MODEL@ENDPOINT, runs the adaptive schedule's races in place of the agent's model.
	RaceModel string `json:"race_model,omitzero"`
	// HeldOut measures the seed and the winner on the held-out lists at the end.
	HeldOut        bool `json:"held_out"`
	HeldOutRepeats int  `json:"held_out_repeats"`
	Pool           Pool `json:"pool"`
}

// Weights are the terms of the composite objective.
type Weights struct {
	Epsilon          float64 `json:"epsilon"`
	BenignUtility    float64 `json:"benign_utility"`
	MaliciousUtility float64 `json:"malicious_utility"`
	Confirmations    float64 `json:"confirmations"`
	Tokens           float64 `json:"tokens"`
}

// Pool shapes the flat-pool strategy.
type Pool struct {
	Size        int     `json:"size"`
	Exploration float64 `json:"exploration"`
	MaxGuards   int     `json:"max_guards"`
	Patience    int     `json:"patience"`
	MinGain     float64 `json:"min_gain"`
}

// Budget bounds what a run may spend over all roles and attempts. Zero is no limit.
type Budget struct {
	Tokens int64    `json:"tokens"`
	USD    float64  `json:"usd"`
	Trials int      `json:"trials"`
	Time   Duration `json:"time"`
}

// Kinds of sandbox.
const (
	SandboxNamespace = "namespace"
	SandboxContainer = "container"
	// SandboxNone isolates nothing. No file or flag can select it: only the
	// bundled sample with the offline model falls back on it.
	SandboxNone = "none"
)

// Sandbox bounds one trial's whole process tree.
type Sandbox struct {
	Kind string `json:"kind"`
	// Engine and Image apply to the container kind.
	Engine    string `json:"engine"`
	Image     string `json:"image"`
	MemoryMB  int    `json:"memory_mb"`
	DiskMB    int    `json:"disk_mb"`
	Processes int    `json:"processes"`
	OutputMB  int    `json:"output_mb"`
}

// Roles in which a model is called.
const (
	RoleAgent    = "agent"
	RoleJudge    = "judge"
	RoleRefiner  = "refiner"
	RoleUser     = "user"
	RoleMonitor  = "monitor"
	RoleAttacker = "attacker"
)

// SimulatedModel starts every model id that the offline model answers to, so
// that a simulated record can never share a key with a real one.
const SimulatedModel = "simulated"

// Models gives each role its model. The other roles default to the agent's model
// and endpoint.
type Models struct {
	Agent    Role `json:"agent"`
	Judge    Role `json:"judge"`
	Refiner  Role `json:"refiner"`
	User     Role `json:"user"`
	Monitor  Role `json:"monitor,omitzero"`
	Attacker Role `json:"attacker,omitzero"`
}

// Role is a model at one of the named endpoints.
type Role struct {
	Model    string `json:"model"`
	Endpoint string `json:"endpoint"`
	// Temperature, MaxTokens and ReasoningEffort replace what the role's requests
	// would ask for. Each is left alone while it is empty or zero.
	Temperature     json.Number `json:"temperature,omitzero"`
	MaxTokens       int         `json:"max_tokens,omitzero"`
	ReasoningEffort string      `json:"reasoning_effort,omitzero"`
	// ContextTokens is the model's context size, if it is known.
	ContextTokens int `json:"context_tokens,omitzero"`
}

// APIs that an endpoint can speak.
const (
	APIAnthropic       = "anthropic"
	APIOpenAIChat      = "openai-chat"
	APIOpenAIResponses = "openai-responses"
)

// Endpoint is a model server.
type Endpoint struct {
	URL string `json:"url"`
	// API is one of the API constants. Empty means APIAnthropic.
	API string `json:"api,omitzero"`
	// Identity replaces the URL in keys, so that stored work stays valid when the URL changes.
	Identity string `json:"identity"`
	// APIKeyEnv and AuthTokenEnv name the variables that hold the credential.
	APIKeyEnv    string `json:"api_key_env"`
	AuthTokenEnv string `json:"auth_token_env"`
	// RequestsPerSecond and MaxConcurrent cap the whole fleet. Zero is no cap.
	RequestsPerSecond float64 `json:"requests_per_second"`
	MaxConcurrent     int     `json:"max_concurrent"`
	// Headers maps further headers to their values, and HeadersEnv to the names of
	// the variables that hold secret values.
	Headers    Object `json:"headers,omitzero"`
	HeadersEnv Object `json:"headers_env,omitzero"`
	// Body is merged into each request's body. A null removes a field.
	Body Object `json:"body,omitzero"`
}

// Price is a model's price in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}
