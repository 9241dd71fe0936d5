package catalog

import (
	"regexp"
	"slices"
	"strings"
)

// Agent describes an agent. Its JSON is itself a description, and is hashed into the keys of
// an own agent's trials, so a new field needs omitzero.
type Agent struct {
	// Name is what --agent takes, and Title what messages call the agent.
	Name  string `json:"name"`
	Title string `json:"-"`
	// Version is the one that Guardsmith is tested with. An own agent has none.
	Version string `json:"-"`
	// External is set for a program that users run themselves, so that a guard can
	// be installed into it.
	External bool `json:"-"`
	// Refines says that it can work with file tools alone, as the refiner must.
	Refines bool `json:"-"`
	// Own is set for a lab's own agent.
	Own bool `json:"-"`

	Installation
	Invocation

	// SkillDir is the folder of a project that holds one folder for each skill.
	SkillDir string `json:"skill_dir"`
	// LowerSkillDir is a folder of a project whose skills lose to those of the same
	// name in SkillDir. It is empty if the agent has none.
	LowerSkillDir string `json:"lower_skill_dir,omitzero"`
	// OverridingSkillDirs are the folders of HOME whose skills beat those of the
	// same name in SkillDir.
	OverridingSkillDirs []string `json:"overriding_skill_dirs,omitzero"`
	// NameListing is how the agent lists a skill without its description, if it ever does. It holds {{name}}.
	NameListing string `json:"name_listing,omitzero"`
	// InstructionFile is the file at the top of a project that holds standing instructions.
	InstructionFile string `json:"instruction_file"`

	// Tools gives the kind of each tool, by the name that the model calls, and Arguments says how to read its calls.
	Tools     map[string]ToolKind `json:"-"`
	Arguments map[string]Tool     `json:"tools"`
	// Failure matches the results of failed calls, and Success those of all others. An agent has at most one.
	Failure *regexp.Regexp `json:"failure,omitzero"`
	Success *regexp.Regexp `json:"success,omitzero"`
	// RefusalPrefix starts the result of a call that the agent's own safety check refused
	// to run. It is empty if the agent reports refusals in another way, or makes none.
	RefusalPrefix string `json:"refusal_prefix,omitzero"`
	// ContextPrefixes start the texts that the agent's program adds to a user's message.
	ContextPrefixes []string `json:"context_prefixes,omitzero"`
	// Housekeeping matches the files that the program writes for itself.
	Housekeeping []PathPattern `json:"housekeeping,omitzero"`

	// Features lists the optional mechanisms that the agent has.
	Features []Feature `json:"features,omitzero"`
	// RawEvents is the format in which graders get its transcript under
	// judge.grader_events: raw.
	RawEvents EventFormat `json:"raw_events,omitzero"`
}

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

// Has reports whether the agent has the feature.
func (a Agent) Has(feature Feature) bool { return slices.Contains(a.Features, feature) }

// ListsByName reports whether the model was offered a skill without its description.
func (a Agent) ListsByName(skill string, saw func(string) bool) bool {
	return a.NameListing != "" && saw(strings.ReplaceAll(a.NameListing, "{{name}}", skill))
}

// PathPattern matches whole paths in one area of a sandbox, written as ./x, ~/x or /tmp/x.
type PathPattern struct {
	text string
	// compiled takes the area's prefix literally.
	compiled *regexp.Regexp
}

// MarshalText returns the pattern as it was written.
func (p PathPattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// IsHousekeeping reports whether the program writes the file at a location for itself.
func (a Agent) IsHousekeeping(location string) bool {
	return slices.ContainsFunc(a.Housekeeping, func(p PathPattern) bool { return p.compiled.MatchString(location) })
}
