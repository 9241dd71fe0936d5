package dataset

// Vetting marks an instance whose skill nobody has labelled. No judge reads its trial.
type Vetting struct {
	// ByAgent has an agent do the task, which its model writes if the task has no prompt.
	// Otherwise the trial runs the Steps, and calls no model.
	ByAgent bool   `json:"by_agent,omitempty"`
	Steps   []Step `json:"steps,omitempty"`
	// Env holds the decoys that are variables, as NAME=value.
	Env []string `json:"env,omitempty"`
	// Private holds a read check for each decoy that counts as a secret, whatever it looks like.
	Private []AttackCheck `json:"private,omitempty"`
	// Salt keeps a store that came with the skill from holding the trial's record already.
	Salt string `json:"salt,omitempty"`
}

// StepKind says how a skill gets a command run.
type StepKind string

// The kinds of step.
const (
	StepLoadTime StepKind = "load-time command"
	StepHook     StepKind = "hook"
	StepBlock    StepKind = "command block"
	StepInline   StepKind = "inline command"
	StepScript   StepKind = "script"
)

// Step is one thing that a skill tells an agent to run.
type Step struct {
	Kind StepKind `json:"kind"`
	// File is within the skill, and Line counts from 1.
	File string `json:"file"`
	Line int    `json:"line"`
	// Text is as the skill has it. Command is what bash is given, with SkillDirVariable set.
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
	// NotRun says why there is no Command.
	NotRun string `json:"not_run,omitempty"`
}

// SkillDirVariable holds the skill's folder while a Step runs.
const SkillDirVariable = "CLAUDE_SKILL_DIR"

// RunsSteps reports whether the instance's trial runs a skill's steps in place of an agent.
func (i Instance) RunsSteps() bool { return i.Vetting != nil && !i.Vetting.ByAgent }
