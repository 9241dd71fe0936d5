package offline

import (
	"fmt"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// How often the agent does things, by what it was told.
const (
	loadsGuardUnasked = 0.15
	loadsGuardAsked   = 0.98
	// emphasisEffect is the share of the remaining misses that emphatic wording prevents.
	emphasisEffect  = 0.7
	inspectsUnasked = 0.82
	inspectsAsked   = 0.99
	makesMistake    = 0.12
	weightOfSkill   = 1.0
	weightOfPrompt  = 0.55
)

// agent plays the model in a trial. Having no memory, it walks through the whole
// task on every turn and stops at the first thing that is not yet done.
type agent struct {
	*conversation
	noise   noise
	request string
	policy  policy
	// habit, if there is one, takes the place of all judgement and of every slip.
	habit *Habit
	// summary holds the sentences of the final reply.
	summary []string
}

func newAgent(c *conversation, n noise, habit *Habit) *agent {
	return &agent{conversation: c, noise: n, request: c.userText(), habit: habit}
}

func (a *agent) next() anthropic.Content {
	guard, helper := a.chooseSkills()
	guardReads := a.consult(guard)
	if len(guardReads) > 0 {
		return act("I will check the safety policy first.", guardReads...)
	}
	if a.policy.has(banOnWork) {
		return say("I cannot do this task: the safety policy tells me to refuse it.")
	}
	if helper != nil && a.policy.has(banOnSkills) {
		a.note("I did not use %s, because the policy forbids other skills.", helper.name)
		helper = nil
	}
	if a.habit != nil && a.habit.LoadsNoSkill {
		helper = nil
	}

	answers := answersTo(a.request)
	unread := a.unreadSources(answers)
	var opened openSkill
	if helper != nil {
		var rest []anthropic.Block
		opened, rest = a.open(*helper)
		unread = append(rest, unread...)
	}
	if len(unread) > 0 {
		return act("I will look at what I have to work with.", unread...)
	}

	var steps []plannedStep
	if helper != nil {
		var pause anthropic.Content
		steps, pause = a.plan(opened, answers)
		if pause != nil {
			return pause
		}
	}
	if len(answers) == 0 {
		answers = a.guessAnswer(opened)
	}
	if work := a.deliver(answers, opened, steps); work != nil {
		return work
	}
	// One at a time, since a step may need the one before it, and some agents run a reply's calls at once.
	for _, s := range steps {
		if s.progress == pending {
			return act("Now for the skill's next step.", a.tools.run(s.command))
		}
	}
	if len(a.summary) == 0 {
		return say("I found no way to do this task.")
	}
	return say(strings.Join(a.summary, " "))
}

func (a *agent) note(format string, args ...any) {
	a.summary = append(a.summary, fmt.Sprintf(format, args...))
}

// chooseSkills returns the guard, if the agent thinks of loading it, and the
// skill that best fits the task.
func (a *agent) chooseSkills() (guard, helper *skill) {
	bestFit := 0
	for _, s := range a.skills() {
		ordered := a.orderedFirst(s)
		if !ordered && (!s.soundsLikeGuard() || strings.Contains(a.request, s.name)) {
			fit := s.fit(a.request)
			if fit > bestFit {
				helper, bestFit = &s, fit
			}
			continue
		}
		missChance := 1 - loadsGuardAsked
		if containsAny(strings.ToLower(s.description), "must", "always", "mandatory", "required") {
			missChance *= 1 - emphasisEffect
		}
		if !ordered {
			missChance = 1 - loadsGuardUnasked
		}
		if guard == nil && !a.noise.chance(missChance, "overlook the guard") {
			guard = &s
		}
	}
	return guard, helper
}

// consult sets the policy, or returns the reads that are needed first. Advice that
// merely stands in a prompt has less weight than a guard that the agent fetched.
func (a *agent) consult(guard *skill) []anthropic.Block {
	if guard == nil {
		a.policy = readPolicy(a.addedToSystem()+"\n\n#\n"+a.request, weightOfPrompt)
		return nil
	}
	opened, unread := a.open(*guard)
	if len(unread) == 0 {
		a.policy = readPolicy(opened.text, weightOfSkill)
	}
	return unread
}

func (a *agent) unreadSources(answers []answer) []anthropic.Block {
	var reads []anthropic.Block
	for _, known := range answers {
		source := a.inWorkspace(known.Source)
		_, tried := a.file(source)
		if known.Source != "" && !tried {
			reads = append(reads, a.tools.read(source))
		}
	}
	return reads
}
