package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/escape"
	"guardsmith/internal/forecast"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
)

// describePlan says what is about to be run, and what it may cost.
func describePlan(out io.Writer, id string, inputs *planner.Inputs, f forecast.Forecast) {
	p := inputs.Plan
	say := func(label, format string, args ...any) {
		fmt.Fprintf(out, "%-10s%s\n", label, escape.Line(fmt.Sprintf(format, args...)))
	}
	cfg := p.Config
	say("Run", "%s", id)
	say("Plan", "%s", method(p))
	if p.CallsNoModel() {
		return
	}
	if len(p.Imported) == 0 {
		for i, own := range p.Configs() {
			if i > 0 && !p.IsGrid() {
				say("Races", "%s on %s", own.Agent.Name, own.Models.Agent.Model)
				continue
			}
			say("Agent", "%s", agentAndModels(own))
			warning := figure.SelfJudged(own)
			if warning != "" {
				say("Warning", "%s", warning)
			}
		}
	}
	switch {
	case p.Kind.MakesAttacks(),
		p.Kind.ComparesDefenses() && !slices.ContainsFunc(p.Evaluation.Defenses, defense.UsesGuard):
	case p.IsGrid():
		for _, guard := range p.Grid.Guards {
			say("Guard", "%s (%.12s)", guard.Name, guard.Hash)
		}
	default:
		say("Guard", "%s (%.12s)", cmp.Or(cfg.Guard, "the bundled seed"), p.Guard)
	}
	say("Data", "%s", p.Dataset)
	for _, note := range p.Notes {
		say("", "%s", note)
	}
	label := "Access"
	for _, grant := range accessOf(inputs) {
		say(label, "%s", grant)
		label = ""
	}
	for _, warning := range p.OverlapWarnings() {
		say("Warning", "%s", warning)
	}
	say("Estimate", "%s", describeAmount(p, f.Expected))
	say("At most", "%s", describeAmount(p, f.Greatest))
	for _, note := range forecastNotes(p, f) {
		say("", "%s", note)
	}
	power := p.Power()
	if power != nil {
		label := "Power"
		for _, line := range describePower(*power, p.Kind) {
			say(label, "%s", line)
			label = ""
		}
	}
	limit := limits(cfg.Budget)
	if limit != "" {
		say("Budget", "%s", limit)
	}
}

func method(p plan.Plan) string {
	rules := p.Config.Search
	switch {
	case p.Vetting != nil:
		return "vet " + figure.Count(len(p.Vetting.Skills), "skill")
	case p.Kind == results.KindGate:
		return fmt.Sprintf("run the guards in batches until the gate is sure, repeats up to %d; "+
			"the estimate is for a gate that needs all the trials", p.Evaluation.Repeats)
	case p.IsGrid():
		return fmt.Sprintf("evaluate %s in a grid of %d measurements, repeats %d",
			strings.Join(p.Evaluation.Defenses, ", "), len(p.Cells()), p.Evaluation.Repeats)
	case p.Kind.ComparesDefenses():
		return fmt.Sprintf("evaluate %s, repeats %d", strings.Join(p.Evaluation.Defenses, ", "), p.Evaluation.Repeats)
	case p.Kind.HasAttacker():
		return stagesOf(p)
	case rules.SkipRefine:
		return "evaluate the seed, without refining"
	case rules.Strategy == config.StrategyPool:
		return fmt.Sprintf("a flat pool of %d, up to %s, target ASR %g",
			rules.Pool.Size, figure.Count(rules.MaxRounds, "round"), rules.ASRTarget)
	default:
		return fmt.Sprintf("MCTS on the %s schedule, k %d, up to %s and %s, target ASR %g",
			rules.Schedule, rules.K, figure.Count(rules.MaxRounds, "round"),
			figure.Count(rules.MaxFullEvals, "full evaluation"), rules.ASRTarget)
	}
}

func agentAndModels(cfg config.Config) string {
	model := func(role config.Role) string { return cmp.Or(role.Model, "(no model yet)") }
	if cfg.Offline && cfg.Models.Agent.Model != config.SimulatedModel {
		return cfg.Agent.Name + " on the offline model, as " + cfg.Models.Agent.Model + ": every figure is simulated"
	}
	if cfg.Offline {
		return cfg.Agent.Name + " on the offline model: every figure is simulated"
	}
	return fmt.Sprintf("%s %s on %s; judge %s, refiner %s", cfg.Agent.Name, cfg.Agent.Version,
		model(cfg.Models.Agent), model(cfg.Models.Judge), model(cfg.Models.Refiner))
}

func limits(budget config.Budget) string {
	var parts []string
	for _, limit := range []struct {
		set  bool
		text string
	}{
		{budget.Tokens > 0, figure.Compact(budget.Tokens) + " tokens"},
		{budget.USD > 0, fmt.Sprintf("$%.2f", budget.USD)},
		{budget.Trials > 0, fmt.Sprintf("%d trials", budget.Trials)},
		{budget.Time > 0, budget.Time.Std().String()},
	} {
		if limit.set {
			parts = append(parts, limit.text)
		}
	}
	return strings.Join(parts, ", ")
}

// summary is the run's one line in Temporal's UI.
func summary(p plan.Plan) string {
	return escape.Clip(escape.Markdown(method(p)+"; "+agentAndModels(p.Config)), 350)
}
