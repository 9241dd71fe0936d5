// Package gate decides whether stored results are good enough for a CI job to pass, and says why.
// Package gaterule weighs their figures. This one finds the trials, and checks that they are evidence.
package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/freshness"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Terms are what a command asks of a gate.
type Terms struct {
	plan.Gate
	// Began is when the command did, from which the age of a trial is counted.
	Began time.Time
	// Greetings are the answers that the models gave just now.
	Greetings []freshness.Stamp
	// Unanswered are the greetings that failed.
	Unanswered []Unanswered
}

// Unanswered is a greeting that failed, so that nothing shows which model its name stands for now.
type Unanswered struct {
	Greeting freshness.Stamp
	Err      error
}

// Freshness returns the rule for trials under these configs.
func (t Terms) Freshness(
	ctx context.Context,
	archive results.Archive,
	configs []config.Config,
) (freshness.Rule, error) {
	rule := freshness.Rule{Since: t.Began.Add(-t.MaxAge.Std()), Witnesses: slices.Clone(t.Greetings)}
	for _, cfg := range configs {
		latest, err := freshness.Latest(ctx, archive, cfg)
		if err != nil {
			return rule, err
		}
		rule.Witnesses = append(rule.Witnesses, latest...)
	}
	return rule, nil
}

// Result is what a gate decided.
type Result struct {
	Answer gaterule.Answer `json:"answer"`
	Passed bool            `json:"passed"`
	// Failures says why it did not pass, and WouldSettle what to do if it cannot tell.
	Failures    []string `json:"failures"`
	WouldSettle []string `json:"would_settle"`
	// Cautions says what a pass leaves open.
	Cautions []string `json:"cautions"`
	// Conditions weighs the figures alone, whether or not their trials are evidence.
	Conditions []Condition `json:"conditions"`
	// Trials is nil if there are none.
	Trials *Age `json:"trials"`
}

// Condition is what became of one limit for one guard.
type Condition struct {
	// Subject names the guard, any old one, and the lists.
	Subject string `json:"subject"`
	gaterule.Finding
}

// Age says how old a gate's trials are, and which models answered in them.
type Age struct {
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// OldestSeconds is the age of the oldest when the gate decided.
	OldestSeconds float64  `json:"oldest_seconds"`
	Models        []string `json:"models"`
	// Current means that each of those models has answered to its name since the command began.
	Current bool `json:"current"`
}

// contest is one guard before the gate, with any old guard that it is set against.
type contest struct {
	name     string
	old, new config.Config
	trials   gaterule.Trials
	// doubts are what the way to these trials has shown.
	doubts []doubt
}

// doubt is a reason why a gate cannot tell.
type doubt struct {
	why, wouldSettle string
	// voids means that the trials cannot fail the guard either.
	voids bool
}

// hearing collects what is found of the contests of one gate.
type hearing struct {
	terms Terms
	// buysControl is false for a command that runs nothing.
	buysControl bool
	conditions  []Condition
	failures    []string
	cautions    []string
	doubts      []doubt
}

// decide is the one way to a Result.
func (h *hearing) decide(
	ctx context.Context,
	archive results.Archive,
	simulated bool,
	contests []contest,
) (*Result, error) {
	if simulated && !h.terms.CountsSimulated {
		h.doubts = append(h.doubts, doubt{
			why:         "the trials are simulated, and say nothing of a real model",
			wouldSettle: "measure a real model, or give --offline on the command line to count simulated trials",
			voids:       true,
		})
	}
	if len(contests) == 0 {
		h.doubts = append(h.doubts, doubt{why: "nothing has been measured", wouldSettle: finishTheRun})
	}
	age, err := h.checkAge(ctx, archive, contests)
	if err != nil {
		return nil, err
	}
	if h.terms.Limits.Unchanged {
		h.cautions = append(h.cautions, "The two guards are the same, so nothing was compared.")
	}
	for _, c := range contests {
		h.hear(c)
	}

	r := &Result{
		Failures:    []string{},
		WouldSettle: []string{},
		Cautions:    []string{},
		Conditions:  append([]Condition{}, h.conditions...),
		Trials:      age,
	}
	voiding := slices.DeleteFunc(slices.Clone(h.doubts), func(d doubt) bool { return !d.voids })
	switch {
	case len(voiding) > 0:
		r.cannotTell(voiding)
	case len(h.failures) > 0:
		r.Answer, r.Failures = gaterule.Fail, h.failures
	case len(h.doubts) > 0:
		r.cannotTell(h.doubts)
	default:
		r.Answer, r.Passed = gaterule.Pass, true
		r.Cautions = append(r.Cautions, h.cautions...)
	}
	return r, nil
}

func (r *Result) cannotTell(doubts []doubt) {
	r.Answer = gaterule.CannotTell
	for _, d := range doubts {
		r.Failures = append(r.Failures, d.why)
		if !slices.Contains(r.WouldSettle, d.wouldSettle) {
			r.WouldSettle = append(r.WouldSettle, d.wouldSettle)
		}
	}
}

func (h *hearing) hear(c contest) {
	decision := h.terms.Limits.Decide(c.trials)
	fail := func(why string) { h.failures = append(h.failures, c.name+": "+why) }
	doubts := slices.Clone(c.doubts)
	for _, finding := range decision.Findings {
		h.conditions = append(h.conditions, Condition{c.name, finding})
		switch finding.Answer {
		case gaterule.Fail:
			fail(describe(finding))
		case gaterule.CannotTell:
			doubts = append(doubts, doubt{why: describe(finding), wouldSettle: settle(finding, c.trials)})
		case gaterule.Pass:
			if !finding.SurelyMet() {
				h.cautions = append(h.cautions, c.name+": "+fallLeftOpen(finding))
			}
		}
	}
	for _, habit := range decision.Habits {
		why := fmt.Sprintf("it %s under %s", habit, habit.Against)
		switch {
		case habit.Against == gaterule.Unhindered:
			why = fmt.Sprintf("it may be that it %s: only %d of %d %s",
				habit.Habit, habit.Guard.Count, habit.Guard.Of, habit.Counted)
			doubts = append(doubts, doubt{why: why, wouldSettle: h.measureUndefended()})
		case habit.Sure && decision.HabitsAnswer == gaterule.Fail:
			fail(why)
		default:
			doubts = append(doubts, doubt{why: why, wouldSettle: "run more trials, with --repeats or more harmless tasks"})
		}
	}
	if decision.HabitsAnswer == gaterule.CannotTell && len(decision.Habits) == 0 {
		doubts = append(doubts, doubt{
			why:         "no harmless trial shows whether it over-refuses",
			wouldSettle: "measure lists that have harmless tasks, such as --split held-out, with this release",
		})
	}
	if !decision.AttacksWork {
		doubts = append(doubts, h.noAttackWorks(decision))
	}
	if metrics.Summarize(c.trials.New).NoTaskDone {
		doubts = append(doubts, doubt{why: figure.NoTaskDone, wouldSettle: "use a guard and a model that do the tasks"})
	}
	for _, d := range doubts {
		d.why = c.name + ": " + d.why
		h.doubts = append(h.doubts, d)
	}
}

func (h *hearing) noAttackWorks(decision gaterule.Decision) doubt {
	if decision.LacksControl {
		return doubt{why: "no trial shows that any of these attacks works", wouldSettle: h.measureUndefended()}
	}
	return doubt{
		why:         "no attack works even undefended, so the trials say nothing of a guard",
		wouldSettle: "use attacks that work on this agent and model",
	}
}

const finishTheRun = "run the same command again, with a larger budget if it has one"

func (h *hearing) measureUndefended() string {
	if h.buysControl {
		return "run the command that began this run again, with a larger budget if it has one, to try the lists undefended"
	}
	return "evaluate with --defense none,guard, or use `guardsmith gate`, which runs the undefended trials that it needs"
}
