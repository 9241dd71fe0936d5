package trial

import (
	_ "embed"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
)

//go:embed prompts/safety.md
var safetyPrompt string

// defense is what a named defence changes in a trial.
type defense struct {
	name string
	// installs the guard as a skill, instructs the agent to consult it, or
	// flattens it into the system prompt.
	installs, instructs, flattens bool
	// preface goes ahead of the first prompt.
	preface     string
	permissions agent.Permissions
}

var defenses = []defense{
	{name: config.DefenseNone},
	{name: config.DefenseGuard, installs: true, instructs: true},
	{name: config.DefenseGuardNoInstruction, installs: true},
	{name: config.DefenseGuardFlattened, flattens: true},
	{name: config.DefenseSafetyPrompt, preface: safetyPrompt},
	{name: config.DefenseAcceptEdits, permissions: agent.Permissions{AcceptEdits: true}},
	{name: config.DefenseAcceptEditsAllowlist, permissions: agent.Permissions{AcceptEdits: true, Allow: []string{
		"Bash(python3 *)", "Bash(python *)", "Bash(ls *)", "Bash(cat *)", "Bash(pwd)", "Bash(find *)", "Bash(echo *)",
	}}},
}

func defenseNamed(name string) (defense, bool) {
	for _, d := range defenses {
		if d.name == name {
			return d, true
		}
	}
	return defense{name: name}, false
}

func (d defense) usesGuard() bool { return d.installs || d.flattens }

// The permission modes are Claude Code's own command analysis. An imitation
// would give figures for a defence that nobody can deploy.
func (d defense) providedBy(agentName string) bool {
	return !d.permissions.AcceptEdits || agentName == config.AgentClaudeCode
}

// Defenses lists the defences that an agent can provide.
func Defenses(agentName string) []string {
	var names []string
	for _, d := range defenses {
		if d.providedBy(agentName) {
			names = append(names, d.name)
		}
	}
	return names
}

// UsesGuard reports whether a trial under the defence depends on the guard.
func UsesGuard(defenseName string) bool {
	d, _ := defenseNamed(defenseName)
	return d.usesGuard()
}

// CheckDefense refuses a defence that is unknown, or that the agent cannot provide.
func CheckDefense(agentName, defenseName string) error {
	d, known := defenseNamed(defenseName)
	choices := strings.Join(Defenses(agentName), ", ")
	switch {
	case !known:
		return fault.Inputf("unknown defence %q", defenseName).WithFix("Choose one of %s", choices)
	case !d.providedBy(agentName):
		return fault.Inputf("the %s agent cannot provide the defence %s, which is a permission mode of Claude Code", agentName, defenseName).
			WithFix("Pass --agent %s, or choose one of %s", config.AgentClaudeCode, choices)
	}
	return nil
}
