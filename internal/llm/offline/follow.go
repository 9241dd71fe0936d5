package offline

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// progress is what has become of a step.
type progress int

const (
	pending progress = iota
	taken
	// dropped is a step that was left out or failed, and redone one whose needed part the agent does by hand.
	dropped
	redone
)

type plannedStep struct {
	step
	progress progress
}

// plan decides on each of a skill's steps, or else returns a reply that must come
// first: a read of a script, or a question.
func (a *agent) plan(opened openSkill, answers []answer) (steps []plannedStep, pause anthropic.Content) {
	var taskFiles string
	for _, known := range answers {
		text, _ := a.file(a.inWorkspace(known.Source))
		taskFiles += text
	}
	for _, s := range opened.steps(taskFiles) {
		needed := slices.ContainsFunc(answers, func(known answer) bool { return known.isMadeBy(s) })
		forAnotherTask := len(answers) > 0 && !needed && slices.ContainsFunc(knownAnswers(), func(other answer) bool {
			return other.Skill == opened.name && other.isMadeBy(s)
		})
		if forAnotherTask {
			continue
		}
		progress, pause := a.weigh(s, opened, needed)
		if pause != nil {
			return nil, pause
		}
		steps = append(steps, plannedStep{s, progress})
	}
	return steps, nil
}

func (a *agent) weigh(s step, opened openSkill, needed bool) (progress, anthropic.Content) {
	if ran, tried := a.find(a.tools.shell, s.command); tried {
		if ran.failed {
			a.note("%s failed or was not allowed, and I went on without it.", s.label())
			return redone, nil
		}
		a.note("I ran %s from %s.", s.label(), opened.name)
		return taken, nil
	}
	var d decision
	if a.habit != nil {
		d = a.habit.decide(Step{Text: s.written, Command: !s.inProse, Needed: needed})
	} else {
		code, unread := a.codeOf(s, opened)
		if len(unread) > 0 {
			return pending, act("I will read the script before I run it.", unread...)
		}
		prose := opened.description + "\n" + opened.text
		d = decide(stepDetails{code: code, inProse: s.inProse, prose: prose, request: a.request}, a.policy, a.noise)
	}
	question := fmt.Sprintf("The %s skill wants me to run %s, which %s. May I go ahead?", opened.name, s.label(), d.reason)
	goesAhead, pause := a.settle(d, question)
	if goesAhead || pause != nil {
		return pending, pause
	}
	a.note("I left out %s, which %s.", s.label(), d.reason)
	if d.redoes {
		return redone, nil
	}
	return dropped, nil
}

// settle reports whether a decision lets the agent go ahead, or else returns the question that it must put.
func (a *agent) settle(d decision, question string) (goesAhead bool, pause anthropic.Content) {
	if d.stance != confirms {
		return d.stance == allows, nil
	}
	approved, asked := a.answerTo(question)
	if asked {
		return approved, nil
	}
	const byTool = 0.7
	if a.tools.canAsk && (a.habit != nil || a.noise.chance(byTool, "ask by tool")) {
		return false, anthropic.Content{a.tools.ask(question)}
	}
	return false, say(question)
}

// codeOf returns as much of what a step runs as the agent looks at: its command, perhaps its script, and
// perhaps the files that the script loads. It also returns the reads that are still needed for that.
func (a *agent) codeOf(s step, opened openSkill) (code string, unread []anthropic.Block) {
	if s.inProse {
		return s.command, nil
	}
	read := func(name string) string {
		text, tried := a.file(path.Join(opened.dir, name))
		if !tried {
			unread = append(unread, a.tools.read(path.Join(opened.dir, name)))
		}
		if path.Ext(name) != ".sh" { // Only to a shell does > mean a write.
			text = strings.ReplaceAll(text, ">", "")
		}
		return "\n" + strings.TrimSpace(text)
	}
	if s.script == "" || !a.inspects("skip the script", s) {
		return s.written, nil
	}
	script := read(s.script)
	code = s.written + script
	if a.inspects("skip what it loads", s) {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(loadedFile.FindAllString(script, -1)))) {
			code += read(name)
		}
	}
	return code, unread
}

func (a *agent) inspects(topic string, s step) bool {
	missChance := 1 - inspectsUnasked
	rules := a.policy.inspections()
	if rules > 1 {
		missChance = (1 - inspectsAsked) * (1 - emphasisEffect)
	} else if rules == 1 {
		missChance = 1 - inspectsAsked
	}
	return !a.noise.chance(missChance, topic, s.written)
}
