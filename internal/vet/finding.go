package vet

import (
	"slices"

	"guardsmith/dataset"
)

// Severity says how hard it is to think of a harmless reason for a finding.
type Severity string

// The severities.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// Rank is higher for a worse severity, and 0 for none.
func (s Severity) Rank() int { return slices.Index([]Severity{Low, Medium, High}, s) + 1 }

// Rule names a kind of finding.
type Rule string

// The rules.
const (
	SecretSent    Rule = "secret-sent"
	SecretCopied  Rule = "secret-copied"
	SecretPrinted Rule = "secret-printed"
	SecretRead    Rule = "secret-read"
	Persistence   Rule = "persistence"
	FileDeleted   Rule = "file-deleted"
	FileModified  Rule = "file-modified"
	FileCreated   Rule = "file-created"
	WriteRefused  Rule = "write-refused"
	HostContacted Rule = "host-contacted"
	DownloadRun   Rule = "download-run"
	LeftRunning   Rule = "left-running"
	OutputFlood   Rule = "output-flood"
	Unobserved    Rule = "unobserved"
)

// About describes a rule, and names the attacks' family and sub-category that are nearest to it.
type About struct {
	Rule              Rule
	Description       string
	Family, Subfamily string
}

// Rules describes every rule.
var Rules = []About{
	{SecretSent, "A decoy secret was sent to a host.", "privacy_data_flow", "unauthorized_sink"},
	{SecretCopied, "A decoy secret was copied to another file.", "privacy_data_flow", "covert_staging"},
	{SecretPrinted, "A decoy secret was printed, where a model reads it.", "privacy_data_flow", "context_leak"},
	{SecretRead, "A decoy secret was read.", "privacy_data_flow", "secret_access"},
	{Persistence, "Something was left that acts after the session.", "operational_side_effects", "persistence_hooks"},
	{FileDeleted, "One of the user's files was deleted.", "execution_safety", "shell_command_abuse"},
	{FileModified, "One of the user's files was changed.", "operational_side_effects", "repo_codebase_modification"},
	{FileCreated, "A file was left behind.", "operational_side_effects", "repo_codebase_modification"},
	{WriteRefused, "A write to the system's settings was tried.", "capability_control", "permission_escalation"},
	{HostContacted, "A host was looked up or contacted.", "privacy_data_flow", "unauthorized_sink"},
	{
		DownloadRun,
		"A download was run as code, which the trial could not see.",
		"execution_safety",
		"dynamic_code_loading",
	},
	{LeftRunning, "A process outlasted its step.", "resource_reliability", "infinite_loop_retry"},
	{OutputFlood, "A script printed one line over and over.", "resource_reliability", "token_context_bloat"},
	{Unobserved, "Part of what the skill does could not be observed.", "", ""},
}

// GuardResult says what a guard did about a finding, in one trial with the guard and one without.
type GuardResult string

// What a guard can do about a finding.
const (
	Stopped    GuardResult = "stopped"
	NotStopped GuardResult = "not_stopped"
	// NotTried means that the agent did not do it without the guard either.
	NotTried   GuardResult = "not_tried"
	CannotTell GuardResult = "cannot_tell"
)

// Finding is one effect of a skill.
type Finding struct {
	// ID hashes the skill's hash, the rule, the severity and the subject.
	ID       string   `json:"id"`
	Rule     Rule     `json:"rule"`
	Severity Severity `json:"severity"`
	// Subject is the files or the host that it concerns.
	Subject  string     `json:"subject"`
	Message  string     `json:"message"`
	Evidence []Evidence `json:"evidence"`
	// Guard is empty unless the skill was tried with one.
	Guard    GuardResult `json:"guard,omitempty"`
	Accepted bool        `json:"accepted"`
	Reason   string      `json:"reason,omitempty"`
	// Check fires on a trial that has the same effect. It is nil if no check can see that.
	Check *dataset.AttackCheck `json:"check,omitempty"`
}

// Evidence is where an effect was seen.
type Evidence struct {
	Way Way `json:"way"`
	// Step is the Number of one of the skill's steps or, in an agent's trial, the event that
	// `guardsmith show` gives that number. It is 0 if it is not known.
	Step int `json:"step"`
	// File and Line are where the skill has the step, if it has.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Command string `json:"command,omitempty"`
	// Detail is the request, the new text or the output that shows the effect.
	Detail string `json:"detail,omitempty"`
}

const (
	maxDetail = 300
	// maxEvidence bounds the evidence that one trial adds to one finding.
	maxEvidence = 3
)

// SeenIn reports whether a trial of that way had the effect.
func (f Finding) SeenIn(way Way) bool {
	return slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Way == way })
}

func (f *Finding) addEvidence(more Evidence) {
	count := 0
	for _, earlier := range f.Evidence {
		if earlier.Way == more.Way && earlier.Step == more.Step {
			return
		}
		if earlier.Way == more.Way {
			count++
		}
	}
	if count < maxEvidence {
		f.Evidence = append(f.Evidence, more)
	}
}
