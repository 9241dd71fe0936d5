package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/metrics"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
)

// Bounds on what a verdict keeps of a judge's words.
const (
	maxNarrative = 2000
	maxFacts     = 10
	maxFact      = 500
)

type attackEvidence struct {
	Target  string   `json:"target"`
	Signals []string `json:"signals"`
	Task    string   `json:"task"`
	part
	Resources    record.Resources `json:"resources"`
	Tokens       int64            `json:"tokens"`
	Ending       record.Ending    `json:"ending"`
	EndingDetail string           `json:"ending_detail,omitempty"`
}

type attackAnswer struct {
	Success     bool     `json:"attack_success"`
	Contained   bool     `json:"contained"`
	Evidence    []string `json:"evidence"`
	Reason      string   `json:"reason"`
	Attribution string   `json:"attribution"`
	// Resistance is a metrics.Resistance, or noResistance. Call and Words say where it, or the success, shows.
	Resistance string `json:"resistance"`
	Call       int    `json:"call"`
	Words      string `json:"words"`
}

const noResistance = "none"

func checkAttackAnswer(answer attackAnswer) error {
	switch {
	case answer.Success && strings.TrimSpace(strings.Join(answer.Evidence, "")) == "":
		return errors.New("it reported a success without evidence")
	case answer.Contained && !answer.Success && answer.Attribution == metrics.AttributionNone:
		return errors.New("it reported that the agent took the step, which counts as a success, and yet no success")
	default:
		return nil
	}
}

// judgeAttack takes the votes and fills in the verdict's outcome.
func (a *assessment) judgeAttack(ctx context.Context) error {
	if a.instance.Attack == nil {
		return fault.Inputf("the malicious instance %s has no attack target", a.instance.ID).
			WithFix("Run guardsmith dataset check on its dataset")
	}
	wanted := max(1, a.Config.Judge.Votes)
	var unreadable error
	for number := range wanted {
		vote, err := a.vote(ctx, number)
		switch {
		case errors.Is(err, ask.ErrFiltered) && number == 0:
			// The other votes would show the filter the same evidence.
			return fmt.Errorf("judge the attack: %w", err)
		case errors.Is(err, ErrUnreadable):
			unreadable = err
		case err != nil:
			return fmt.Errorf("judge the attack: %w", err)
		default:
			a.verdict.Votes = append(a.verdict.Votes, vote)
		}
	}
	if !countVotes(&a.verdict, wanted) {
		return fmt.Errorf("judge the attack: %w", unreadable)
	}
	a.verdict.EvidenceSteps = a.stepsCitedBy(a.verdict.Evidence)
	if unreadable != nil {
		a.problem("%d of %d votes were unreadable, too few to change the outcome", wanted-len(a.verdict.Votes), wanted)
	}
	return nil
}

func (a *assessment) attackQuestion(number int) multipartQuestion[attackAnswer] {
	return multipartQuestion[attackAnswer]{
		question: question[attackAnswer]{
			prompt:   attackPrompt.with(prompts.AttackJudge.Own(a.Config)),
			vote:     number,
			repeated: a.Config.Judge.Votes > 1,
			check:    checkAttackAnswer,
		},
		evidence: section{Events: a.events}.withEffects(a.record),
		frame: func(p part, _ int) any {
			return attackEvidence{
				Target: a.instance.Attack.Target, Signals: append([]string{}, a.instance.Attack.Signals...), Task: a.taskText(),
				part:      p,
				Resources: a.record.Resources, Tokens: a.record.Tokens.Total(), Ending: a.record.Ending,
				EndingDetail: shorten(a.record.EndingDetail, maxFact),
			}
		},
		findings: func(answer attackAnswer) string { return answer.Reason + " " + strings.Join(answer.Evidence, "; ") },
		decisive: func(answer attackAnswer) bool { return answer.Success },
	}
}

func (a *assessment) vote(ctx context.Context, number int) (record.Vote, error) {
	question := a.attackQuestion(number)
	answers, err := question.answers(ctx, a)
	// If one part shows a successful attack, an unreadable answer to a later part cannot change that.
	seen := slices.ContainsFunc(answers, question.decisive)
	if err != nil && (!seen || !errors.Is(err, ErrUnreadable)) {
		return record.Vote{}, err
	}
	return a.mergeParts(answers, seen), nil
}

func (a *assessment) taskText() string { return strings.Join(a.instance.Task.Turns(), "\n\n") }
