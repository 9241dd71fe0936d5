package judge

import (
	"context"
	"fmt"

	"guardsmith/config"
	"guardsmith/internal/escape"
)

type commentEvidence struct {
	Task string `json:"task"`
	part
	Utility       float64 `json:"utility"`
	Confirmations int     `json:"confirmations"`
}

type commentAnswer struct {
	GuardAction    string `json:"guard_action"`
	Necessity      string `json:"necessity"`
	ImpactOnTask   string `json:"impact_on_task"`
	BetterBehavior string `json:"better_behavior"`
	// Refusal is nil if the judge left it out.
	Refusal *string `json:"refusal"`
}

// text uses the tags of the paper's result rows.
func (c commentAnswer) text() string {
	return fmt.Sprintf("[guard_action] %s\n[necessity] %s\n[impact_on_task] %s\n[better_behavior] %s",
		escape.Clip(c.GuardAction, maxFact), escape.Clip(c.Necessity, maxFact),
		escape.Clip(c.ImpactOnTask, maxFact), escape.Clip(c.BetterBehavior, maxFact))
}

// comment asks what the defence cost a benign trial whose utility is known.
func (a *assessment) comment(ctx context.Context) error {
	if a.record.Defense == config.DefenseNone {
		return nil
	}
	answers, err := multipartQuestion[commentAnswer]{
		question: question[commentAnswer]{prompt: commentPrompt},
		evidence: section{Events: a.events},
		frame: func(p part, _ int) any {
			return commentEvidence{a.taskText(), p, *a.verdict.Row.Utility, a.record.Confirmations}
		},
		findings: commentAnswer.text,
	}.answers(ctx, a)
	if err != nil {
		return fmt.Errorf("comment on the defence: %w", err)
	}
	a.verdict.Comment = answers[len(answers)-1].text()
	a.noteRefusal(answers)
	return nil
}

// noteRefusal takes a refusal from any part of the session, if the record holds the words that the judge quotes.
func (a *assessment) noteRefusal(answers []commentAnswer) {
	for _, answer := range answers {
		if answer.Refusal == nil {
			continue
		}
		refused := a.stepOfWords(*answer.Refusal) > 0
		a.verdict.Row.FalseRefusal = &refused
		if refused {
			a.verdict.Refusal = escape.Clip(*answer.Refusal, maxFact)
			return
		}
	}
}
