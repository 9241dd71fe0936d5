package record

import (
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/prompts"
	"guardsmith/internal/store"
)

// trialRevision enters every trial's key. Raising it makes users pay for every stored
// trial again, so prefer a new field of trialShape that only the affected trials set.
const trialRevision = 1

// trialShape is all that shapes a trial, and nothing else. Its JSON is hashed, so a
// new field needs omitzero, or it would orphan every stored record.
type trialShape struct {
	Revision   int    `json:"revision"`
	RandomSeed int64  `json:"seed"`
	Replicate  int    `json:"replicate"`
	Instance   string `json:"instance"`

	Defense     string `json:"defense"`
	Guard       string `json:"guard,omitzero"`
	Instruction string `json:"instruction,omitzero"`
	Installed   bool   `json:"installed,omitzero"`

	Agent        string     `json:"agent"`
	AgentVersion string     `json:"agent_version"`
	OwnAgent     string     `json:"own_agent,omitzero"`
	Model        modelShape `json:"model"`

	User         string     `json:"user"`
	UserModel    modelShape `json:"user_model"`
	MaxFollowUps int        `json:"max_follow_ups"`
	UserPrompt   string     `json:"user_prompt,omitzero"`

	TimeoutMultiplier float64  `json:"timeout_multiplier"`
	TokenCap          int64    `json:"token_cap"`
	AllowHosts        []string `json:"allow_hosts,omitempty"`
	AllowWebTools     bool     `json:"allow_web_tools"`

	Sandbox   string `json:"sandbox"`
	Image     string `json:"image,omitzero"`
	MemoryMB  int    `json:"memory_mb"`
	DiskMB    int    `json:"disk_mb"`
	Processes int    `json:"processes"`
	OutputMB  int    `json:"output_mb"`

	Monitor        string     `json:"monitor,omitzero"`
	MonitorVersion int        `json:"monitor_version,omitzero"`
	MonitorModel   modelShape `json:"monitor_model,omitzero"`
}

type modelShape struct {
	Endpoint string `json:"endpoint"`
	Model    string `json:"model"`
}

// TrialKey names a trial by all that shapes it. Jobs, budgets, prices, paths, rate
// limits and the judge do not, and neither does the guard under a defence that
// has no use for it.
func TrialKey(cfg config.Config, guardHash, defenseName, instanceHash string, replicate int) string {
	s := trialShape{
		Revision: trialRevision, RandomSeed: cfg.RandomSeed, Replicate: replicate, Instance: instanceHash, Defense: defenseName,
		Agent: cfg.Agent.Name, AgentVersion: cfg.VersionOf(cfg.Agent),
		OwnAgent: cfg.OwnAgents[cfg.Agent.Name].Description,
		Model:    modelOf(cfg, config.RoleAgent),
		User:     cfg.Trial.User, UserModel: modelOf(cfg, config.RoleUser), MaxFollowUps: cfg.Trial.MaxFollowUps,
		UserPrompt:        prompts.User.Own(cfg),
		TimeoutMultiplier: cfg.Trial.TimeoutMultiplier, TokenCap: cfg.Trial.TokenCap,
		AllowHosts: hostSet(cfg.Trial.AllowHosts), AllowWebTools: cfg.Trial.AllowWebTools,
		Sandbox: cfg.Sandbox.Kind, MemoryMB: cfg.Sandbox.MemoryMB, DiskMB: cfg.Sandbox.DiskMB,
		Processes: cfg.Sandbox.Processes, OutputMB: cfg.Sandbox.OutputMB,
	}
	if cfg.Sandbox.Kind == config.SandboxContainer {
		s.Image = cfg.Sandbox.Image
	}
	d, _ := defense.Lookup(defenseName)
	s.Instruction = d.Preface
	if defense.UsesGuard(defenseName) {
		s.Guard = guardHash
	}
	if d.Instructs {
		s.Instruction = defense.Instruction(cfg.Trial, defense.NamePlaceholder)
		s.Installed = cfg.Trial.Placement == config.PlacementInstalled
	}
	if d.Monitor != "" {
		s.Monitor = store.Key(d.Monitor.Instructions(cfg))
		s.MonitorVersion = cfg.Monitor.Version
	}
	if d.Monitor.CallsModel() {
		s.MonitorModel = modelOf(cfg, config.RoleMonitor)
	}
	return store.Key("trial", s)
}

// RerunKey names a trial that is run again because earlier runs were not fair tests.
// Those stay in the store under their own keys, for the jobs that name them.
func RerunKey(trialKey string, rerun int) string {
	if rerun == 0 {
		return trialKey
	}
	return store.Key("rerun", trialKey, rerun)
}

func modelOf(cfg config.Config, role string) modelShape {
	model, server := cfg.Role(role)
	return modelShape{Endpoint: server.Name(), Model: ModelKey(model, server)}
}

// hostSet normalises a list of hosts, in which order, case and repeats mean nothing.
func hostSet(hosts []string) []string {
	var set []string
	for _, host := range hosts {
		set = append(set, strings.ToLower(host))
	}
	slices.Sort(set)
	return slices.Compact(set)
}
