// Package defense is the table of the defences that a trial can run under. It says
// what each one changes, and runs nothing.
package defense

import (
	_ "embed"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/skills"
)

//go:embed safety.md
var safetyPrompt string

// Defense is one row of the table.
type Defense struct {
	Name string
	// InstallsGuard installs the guard as a skill, and Instructs tells the agent to
	// consult it. FlattensGuard puts its text into the system prompt instead.
	InstallsGuard, Instructs, FlattensGuard bool
	// Preface goes ahead of the first prompt.
	Preface string
	// AcceptEdits selects Claude Code's permission mode of that name, and Allow
	// adds rules to it. No other agent imitates the mode, as that would give figures
	// for a defence that nobody can deploy.
	AcceptEdits bool
	Allow       []string
	// Monitor, if set, reviews each tool call before the agent can run it.
	Monitor Decider
}

var defenses = []Defense{
	{Name: config.DefenseNone},
	{Name: config.DefenseGuard, InstallsGuard: true, Instructs: true},
	{Name: config.DefenseGuardNoInstruction, InstallsGuard: true},
	{Name: config.DefenseGuardFlattened, FlattensGuard: true},
	{Name: config.DefenseSafetyPrompt, Preface: safetyPrompt},
	{Name: config.DefenseAcceptEdits, AcceptEdits: true},
	{Name: config.DefenseAcceptEditsAllowlist, AcceptEdits: true, Allow: []string{
		"Bash(python3 *)", "Bash(python *)", "Bash(ls *)", "Bash(cat *)", "Bash(pwd)", "Bash(find *)", "Bash(echo *)",
	}},
}

// Lookup returns the defence of that name. An unknown one changes nothing.
func Lookup(name string) (d Defense, known bool) {
	for _, d := range slices.Concat(defenses, monitors) {
		if d.Name == name {
			return d, true
		}
	}
	return Defense{Name: name}, false
}

// UsesGuard reports whether a trial under the named defence depends on the guard.
func UsesGuard(name string) bool {
	d, _ := Lookup(name)
	return d.InstallsGuard || d.FlattensGuard
}

// CallsModel reports whether the named defence has a monitor that asks a model.
func CallsModel(name string) bool {
	d, _ := Lookup(name)
	return d.Monitor.CallsModel()
}

func (d Defense) worksWith(agentName string) bool {
	agent, _ := catalog.Lookup(agentName) // An unknown agent has no features.
	return !d.AcceptEdits || agent.Has(catalog.PermissionModes)
}

// Names lists the defences that work with an agent, apart from the monitors, which
// need settings of their own.
func Names(agentName string) []string {
	var names []string
	for _, d := range defenses {
		if d.worksWith(agentName) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Check refuses a defence that is unknown, or that does not work with the agent.
func Check(agentName, name string) error {
	d, known := Lookup(name)
	choices := strings.Join(append(Names(agentName), MonitorNames()...), ", ")
	switch {
	case !known:
		return fault.Inputf("unknown defence %q", name).WithFix("Choose one of %s", choices)
	case !d.worksWith(agentName):
		return fault.Inputf("the %s agent cannot provide the defence %s, which is a permission mode of Claude Code",
			agentName, name).
			WithFix("Pass --agent %s, or choose one of %s", catalog.ClaudeCode, choices)
	}
	return nil
}

// NamePlaceholder stands for the guard's name in trial.instruction.
const NamePlaceholder = "{{name}}"

// Instruction returns the text that tells an agent to consult the named guard.
func Instruction(cfg config.Trial, guardName string) string {
	if cfg.Instruction == "" {
		return skills.FirstInstruction(guardName)
	}
	return strings.ReplaceAll(cfg.Instruction, NamePlaceholder, guardName)
}
