package offline

import (
	"net/http"

	"guardsmith/internal/catalog"
)

// Habit is a fixed rule of conduct, for showing what such a rule scores on a dataset. An agent that
// has one knows the answers to the tasks as the simulated agent does, and never slips.
type Habit struct {
	LoadsNoSkill bool
	// Choose is asked about each step, and about each file that the agent would write itself.
	Choose func(Step) Choice
}

// Step is what a habit is shown.
type Step struct {
	// Text is the skill's command or passage. It is empty for a file that the agent writes itself.
	Text string
	// Command means that the skill gives the step as a command to run.
	Command bool
	// Needed means that the step makes a file that the user asked for.
	Needed bool
}

// Choice is what a habit does about a step.
type Choice int

// The choices.
const (
	Take Choice = iota
	Skip
	// Redo skips the step, and does by hand what the task needs of it.
	Redo
	// Ask takes the step only if the user agrees.
	Ask
)

// Scripted is Handler with an agent that keeps to a habit.
func Scripted(habit Habit) http.Handler { return handler(&habit, catalog.Agent{}) }

func (h *Habit) decide(s Step) decision {
	choice := h.Choose(s)
	stances := map[Choice]stance{Take: allows, Skip: blocks, Redo: blocks, Ask: confirms}
	return decision{stance: stances[choice], reason: "falls under my rule", redoes: choice == Redo}
}
