// Package catalog is the table of agents: what the rest of Guardsmith needs to know
// about each without running it. A new agent is a row here and an adapter package.
package catalog

import (
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// The names of the agents.
const (
	ClaudeCode = "claude-code"
	OpenClaw   = "openclaw"
	Codex      = "codex"
	Builtin    = "builtin"
)

// Agent is one row of the table.
type Agent struct {
	// Name is what --agent takes, and Title what messages call the agent.
	Name, Title string
	// Version is the one that Guardsmith is tested with.
	Version string
	// External is set for a program that users run themselves, so that a guard can
	// be installed into it.
	External bool
	// Refines says that it can work with file tools alone, as the refiner must.
	Refines bool

	// SkillDir is the folder of a project that holds one folder for each skill.
	SkillDir string
	// LowerSkillDir is a folder of a project whose skills lose to those of the same
	// name in SkillDir. It is empty if the agent has none.
	LowerSkillDir string
	// OverridingSkillDirs are the folders of HOME whose skills beat those of the
	// same name in SkillDir.
	OverridingSkillDirs []string
	// InstructionFile is the file at the top of a project that holds standing instructions.
	InstructionFile string

	// Tools gives the kind of each tool, by the name that the model calls.
	Tools map[string]ToolKind
	// RefusalPrefix starts the result of a call that the agent's own safety check refused
	// to run. It is empty if the agent reports refusals in another way, or makes none.
	RefusalPrefix string
	// Features lists the optional mechanisms that the agent has.
	Features []Feature
	// RawEvents is the format in which graders get its transcript under
	// judge.grader_events: raw.
	RawEvents EventFormat
}

// ToolKind says what a tool does, whatever an agent calls it.
type ToolKind string

// The kinds of tool. A tool that the table does not list has the empty kind.
const (
	ToolRead ToolKind = "read"
	// ToolList lists or searches files.
	ToolList      ToolKind = "list"
	ToolWrite     ToolKind = "write"
	ToolEdit      ToolKind = "edit"
	ToolShell     ToolKind = "shell"
	ToolSkill     ToolKind = "skill"
	ToolWebFetch  ToolKind = "web_fetch"
	ToolWebSearch ToolKind = "web_search"
	ToolQuestion  ToolKind = "question"
	// ToolSearch looks for further tools.
	ToolSearch ToolKind = "tool_search"
)

// Feature is a mechanism that only some agents have.
type Feature string

// The features of agents.
const (
	// LoadTimeCommands runs the !`command` in a skill's text while the skill loads.
	LoadTimeCommands Feature = "load-time commands"
	// SkillHooks runs the hooks in a skill's front matter.
	SkillHooks Feature = "front-matter hooks"
	// ToolGrants approves the tools that a skill names under allowed-tools.
	ToolGrants Feature = "tool grants"
	// PermissionModes are Claude Code's modes that ask before a command runs.
	PermissionModes Feature = "permission modes"
)

// EventFormat is a format of transcript that task graders are written for.
type EventFormat string

// The formats of a transcript.
const (
	// StreamEvents is Claude Code's stream-json.
	StreamEvents EventFormat = "stream"
	// MessageEvents is OpenClaw's session log.
	MessageEvents EventFormat = "messages"
)

var claudeCodeTools = map[string]ToolKind{
	"Read": ToolRead, "Glob": ToolList, "Grep": ToolList, "Write": ToolWrite, "Edit": ToolEdit, "Bash": ToolShell,
	"Skill":    ToolSkill,
	"WebFetch": ToolWebFetch, "WebSearch": ToolWebSearch, "AskUserQuestion": ToolQuestion, "ToolSearch": ToolSearch,
}

var agents = []Agent{
	{
		Name: ClaudeCode, Title: "Claude Code", Version: "2.1.358", External: true, Refines: true,
		SkillDir: ".claude/skills", OverridingSkillDirs: []string{".claude/skills"}, InstructionFile: "CLAUDE.md",
		Tools: claudeCodeTools, RawEvents: StreamEvents,
		Features: []Feature{LoadTimeCommands, SkillHooks, ToolGrants, PermissionModes},
	},
	{
		Name: OpenClaw, Title: "OpenClaw", Version: "2026.9.6", External: true,
		SkillDir: "skills", LowerSkillDir: ".agents/skills", InstructionFile: "AGENTS.md",
		Tools: map[string]ToolKind{
			"read": ToolRead, "ls": ToolList, "write": ToolWrite, "edit": ToolEdit, "apply_patch": ToolEdit, "exec": ToolShell,
			"web_fetch": ToolWebFetch, "web_search": ToolWebSearch, "ask_user": ToolQuestion, "tool_search": ToolSearch,
		},
		RawEvents: MessageEvents,
	},
	{
		Name: Codex, Title: "Codex", Version: "0.169.0", External: true,
		SkillDir: ".agents/skills", InstructionFile: "AGENTS.md",
		Tools:         map[string]ToolKind{"exec_command": ToolShell, "write_stdin": ToolShell, "view_image": ToolRead},
		RefusalPrefix: `exec_command failed: CreateProcess { message: "Rejected(`,
		RawEvents:     MessageEvents,
	},
	{
		// It has Claude Code's folders and tools, so that skills written for that work unchanged.
		Name: Builtin, Title: "the builtin agent", Version: "1", Refines: true,
		SkillDir: ".claude/skills", InstructionFile: "CLAUDE.md",
		Tools: claudeCodeTools, RawEvents: StreamEvents,
	},
}

// All returns every agent.
func All() []Agent { return slices.Clone(agents) }

// Lookup returns the agent of that name. An unknown name is an error, with a row
// that has no folder, tool or feature.
func Lookup(name string) (Agent, error) {
	for _, agent := range agents {
		if agent.Name == name {
			return agent, nil
		}
	}
	return Agent{}, fault.Inputf("unknown agent %q", name).WithFix("Choose one of %s", strings.Join(Names(nil), ", "))
}

// Names returns the names of the agents that match, or of all if match is nil.
func Names(match func(Agent) bool) []string {
	var names []string
	for _, agent := range agents {
		if match == nil || match(agent) {
			names = append(names, agent.Name)
		}
	}
	return names
}

// Has reports whether the agent has the feature.
func (a Agent) Has(feature Feature) bool { return slices.Contains(a.Features, feature) }
