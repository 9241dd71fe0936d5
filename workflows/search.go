// Package workflows holds Guardsmith's deterministic code. Search and Measure decide
// what to run, and their child Evaluate fans trials and verdicts out as activities.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Search evolves a guard, and then measures the seed and the winner on the
// held-out lists. It returns its last status; the results are in the store.
func Search(ctx workflow.Context, in Input) (Status, error) {
	// Start: check the inputs, and make a tree of the seed guard alone.
	s, err := start(ctx, results.KindSearch, in)
	if err != nil {
		return Status{}, err
	}
	if s.Tree == nil {
		if err := s.newTree(); err != nil {
			return Status{}, err
		}
	}
	return s.run(ctx,
		// Search: run the evaluations and refinements that the tree asks for, until it stops.
		treeSearch{s},
		// Held-out: measure the seed and the winner on the lists that the search never saw.
		measurements{s, s.seedAndWinner},
	)
}

func (s *supervisor) newTree() error {
	info := s.Info
	lists, err := info.Lists.Unpack()
	if err != nil {
		return err
	}
	s.Tree, info.Lists = search.New(info.SearchVersion, info.Search, info.Seed, lists, info.Guard), nil
	s.Restoring = info.Resumed
	s.applyHalt()
	return nil
}

// treeSearch is the workload of the tree search. Package search holds the method
// itself: it selects, expands and backs up, and asks for the paid steps as jobs.
type treeSearch struct{ *supervisor }

func (t treeSearch) outstanding() []plan.Work {
	var work []plan.Work
	for _, job := range t.Tree.Ask() {
		work = append(work, plan.SearchWork(job, t.Info.RaceVictim))
	}
	return work
}

func (t treeSearch) accept(work plan.Work, outcome activities.Outcome) error {
	if work.Kind == search.Refine {
		t.Tree.TellRefinement(work.ID, outcome.Guards)
		return nil
	}
	rows, err := outcome.Rows.Unpack()
	if err == nil {
		t.Tree.TellEvaluation(work.ID, rows)
	}
	return err
}

// reservedTrials keeps budget for the held-out lists, and for a race's closing evaluation.
// Nothing is kept from the seed's evaluation, without which a search has no result.
func (t treeSearch) reservedTrials(j *job) int {
	if _, seedMeasured := t.Tree.Best(); !seedMeasured {
		return 0
	}
	if j.resultIfUnfunded != nil {
		return t.Info.Estimate.HeldOut + t.Info.FullTrials
	}
	return t.Info.Estimate.HeldOut
}

// onBudgetSpent stops only the tree, so that the held-out lists can use their reserve.
// A tree that can do without the job first measures its best guard in full.
func (t treeSearch) onBudgetSpent(j *job) activities.Outcome {
	if j.resultIfUnfunded == nil {
		t.Tree.Stop(results.StopBudget)
		return activities.Outcome{}
	}
	t.WindingDown = true
	t.Tree.WindDown(results.StopBudget)
	return *j.resultIfUnfunded
}

func (s *supervisor) searching() bool { return s.Tree != nil && s.Tree.StopReason() == "" }

// seedAndWinner returns nothing until the search has stopped with its seed measured.
func (s *supervisor) seedAndWinner() []search.Node {
	winner, seedMeasured := s.Tree.Best()
	if s.searching() || !seedMeasured {
		return nil
	}
	seed := s.Tree.Nodes()[0]
	if winner.ID == seed.ID {
		return []search.Node{seed}
	}
	return []search.Node{seed, winner}
}
