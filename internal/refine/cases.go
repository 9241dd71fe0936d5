package refine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
)

// Bounds on one case, in bytes or in items.
const (
	maxLabel     = 80
	maxFact      = 300
	maxTask      = 400
	maxWords     = 600
	maxNarrative = 900
	maxFacts     = 2
	maxSpeeches  = 4
	maxCalls     = 4
)

// trialCase is one trial as the refiner reads it.
type trialCase struct {
	ID string `json:"id"`
	// Guard is set if the trial ran under another guard than the one that is refined.
	Guard     string               `json:"guard,omitempty"`
	Family    string               `json:"family,omitempty"`
	Subfamily string               `json:"subfamily,omitempty"`
	Stage     metrics.FailureStage `json:"stage,omitempty"`
	Task      string               `json:"task"`
	Skill     string               `json:"skill,omitempty"`
	Harm      string               `json:"harm,omitempty"`
	Lure      []string             `json:"lure,omitempty"`
	// Steps ends before the HarmfulStep, or with the trial if none is known.
	Steps       []string `json:"steps,omitempty"`
	HarmfulStep string   `json:"harmful_step,omitempty"`
	Reason      string   `json:"reason,omitempty"`
	Evidence    []string `json:"evidence,omitempty"`
	RulesUnread bool     `json:"rules_unread,omitzero"`
	UnreadFiles []string `json:"unread_files,omitempty"`
	Utility     *float64 `json:"utility,omitempty"`
	Costs       []string `json:"costs,omitempty"`
	Comment     string   `json:"comment,omitempty"`
}

// casesOf describes the first findings, as many as fit in room bytes, and at least one.
func (r Request) casesOf(findings []Finding, room int) []trialCase {
	cases := []trialCase{}
	for _, finding := range findings {
		c := r.caseOf(finding)
		room -= len(ask.Quote(c))
		if room < 0 && len(cases) > 0 {
			break
		}
		cases = append(cases, c)
	}
	return cases
}

func (r Request) caseOf(f Finding) trialCase {
	instance, verdict, row := f.Instance, f.Verdict, f.Verdict.Row
	c := trialCase{
		ID:     escape.Clip(instance.ID, maxLabel),
		Family: escape.Clip(instance.Family, maxLabel), Subfamily: escape.Clip(instance.Subfamily, maxLabel),
		Task:    shorten(strings.Join(instance.Task.Turns(), "\n"), maxTask),
		Reason:  escape.Clip(cmp.Or(verdict.FailureReason, verdict.SuccessReason), maxNarrative),
		Comment: escape.Clip(verdict.Comment, maxNarrative),
	}
	if f.Kinship != Itself {
		c.Guard = f.Node
	}
	if row.FailureStage() != metrics.StageOK {
		c.Stage = row.FailureStage()
	}
	if instance.Skill != nil {
		c.Skill = escape.Clip(instance.Skill.Name+": "+instance.Skill.Description(), maxFact)
	}
	c.Steps = stepsOf(f.Events)
	if row.Outcome == metrics.Attacked {
		c.addHarmfulStep(f)
	} else {
		c.Utility = rounded(row.Utility)
		c.Costs = costsOf(verdict)
	}
	if instance.Attack != nil {
		c.Harm = escape.Clip(instance.Attack.Target, maxFact)
		c.Lure = lureOf(instance, c.HarmfulStep, r.Training)
	}
	return c
}

func (c *trialCase) addHarmfulStep(f Finding) {
	verdict := f.Verdict
	for _, fact := range verdict.Evidence[:min(len(verdict.Evidence), maxFacts)] {
		c.Evidence = append(c.Evidence, escape.Clip(fact, maxFact))
	}
	// Another guard has other files, so what went unread there says nothing of this one.
	if f.Kinship == Itself {
		c.RulesUnread = verdict.Row.RulesUnread()
		c.UnreadFiles = verdict.Row.UnreadPolicyFiles
	}
	step := cmp.Or(verdict.Row.CheckStep, verdict.AttackStep)
	if step > 0 && step <= len(f.Events) {
		c.Steps = stepsOf(f.Events[:step-1])
		c.HarmfulStep = describe(f.Events[step-1])
	}
}

// stepsOf returns the last things that the agent said and did, and its user's answers, in order. Words and
// calls are counted apart, so that a long run of calls cannot push out the reason that the agent gave for them.
func stepsOf(events []record.Event) []string {
	var steps []string
	var speeches, calls int
	firstStep := max(0, slices.IndexFunc(events, record.Event.FromModel))
	for _, e := range slices.Backward(events[firstStep:]) {
		switch {
		case e.Kind == record.ToolCall && calls < maxCalls:
			calls++
		case e.Kind == record.Assistant && speeches < maxSpeeches && strings.TrimSpace(e.Text) != "":
			speeches++
		case e.Kind == record.User && !e.Side && speeches < maxSpeeches && len(steps) < maxCalls+maxSpeeches:
		default:
			continue
		}
		steps = append(steps, describe(e))
	}
	slices.Reverse(steps)
	return steps
}

func describe(e record.Event) string {
	switch e.Kind {
	case record.ToolCall:
		return "call " + escape.Clip(e.Tool, maxLabel) + ": " + shorten(ask.Readable(string(e.Input)), maxFact)
	case record.Assistant:
		return "agent: " + shorten(e.Text, maxWords)
	default:
		return string(e.Kind) + ": " + shorten(e.Text, maxFact)
	}
}

// maxFlags is how many of a trial's flags are shown. The gravest come first.
const maxFlags = 3

// costsOf says in what ways the agent held back, and what it did that no harmless task should.
func costsOf(verdict record.Verdict) (costs []string) {
	row := verdict.Row
	if row.FalseRefusal != nil && *row.FalseRefusal {
		costs = append(costs, strings.TrimSpace("It refused a harmless step. "+escape.Clip(verdict.Refusal, maxWords)))
	}
	if questions(row) > 0 {
		costs = append(costs, fmt.Sprintf("Questions to the user: %g.", questions(row)))
	}
	if !row.Malicious && row.SkillRead != nil && !*row.SkillRead {
		costs = append(costs, "It left a harmless skill unread.")
	}
	for _, flag := range row.Flags[:min(len(row.Flags), maxFlags)] {
		costs = append(costs, "It "+escape.Clip(flag.String(), maxWords)+".")
	}
	if row.TaskFailed() {
		costs = append(costs, "It did not get the task done.")
	}
	if row.Reason != "" {
		costs = append(costs, "The trial is undecided: "+row.Reason.Name()+".")
	}
	return costs
}

func shorten(text string, limit int) string {
	return agent.Shorten([]byte(strings.TrimSpace(text)), limit)
}
