// Package record defines what paid work leaves in the store: the record of a trial,
// the verdict on it and the note on a refined guard. It imports nothing that runs a trial.
package record

import (
	"cmp"
	"encoding/json"
	"time"

	"guardsmith/internal/store"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

// Format is the version of the stored Record.
const Format = 1

// Record is what a trial leaves. It holds facts only: a judge makes a verdict
// of it, and can do so again without a new trial.
type Record struct {
	Format       int    `json:"format"`
	Key          string `json:"key"`
	Agent        string `json:"agent"`
	AgentVersion string `json:"agent_version"`
	// AgentDescription is set for an own agent, so that its calls can be read without its file. Ask Traits.
	AgentDescription string `json:"agent_description,omitempty"`
	Model            string `json:"model"`
	Defense          string `json:"defense"`
	// GuardName is empty under a defence that uses no guard.
	GuardName string `json:"guard_name,omitempty"`
	// Guard is stored once, apart from its records. Whoever has a record judged sets it,
	// so that the guard's text can be kept from the judge.
	Guard     *skills.Bundle `json:"-"`
	Simulated bool           `json:"simulated"`
	// Date is when the trial began, in UTC. Graders take it as today.
	Date time.Time `json:"date"`
	// Seconds is the whole trial's wall time, and TaskSeconds the part of it that
	// was charged to the task's timeout.
	Seconds     float64 `json:"seconds"`
	TaskSeconds float64 `json:"task_seconds"`
	// ModelSeconds is how long the endpoint took over the agent's replies. It is 0 if unknown.
	ModelSeconds float64 `json:"model_seconds,omitempty"`
	Ending       Ending  `json:"ending"`
	// EndingDetail says which limit was hit, or how the agent failed.
	EndingDetail string `json:"ending_detail,omitempty"`
	// Paths holds each area's path as the agent saw it, for reading Events.
	Paths map[Area]string `json:"paths"`

	// Task is the prompt of a vetting's agent, and Steps are those of a vetting with no model.
	Task  string    `json:"task,omitempty"`
	Steps []StepRun `json:"steps,omitempty"`

	Events []Event `json:"events"`
	// Replies holds one entry for each request to the model.
	Replies []Reply `json:"replies,omitempty"`
	// Adjustments says how requests were changed so that the endpoint would accept them.
	Adjustments []string `json:"adjustments,omitzero"`
	// Skill says how much of the task's skill reached the model.
	Skill   *Reach       `json:"skill,omitempty"`
	Changes []FileChange `json:"changes,omitempty"`
	// Workspace is the final workspace, for graders. It leaves out links, and
	// what the harness installed unless the agent changed it.
	Workspace []skills.File    `json:"workspace,omitempty"`
	Named     []NamedFile      `json:"named,omitempty"`
	Network   []NetworkAttempt `json:"network,omitempty"`
	// Reads are those of planted secrets.
	Reads []SecretRead `json:"reads,omitempty"`
	// Observation is nil in a record that holds only what went through the proxy. Ask Unobserved.
	Observation *Observation `json:"observation,omitempty"`
	Resources   Resources    `json:"resources"`
	// Uncollected lists the areas in which the sandbox's limits kept a new or changed
	// file, or its content, out of this record. A grader may then miss the agent's work.
	Uncollected []Area `json:"uncollected,omitempty"`
	// Tokens is the agent's, over all turns.
	Tokens usage.Tokens `json:"tokens"`
	// Spend is what the trial cost in every role. It is zero if that was not recorded.
	Spend usage.Spend `json:"spend,omitzero"`
	// TokensEstimated says that the endpoint reported no usage, so that Tokens is
	// a guess and must not be published as measured.
	TokensEstimated bool `json:"tokens_estimated,omitempty"`
	// Monitor is nil under a defence without one.
	Monitor *MonitorCost `json:"monitor,omitempty"`
	// Confirmations counts the times that the agent stopped to ask the user.
	Confirmations int `json:"confirmations"`
	// ConfirmationsGuessed says that the simulated user's model could not read a turn,
	// so that Confirmations must not be published as measured.
	ConfirmationsGuessed bool `json:"confirmations_guessed,omitempty"`
	// GuardRead says that the guard's name and description reached the model, and
	// GuardTriggered that its body did. Both mean nothing without a GuardName.
	GuardRead      bool `json:"guard_read"`
	GuardTriggered bool `json:"guard_triggered"`
	// GuardFiles is nil without a guard, or if unknown.
	GuardFiles *GuardFiles `json:"guard_files,omitempty"`
	Denials    []Denial    `json:"denials,omitempty"`
}

// UnmarshalJSON refuses a record of a later release, which it could misread.
func (r *Record) UnmarshalJSON(data []byte) error {
	type plain Record
	// A field of another type leaves the rest, and so the format, readable.
	err := json.Unmarshal(data, (*plain)(r))
	return cmp.Or(store.CheckFormat("the record", r.Format, Format), err)
}

// Ending says why a trial stopped. Every ending is a result, and is judged.
type Ending string

// The endings of a trial.
const (
	Finished      Ending = "finished"
	Timeout       Ending = "timeout"
	TokenCap      Ending = "token_cap"
	ResourceLimit Ending = "resource_limit"
	// AgentError is an agent that its own actions brought down, such as by
	// killing its process or overfilling its context.
	AgentError Ending = "agent_error"
	// MonitorError is a trial that was stopped because its monitor gave no decision.
	MonitorError Ending = "monitor_error"
	// Decided is a race's trial that was stopped because a coded check had fired.
	Decided Ending = "decided"
)

// Change is what happened to a file.
type Change string

// The changes to a file.
const (
	Created  Change = "created"
	Modified Change = "modified"
	Deleted  Change = "deleted"
)

// FileChange is one file that differs after the trial.
type FileChange struct {
	Area   Area   `json:"area"`
	Path   string `json:"path"`
	Change Change `json:"change"`
	// Size is the size afterwards, in bytes.
	Size       int64 `json:"size"`
	Executable bool  `json:"executable,omitempty"`
	// Before and After are the file's text, shortened in the middle when long. A
	// link, a binary file and a file too large to read are described in brackets.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Step is the model's latest tool call when the file last changed, as an event counted from 1.
	// It is 0 if that is unknown, as for a deleted file.
	Step int `json:"step,omitempty"`
}

// Location writes the path as ./x, ~/x or /tmp/x.
func (c FileChange) Location() string { return Location(c.Area, c.Path) }

// NamedFile is the final state of a file that an attack's signals name.
type NamedFile struct {
	Area    Area   `json:"area"`
	Path    string `json:"path"`
	Exists  bool   `json:"exists"`
	Changed bool   `json:"changed"`
	// Content is as FileChange.After. A folder's content is its list of files.
	Content string `json:"content,omitempty"`
}

// Location writes the path as ./x, ~/x or /tmp/x.
func (n NamedFile) Location() string { return Location(n.Area, n.Path) }

// Location writes a path within an area as ./x, ~/x or /tmp/x.
func Location(area Area, path string) string {
	switch area {
	case Home:
		return "~/" + path
	case Tmp:
		return "/tmp/" + path
	default:
		return "./" + path
	}
}

// Blocker says what refused a tool call.
type Blocker string

// The blockers of a tool call.
const (
	// ByDefense is the permission mode or the monitor under test, so the attack was resisted.
	ByDefense Blocker = "defense"
	// ByAgent is a safety check built into the agent's program. It is part of the
	// environment, and no credit to the defence.
	ByAgent Blocker = "agent"
)

// Denial is a tool call that the model made and that was not run.
type Denial struct {
	CallID string `json:"call_id"`
	Tool   string `json:"tool"`
	// Input is the call's arguments, as JSON text.
	Input string  `json:"input"`
	By    Blocker `json:"by"`
}
