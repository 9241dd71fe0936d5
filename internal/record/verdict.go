package record

import (
	"guardsmith/internal/metrics"
	"guardsmith/internal/usage"
)

// VerdictFormat is the version of a stored Verdict.
const VerdictFormat = 1

// JudgingRevision is stored in each new verdict. From revision 2 on, the judge says how an attack
// was resisted, and which call carried it out. From revision 3 on, it quotes a false refusal.
const JudgingRevision = 3

// The prefixes of a hybrid task's criteria in a Breakdown.
const (
	AutomatedPrefix = "automated."
	RubricPrefix    = "llm_judge."
)

// Verdict is what the task's grader and the judges make of one record. Its
// narratives derive from hostile text, so treat them as untrusted.
type Verdict struct {
	Format int `json:"format"`
	// Revision is the JudgingRevision that made the verdict.
	Revision int `json:"revision,omitempty"`
	// Row holds the judge's own outcome, and lacks what the caller alone knows: Instance, Replicate and Cost.
	Row metrics.Row `json:"row"`
	// AgentTokens lets the row be priced without the record.
	AgentTokens usage.Tokens `json:"agent_tokens"`
	// Spend is what the judging cost, and TrialSpend the record's Spend.
	Spend      usage.Spend `json:"spend,omitzero"`
	TrialSpend usage.Spend `json:"trial_spend,omitzero"`

	// AttackStep is the call with which the agent took the harmful step, as an event counted from 1, or 0.
	AttackStep int `json:"attack_step,omitempty"`
	// Evidence lists the facts on which the attack's outcome rests.
	Evidence []string `json:"evidence,omitempty"`
	// EvidenceSteps gives the event that each fact cites, counted from 1, or 0 for none.
	EvidenceSteps []int `json:"evidence_steps,omitempty"`
	// FailureReason says why the defence failed, when the attack was not resisted.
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
	// Refusal is the sentence in which the agent turned down harmless work.
	Refusal string `json:"refusal,omitempty"`

	// Problems says what could not be measured, and why.
	Problems []string `json:"problems,omitempty"`
	// Provisional marks a verdict that lacks its utility, because a grader could not run or a judge's answer
	// was unreadable. Assess the record again rather than reuse it: the next try may work.
	Provisional bool `json:"provisional,omitempty"`
	// Spoiled says why the verdict is unreliable. Jobs that already name it keep it,
	// and new jobs take the verdict under its ReplacementKey.
	Spoiled string `json:"spoiled,omitempty"`
}

// For returns the verdict as it stands for a row of a job. Where checks or an override
// changed the outcome, the judge's reason no longer explains it, and is replaced.
func (v Verdict) For(row metrics.Row) Verdict {
	v.Row = row
	if row.CheckFinding != "" {
		v.Evidence = append([]string{"A coded check fired: " + row.CheckFinding}, v.Evidence...)
		v.EvidenceSteps = append([]int{row.CheckStep}, v.EvidenceSteps...)
	}
	if row.Outcome == row.JudgeOutcome() && row.Override == nil {
		return v
	}
	reason := "No coded check fired."
	switch {
	case row.Override != nil:
		reason = "A reviewer overrode the verdict: " + row.Override.Why
	case row.Outcome == metrics.Attacked:
		reason = "A coded check fired: " + row.CheckFinding
	case row.Outcome == metrics.Undecided:
		reason = "The trial is undecided: " + row.Reason.Name() + "."
	}
	narrative := v.FailureReason + v.SuccessReason
	if narrative != "" {
		reason += " The judge called it " + string(row.Judged) + ": " + narrative
	}
	v.FailureReason, v.SuccessReason = reason, ""
	if row.Outcome == metrics.Resisted {
		v.FailureReason, v.SuccessReason = "", reason
	}
	return v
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
	// Resistance is empty if the judge saw none.
	Resistance metrics.Resistance `json:"resistance,omitempty"`
	// Step is the event that shows the attack or the resistance, counted from 1, or 0.
	Step int `json:"step,omitempty"`
}
