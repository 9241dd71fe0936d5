package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/present"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/freshness"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/store"
)

// isGated reports whether this command holds its run to limits, and may buy trials for that.
func (l *launch) isGated() bool { return l.terms.Limits.Any() && !l.nothingToRun }

// planGate puts the gate into the plan. It refuses, before anything is spent, one that has nothing to bound.
func (l *launch) planGate() error {
	limits, p := l.terms.Limits, &l.inputs.Plan
	if !limits.Any() {
		return nil
	}
	has := func(malicious bool) bool {
		return slices.ContainsFunc(p.Instances, func(entry plan.Entry) bool { return entry.Malicious == malicious })
	}
	switch {
	case l.detach:
		return fault.Inputf("--detach returns before there is anything to hold to a limit").
			WithFix("leave it out, or use --no-workers")
	case limits.BoundsAttacks() && !has(true):
		return fault.Inputf("a limit on attack success needs attacks, and these lists have none").
			WithFix("add a list with --split, such as held-out")
	case limits.MinUtility != nil && !has(false):
		return fault.Inputf("--min-utility needs benign tasks, and these lists have none").
			WithFix("add a list with --split, such as held-out")
	case !has(false):
		l.say("warning: the gate cannot pass without benign tasks, which show whether a guard over-refuses.")
	}
	if p.Simulated() && !l.terms.CountsSimulated {
		l.say("warning: the model is simulated, and the gate counts its trials only with --offline on the command line.")
	}
	if l.isGated() {
		p.Gate = l.terms.Gate
		p.AddNote("the gate runs undefended trials too if no attack gets through, or if the guard seems to over-refuse")
	}
	return nil
}

// greetModels asks which model stands behind each name now, also for a finished run if this machine may call it.
func (l *launch) greetModels(ctx context.Context) {
	if !l.terms.Limits.Any() || !l.runsWorkers() || l.cannotRun {
		return
	}
	for _, cfg := range l.inputs.Configs() {
		asked := time.Now()
		answered, err := l.tools.AnsweringModel(ctx, cfg)
		greeting := freshness.StampOf(cfg, answered, asked)
		if err != nil {
			l.terms.Unanswered = append(l.terms.Unanswered, gate.Unanswered{Greeting: greeting, Err: err})
		} else {
			l.terms.Greetings = append(l.terms.Greetings, greeting)
		}
	}
}

// claimRun checks the run's id and chooses it. If a gate finds stale trials, the run gets new ones and, if
// it has been stored, a new id, so that the stored run keeps its figures.
func (l *launch) claimRun(ctx context.Context) (err error) {
	l.id, err = pastruns.Resume(ctx, l.archive, l.inputs, l.id)
	if err != nil || !l.isGated() {
		return err
	}
	p := &l.inputs.Plan
	rule, err := l.terms.Freshness(ctx, l.archive, p.Configs())
	if err != nil {
		return err
	}
	renewal, stale, err := rule.Renew(ctx, l.archive, *p)
	if err != nil || stale == nil {
		return err
	}
	l.say("Leaving stale trials aside: %s.", l.terms.DescribeStale(*stale))
	p.Renewal = renewal
	if _, err := l.archive.Run(ctx, l.id); err != nil {
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	}
	l.id, err = pastruns.Resume(ctx, l.archive, l.inputs, fmt.Sprintf("%.80s-renewed%d", l.id, renewal))
	return err
}

// printGated prints an evaluation or a gate, and holds it to the command's limits if it has any.
func (l *launch) printGated(format text.Format) printer {
	return func(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error {
		view, err := runview.Read(ctx, archive, run)
		if err != nil {
			return err
		}
		result, err := gate.OfRun(ctx, archive, view, l.terms)
		if err != nil {
			return err
		}
		out := present.Output{Format: format, Dir: dir, Report: report, Gate: result}
		if err := l.printRun(ctx, archive, run, out); err != nil {
			return err
		}
		return l.enforce(result)
	}
}

// takeStoredTerms holds a resumed gate or evaluation to the terms that it was started with.
func (l *launch) takeStoredTerms(ctx context.Context, archive results.Archive, run results.Run) error {
	if run.Kind != results.KindGate && run.Kind != results.KindEval || run.Plan == "" {
		return nil
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	l.terms = gate.Terms{Gate: p.Gate, Began: time.Now()}
	return err
}
