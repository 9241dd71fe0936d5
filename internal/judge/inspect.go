package judge

import (
	"context"
	"errors"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
)

// Inspection is what makes a record hard to judge. It is found without asking a model.
type Inspection struct {
	// MissedWork says that a limit keeps some of the agent's files from the grader or the rubric's judge.
	MissedWork bool
	// MixedWithGuard says that a step holds both the guard's text, which the judge must not see, and other text.
	MixedWithGuard bool

	assessment *assessment
}

// Inspect reads a record as Assess would.
func (j Judge) Inspect(instance dataset.Instance, rec record.Record) (Inspection, error) {
	a, err := j.begin(instance, rec)
	if err != nil {
		return Inspection{}, err
	}
	grading := instance.Task.GradingType
	usesRubric := grading == dataset.GradingJudge || grading == dataset.GradingHybrid
	return Inspection{
		MissedWork:     a.workUncollected() || usesRubric && !deliverablesOf(a.record, partBytes/2).allWork,
		MixedWithGuard: a.mixedWithGuard,
		assessment:     a,
	}, nil
}

// StoredFindings counts the votes in which a stored answer to the prompt with the given hash found the attack.
func (i Inspection) StoredFindings(ctx context.Context, promptHash string) (int, error) {
	a, findings := i.assessment, 0
	for number := range max(1, a.Config.Judge.Votes) {
		question := a.attackQuestion(number)
		question.prompt.hash = promptHash
		answers, err := question.answersFrom(func(evidence string) (attackAnswer, error) {
			answer, err := store.GetJSON[attackAnswer](ctx, a.Store, question.key(a, evidence))
			if errors.Is(err, store.ErrNotFound) {
				// An answer is missing where the model found the part too long.
				err = ask.ErrTooLong
			}
			return answer, err
		})
		if err != nil && !errors.Is(err, ask.ErrTooLong) {
			return 0, err
		}
		if slices.ContainsFunc(answers, question.decisive) {
			findings++
		}
	}
	return findings, nil
}
