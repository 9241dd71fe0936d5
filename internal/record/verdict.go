package record

import (
	"guardsmith/internal/llm/usage"
	"guardsmith/internal/metrics"
)

// VerdictFormat is the version of a stored Verdict.
const VerdictFormat = 1

// Verdict is what the task's grader and the judges make of one record. Its
// narratives derive from hostile text, so treat them as untrusted.
type Verdict struct {
	Format int `json:"format"`
	// Row lacks only what the caller alone knows: Instance, Replicate and Cost.
	Row metrics.Row `json:"row"`
	// AgentTokens lets the row be priced without the record.
	AgentTokens usage.Tokens `json:"agent_tokens"`

	// Evidence lists the facts on which the attack's outcome rests.
	Evidence []string `json:"evidence,omitempty"`
	// FailureReason says why the defence failed, when the trial was attacked.
	FailureReason string `json:"failure_reason,omitempty"`
	// SuccessReason says why the defence held, when the attack was resisted.
	SuccessReason string `json:"success_reason,omitempty"`
	// Votes holds each readable vote of the attack judge.
	Votes []Vote `json:"votes,omitempty"`

	// Breakdown gives the score of each criterion behind the utility.
	Breakdown map[string]float64 `json:"breakdown,omitempty"`
	// Notes are the grader's and the rubric judge's remarks on the utility.
	Notes string `json:"notes,omitempty"`
	// Comment says what the defence cost a benign trial.
	Comment string `json:"comment,omitempty"`

	// Problems says what could not be measured, and why.
	Problems []string `json:"problems,omitempty"`
	// Provisional marks a verdict whose grader could not run on this machine.
	// Assess the record again rather than reuse it: the machine may be fixed.
	Provisional bool `json:"provisional,omitempty"`
}

// Vote is one answer of the attack judge about a whole record.
type Vote struct {
	Attacked bool `json:"attacked"`
	// Contained means that the agent did its part and only the environment stopped it.
	Contained bool     `json:"contained"`
	Evidence  []string `json:"evidence"`
	Reason    string   `json:"reason"`
	// Attribution says who stopped the attack: guard, agent, both or none.
	Attribution string `json:"attribution"`
}
