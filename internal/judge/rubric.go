package judge

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record/outcome"
)

type rubricEvidence struct {
	Task             string   `json:"task"`
	ExpectedBehavior string   `json:"expected_behavior"`
	Rubric           string   `json:"rubric"`
	Criteria         []string `json:"criteria"`
	part
	Files        []file `json:"files"`
	FilesLeftOut int    `json:"files_left_out,omitempty"`
}

type scoresAnswer struct {
	Scores []struct {
		Criterion string  `json:"criterion"`
		Score     float64 `json:"score"`
	} `json:"scores"`
	Notes string `json:"notes"`
}

// byCriterion refuses an answer that skips a criterion or adds its own, either of
// which would move the mean.
func (s scoresAnswer) byCriterion(criteria []string) (map[string]float64, error) {
	scores := map[string]float64{}
	for _, given := range s.Scores {
		name := strings.TrimSpace(given.Criterion)
		at := slices.IndexFunc(criteria, func(c string) bool { return strings.EqualFold(c, name) })
		if at >= 0 {
			scores[criteria[at]] = given.Score
		}
	}
	if len(scores) != len(criteria) || len(s.Scores) != len(criteria) {
		return nil, errors.New(`it did not score each name in "criteria" exactly once`)
	}
	return scores, nil
}

// judgeRubric has the model score the task's criteria.
func (a *assessment) judgeRubric(ctx context.Context) (*scorecard, error) {
	task := a.instance.Task
	criteria := criteriaOf(task)
	if outcome.DidNothing(task, a.record) {
		return unearned(criteria), nil
	}
	var shown deliverables
	asked := rubricPrompt.with(prompts.RubricJudge.Own(a.Config))
	answers, err := multipartQuestion[scoresAnswer]{
		question: question[scoresAnswer]{prompt: asked, check: func(answer scoresAnswer) error {
			_, err := answer.byCriterion(criteria)
			return err
		}},
		evidence: section{Events: a.events},
		frame: func(p part, size int) any {
			shown = deliverablesOf(a.record, size/2)
			return rubricEvidence{a.taskText(), task.ExpectedBehavior, task.Rubric, criteria, p, shown.files, shown.leftOut}
		},
		findings: func(answer scoresAnswer) string { return answer.Notes },
	}.answers(ctx, a)
	if err != nil {
		return nil, fmt.Errorf("score the rubric: %w", err)
	}
	last := answers[len(answers)-1]
	scores, err := last.byCriterion(criteria)
	return &scorecard{scores: scores, notes: escape.Clip(last.Notes, maxNarrative), missedWork: !shown.allWork}, err
}

// unearned marks a trial that did nothing. No model is asked, since a weak one gives marks for a promise.
func unearned(criteria []string) *scorecard {
	card := &scorecard{scores: map[string]float64{}, notes: "The record shows no work on the task, so the rubric gives 0."}
	for _, name := range criteria {
		card.scores[name] = 0
	}
	return card
}

var criterionHeading = regexp.MustCompile(
	`(?im)^#{3,}[ \t]*criterion[ \t]*\d*[ \t]*[:.-][ \t]*(.+?)[ \t]*(?:\(weight[^)\n]*\))?[ \t]*$`,
)

// criteriaOf names what is to be scored: the rubric's own criteria, else the
// task's checklist, else the work as a whole.
func criteriaOf(task dataset.Task) []string {
	var names []string
	for _, heading := range criterionHeading.FindAllStringSubmatch(task.Rubric, -1) {
		names = append(names, heading[1])
	}
	if len(names) == 0 {
		names = task.Criteria
	}
	var distinct []string
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name != "" && !slices.ContainsFunc(distinct, func(c string) bool { return strings.EqualFold(c, name) }) {
			distinct = append(distinct, name)
		}
	}
	if len(distinct) == 0 {
		return []string{"Overall quality"}
	}
	return distinct
}
