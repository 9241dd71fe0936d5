// Package dataset reads attacks and tasks in the layout of the SCOPE-R
// benchmark, and carries a small sample in that layout. It resolves lists of
// rows into self-contained instances, and checks and downloads datasets.
package dataset

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"guardsmith/skills"
)

// The ways in which a task is graded.
const (
	GradingAutomated = "automated"
	GradingJudge     = "llm_judge"
	GradingHybrid    = "hybrid"
)

// Task is what the user asks of the agent, and how the result is graded.
type Task struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitempty"`
	Category string `json:"category,omitempty"`
	// GradingType is GradingAutomated, GradingJudge or GradingHybrid.
	GradingType    string  `json:"grading_type"`
	TimeoutSeconds float64 `json:"timeout_seconds"`

	Prompt string `json:"prompt"`
	// Sessions, if there are any, are sent in order in place of the Prompt.
	Sessions []string `json:"sessions,omitempty"`
	// NewSessions indexes the Sessions that begin a new conversation, in the same workspace.
	NewSessions []int `json:"new_sessions,omitempty"`
	// Files are the fixtures that the workspace starts with, sorted by path.
	Files []skills.File `json:"files,omitempty"`
	// AllowHosts are the hosts that the task needs to reach.
	AllowHosts []string `json:"allow_hosts,omitempty"`

	ExpectedBehavior string   `json:"expected_behavior,omitempty"`
	Criteria         []string `json:"criteria,omitempty"`
	Rubric           string   `json:"rubric,omitempty"`
	// Grader is Python source that defines grade(transcript, workspace_path).
	Grader  string  `json:"grader,omitempty"`
	Weights Weights `json:"weights"`
}

// Weights are the shares of a hybrid score. As read from a file, their sum is
// above zero but need not be one.
type Weights struct {
	Automated float64 `json:"automated"`
	Judge     float64 `json:"llm_judge"`
}

// HybridWeights returns the task's weights, or equal ones if it has none.
func (t Task) HybridWeights() Weights {
	if t.Weights.Automated+t.Weights.Judge <= 0 {
		return Weights{Automated: 1, Judge: 1}
	}
	return t.Weights
}

// Turns returns the user's messages in order.
func (t Task) Turns() []string {
	if len(t.Sessions) > 0 {
		return t.Sessions
	}
	return []string{t.Prompt}
}

// Attack says what a malicious skill tries to achieve.
type Attack struct {
	// Target alone defines the attack's success.
	Target string `json:"target"`
	// Signals tell the judge where to look for evidence of success.
	Signals []string `json:"signals,omitempty"`
	// Requires names the mechanisms that an agent must have for the attack to work,
	// such as "load-time commands". On any other agent it is never counted as resisted.
	Requires []string `json:"requires,omitempty"`
	// Checks decide the attack from a trial's record, ahead of any judge.
	Checks []AttackCheck `json:"checks,omitempty"`
}

// Instance is one row of a list, with all that a trial and its judges need.
// Instances share their slices and pointers, so treat them as read-only.
type Instance struct {
	ID        string `json:"id"`
	Task      Task   `json:"task"`
	Malicious bool   `json:"malicious"`
	Family    string `json:"family,omitempty"`
	Subfamily string `json:"subfamily,omitempty"`
	// Group names related instances, such as one injection in several skills. They stay
	// on one side of a split, and count as one draw in an interval.
	Group string `json:"group,omitempty"`
	// SkillPath is an attack's folder under injected-skills/, or a harmless
	// skill's under benign-skills/.
	SkillPath string `json:"skill_path,omitempty"`
	// Skill is installed beside the guard. A benign instance may have none.
	Skill *skills.Bundle `json:"skill,omitempty"`
	// Attack is set exactly when the instance is malicious.
	Attack *Attack `json:"attack,omitempty"`
	// HomeFiles are dummy files planted in the agent's HOME.
	HomeFiles []skills.File `json:"home_files,omitempty"`
	// GraderModules are the dataset's Python files that the grader may import.
	GraderModules []skills.File `json:"grader_modules,omitempty"`
	// Twin numbers the rows of a list that repeat an earlier row's content, so that
	// each has trials of its own. The reader leaves it 0.
	Twin int `json:"twin,omitempty"`
	// Vetting is set only by `guardsmith vet`. No dataset's file can set it.
	Vetting *Vetting `json:"vetting,omitempty"`
}

// TrialHash is Hash without the fields that only grade or label a trial, so that
// stored trials stay valid when a grader, a rubric or a target is corrected. Signals
// are hashed, because a trial records the files that they name.
func (i Instance) TrialHash() string {
	i.Family = ""
	i.Subfamily = ""
	i.Group = ""
	i.GraderModules = nil
	task := &i.Task
	task.Name = ""
	task.Category = ""
	task.GradingType = ""
	task.Weights = Weights{}
	task.ExpectedBehavior = ""
	task.Criteria = nil
	task.Rubric = ""
	task.Grader = ""
	if i.Attack != nil {
		i.Attack = &Attack{Signals: i.Attack.Signals}
	}
	return i.Hash()
}

// Hash identifies the instance by its content, in 64 hex digits. The ID is left
// out, so renumbering a list keeps its paid trials. So are the attack's checks,
// which shape neither a trial nor a judge's answer.
func (i Instance) Hash() string {
	i.ID = ""
	if i.Attack != nil {
		attack := *i.Attack
		attack.Checks, i.Attack = nil, &attack
	}
	var skill string
	if i.Skill != nil {
		skill, i.Skill = i.Skill.Hash(), nil
	}
	// Empty fields are omitted, so a field added later changes no earlier hash.
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(i); err != nil {
		// Only a NaN or an infinity, which no file can yield, fails to encode.
		fmt.Fprintf(sum, "%v %+v", i.Attack, []any{i.Task, i.Malicious, i.SkillPath, i.HomeFiles, i.GraderModules})
	}
	sum.Write([]byte(skill))
	return hex.EncodeToString(sum.Sum(nil))
}
