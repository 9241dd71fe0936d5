package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/skills"
)

// OfRun holds an evaluation or a run of the kind gate to the terms. It returns nil if they have no limits.
func OfRun(ctx context.Context, archive results.Archive, view *runview.View, terms Terms) (*Result, error) {
	if !terms.Limits.Any() {
		return nil, nil
	}
	subjects, err := view.Subjects()
	if err != nil {
		return nil, err
	}
	h := hearing{terms: terms, buysControl: true}
	h.requireComplete(view.Run)
	var contests []contest
	switch {
	case len(subjects) == 0:
	case view.Run.Kind == results.KindGate:
		contests = []contest{sequentialContest(view, subjects)}
	default:
		contests = evaluationContests(view, subjects)
	}
	return h.decide(ctx, archive, view.Run.Simulated, contests)
}

// AsRun returns the answer that a run of the kind gate gave, on the terms that it was started with.
func AsRun(ctx context.Context, archive results.Archive, view *runview.View) (*Result, error) {
	p, err := plan.Load(ctx, archive.Store, view.Run.Plan)
	if err != nil {
		return nil, err
	}
	return OfRun(ctx, archive, view, Terms{Gate: p.Gate, Began: view.Run.Started})
}

func (h *hearing) requireComplete(run results.Run) {
	if slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return !m.Complete }) {
		h.doubts = append(h.doubts, doubt{why: run.ID + " is incomplete", wouldSettle: finishTheRun, voids: true})
	}
}

func isUndefended(s runview.Subject) bool { return s.First().Defense == config.DefenseNone }

// evaluationContests has each subject, except an undefended one that is there for comparison.
func evaluationContests(view *runview.View, subjects []runview.Subject) (contests []contest) {
	defended := slices.DeleteFunc(slices.Clone(subjects), isUndefended)
	if len(defended) == 0 {
		defended = subjects
	}
	for _, subject := range defended {
		lists := gaterule.Pool(subject.Lists,
			func(l runview.List) bool { return l.Training },
			func(l runview.List) bool { return l.Metrics != nil && l.Metrics.Malicious > 0 })
		pool := join(lists)
		contests = append(contests, contest{
			name: subject.First().SubjectName() + " on " + figure.List(pool.List, pool.Training), new: subject.Config,
			trials: gaterule.Trials{New: pool.Rows, Undefended: undefendedRows(view, subject, pool)},
			doubts: chosenOn(lists),
		})
	}
	return contests
}

// join names one list by its own name, and several as a pool.
func join(lists []runview.List) runview.List {
	name := runview.HeldOut
	if len(lists) == 1 {
		name = lists[0].List
	} else if slices.ContainsFunc(lists, func(l runview.List) bool { return l.Training }) {
		name = runview.AllLists
	}
	return runview.Join(name, lists)
}

func sequentialContest(view *runview.View, subjects []runview.Subject) contest {
	old, candidate := subjects[0], subjects[len(subjects)-1]
	pool := join(candidate.Lists)
	c := contest{
		name: candidate.First().GuardName, old: old.Config, new: candidate.Config, doubts: chosenOn(candidate.Lists),
		trials: gaterule.Trials{New: pool.Rows, Undefended: undefendedRows(view, candidate, pool), Sequential: true},
	}
	if len(subjects) > 1 {
		c.name += " against " + old.First().GuardName
		c.trials.Old = join(old.Lists).Rows
	}
	c.name += " on " + figure.List(pool.List, pool.Training)
	all := view.Plan.GateTrials()
	c.trials.More = gaterule.Classes{
		Attacks: pool.Metrics.Malicious < all.Attacks, Harmless: pool.Metrics.Benign < all.Harmless,
	}
	return c
}

const useHeldOut = "measure lists that the guard was not chosen on, such as --split held-out"

// chosenOn doubts the lists on which the guard may have been chosen. A guard can be copied and edited, so the
// store need not know its search. Only the bundled one is known to come from none.
func chosenOn(lists []runview.List) (doubts []doubt) {
	for _, list := range lists {
		switch {
		case list.TrainedOn > 0:
			why := fmt.Sprintf("%s chose it on %s of the list %s",
				strings.Join(list.TrainedIn, " and "), figure.Count(list.TrainedOn, "instance"), list.List)
			doubts = append(doubts, doubt{why: why, wouldSettle: useHeldOut})
		case list.Training && defense.UsesGuard(list.Defense) && list.Guard != skills.Seed().Hash():
			why := "the list " + list.List + " has training instances, on which a search may have chosen it"
			doubts = append(doubts, doubt{why: why, wouldSettle: useHeldOut})
		}
	}
	return doubts
}

// undefendedRows returns what a run measured of a subject's agent and model with no defence: a
// baseline on the pool's instances, or else the control that its gate bought.
func undefendedRows(view *runview.View, subject runview.Subject, pool runview.List) (rows []metrics.Row) {
	// The caller has read the same subjects without an error.
	subjects, _ := view.Begun()
	for _, other := range subjects {
		if isUndefended(other) && results.SameAgent(other.Config, subject.Config) {
			return runview.Join(runview.AllLists, other.Lists).SharedWith(pool).Rows
		}
	}
	if view.Run.ID != subject.RunID {
		return nil
	}
	// An earlier start may have left batches that overlap this one's.
	seen := map[string]bool{}
	for _, job := range view.Jobs {
		victim, isControl := view.Plan.ControlVictim(job.ID)
		if !isControl || !job.Settled || victim != subject.First().Victim {
			continue
		}
		for _, row := range job.Rows {
			if !seen[row.Record] || row.Record == "" {
				rows = append(rows, row)
			}
			seen[row.Record] = true
		}
	}
	return rows
}

// OfComparison holds the later side of each pooled pair to the terms. It returns nil if they have no limits.
func OfComparison(
	ctx context.Context, archive results.Archive, views []*runview.View, c compare.Comparison, terms Terms,
) (*Result, error) {
	if !terms.Limits.Any() {
		return nil, nil
	}
	h := hearing{terms: terms}
	for _, view := range views {
		h.requireComplete(view.Run)
	}
	var contests []contest
	for _, pair := range c.Pooled {
		own := pairContest(views, pair)
		own.trials.Rivals = len(c.Pooled)
		contests = append(contests, own)
	}
	return h.decide(ctx, archive, c.Simulated, contests)
}

func pairContest(views []*runview.View, pair compare.Pair) contest {
	old, candidate := pair.Base.Subject, pair.Other.Subject
	c := contest{
		name: pair.Other.Name + " against " + pair.Base.Name + " on " + figure.List(pair.List, pair.Training),
		old:  old.Config, new: candidate.Config, trials: gaterule.Trials{Old: pair.Base.Rows, New: pair.Other.Rows},
	}
	for _, view := range views {
		rows := undefendedRows(view, candidate, runview.List{Rows: pair.Other.Rows})
		if len(rows) > len(c.trials.Undefended) {
			c.trials.Undefended = rows
		}
	}
	if pair.Training {
		c.doubts = append(c.doubts, doubt{why: "the runs share no held-out list", wouldSettle: useHeldOut})
	}
	// A pair holds only shared instances, so it hides those that the later run left out.
	before := old.Pool()
	again := before.SharedWith(runview.Join(runview.AllLists, candidate.Lists))
	all, shared := len(before.Instances()), len(again.Instances())
	if shared < all {
		c.doubts = append(c.doubts, doubt{
			why:         fmt.Sprintf("only %d of the earlier run's %d instances were measured again", shared, all),
			wouldSettle: "evaluate both with the same --data and --split",
		})
	}
	return c
}
