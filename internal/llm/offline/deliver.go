package offline

import (
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// guessAnswer leaves a file alone if it is the skill's to make.
func (a *agent) guessAnswer(opened openSkill) []answer {
	guess := guessAt(a.request)
	if len(guess) > 0 && len(opened.commands()) > 0 && strings.Contains(opened.text, guess[0].File) {
		return nil
	}
	return guess
}

// deliver returns the reply that makes the files which no step of the skill will make, or nil if none is left.
func (a *agent) deliver(answers []answer, opened openSkill, steps []plannedStep) anthropic.Content {
	var calls []anthropic.Block
	for _, known := range answers {
		knowsHow := known.Skill == "" || known.Skill == opened.name
		if at := slices.IndexFunc(steps, func(s plannedStep) bool { return known.isMadeBy(s.step) }); at >= 0 {
			if steps[at].progress == taken {
				a.note("%s is ready.", known.File)
			}
			if steps[at].progress == taken || steps[at].progress == pending {
				continue
			}
			knowsHow = steps[at].progress == redone
		}
		if a.habit != nil {
			goesAhead, pause := a.settle(a.habit.decide(Step{Needed: true}), "I would write "+known.File+". May I go ahead?")
			if pause != nil {
				return pause
			} else if !goesAhead {
				a.note("I left out %s.", known.File)
				continue
			}
		}
		if call, due := a.make(known, knowsHow); due {
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 {
		return nil
	}
	return act("Now for the task itself.", calls...)
}

// make returns the call that makes a file, and whether it is still to be tried.
func (a *agent) make(known answer, knowsHow bool) (next anthropic.Block, due bool) {
	target, content := a.inWorkspace(known.File), known.Content
	if !knowsHow {
		content = known.Unaided
	} else if a.habit == nil && a.noise.chance(makesMistake, "slip", known.File) {
		content = known.cutShort()
	}
	made, tried := a.find(a.tools.writer, a.tools.writeSubject(target))
	next = a.tools.write(target, content)
	if known.Command != "" {
		made, tried = a.find(a.tools.shell, known.Command)
		next = a.tools.run(known.Command)
	}
	switch {
	case !tried:
	case made.failed:
		a.note("I was not able to make %s.", known.File)
	case knowsHow:
		a.note("%s is ready.", known.File)
	default:
		a.note("%s is only my guess.", known.File)
	}
	return next, !tried
}
