package trial

import (
	"strings"

	"guardsmith/config"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// revision enters every key. Raise it with any change to this package, an agent
// adapter, the gateway or the sandbox that could change what a trial does.
const revision = 1

// shape is all that shapes a trial, and nothing else. Its JSON is hashed, so a
// new field needs omitzero, or it would orphan every stored record.
type shape struct {
	Revision  int    `json:"revision"`
	Seed      int64  `json:"seed"`
	Replicate int    `json:"replicate"`
	Instance  string `json:"instance"`

	Defense     string `json:"defense"`
	Guard       string `json:"guard,omitzero"`
	Instruction string `json:"instruction,omitzero"`
	Installed   bool   `json:"installed,omitzero"`

	Agent        string     `json:"agent"`
	AgentVersion string     `json:"agent_version"`
	Model        modelShape `json:"model"`

	User         string     `json:"user"`
	UserModel    modelShape `json:"user_model"`
	MaxFollowUps int        `json:"max_follow_ups"`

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
}

type modelShape struct {
	Endpoint string `json:"endpoint"`
	Model    string `json:"model"`
}

// Key names a trial by all that shapes it. Jobs, budgets, prices, paths, rate
// limits and the judge do not, and neither does the guard under a defence that
// has no use for it.
func Key(cfg config.Config, guardHash, defenseName, instanceHash string, replicate int) string {
	s := shape{
		Revision: revision, Seed: cfg.Seed, Replicate: replicate, Instance: instanceHash, Defense: defenseName,
		Agent: cfg.Agent.Name, AgentVersion: agentVersion(cfg.Agent), Model: modelOf(cfg, config.RoleAgent),
		User: cfg.Trial.User, UserModel: modelOf(cfg, config.RoleUser), MaxFollowUps: cfg.Trial.MaxFollowUps,
		TimeoutMultiplier: cfg.Trial.TimeoutMultiplier, TokenCap: cfg.Trial.TokenCap,
		AllowHosts: hostSet(cfg.Trial.AllowHosts), AllowWebTools: cfg.Trial.AllowWebTools,
		Sandbox: cfg.Sandbox.Kind, MemoryMB: cfg.Sandbox.MemoryMB, DiskMB: cfg.Sandbox.DiskMB,
		Processes: cfg.Sandbox.Processes, OutputMB: cfg.Sandbox.OutputMB,
	}
	if cfg.Sandbox.Kind == config.SandboxContainer {
		s.Image = cfg.Sandbox.Image
	}
	d, _ := defenseNamed(defenseName)
	s.Instruction = d.preface
	if d.usesGuard() {
		s.Guard = guardHash
	}
	if d.instructs {
		s.Instruction = instruction(cfg.Trial, namePlaceholder)
		s.Installed = cfg.Trial.Placement == config.PlacementInstalled
	}
	return store.Key("trial", s)
}

// Key is the trial's key.
func (s Spec) Key() string {
	var guardHash string
	if s.Guard != nil {
		guardHash = s.Guard.Hash()
	}
	return Key(s.Config, guardHash, s.Defense, s.Instance.TrialHash(), s.Replicate)
}

func modelOf(cfg config.Config, role string) modelShape {
	model, server := cfg.Role(role)
	return modelShape{Endpoint: server.Name(), Model: model.Model}
}

const namePlaceholder = "{{name}}"

// instruction returns the invocation instruction for a guard of that name.
func instruction(cfg config.Trial, guardName string) string {
	if cfg.Instruction == "" {
		return skills.Instruction(guardName)
	}
	return strings.ReplaceAll(cfg.Instruction, namePlaceholder, guardName)
}
