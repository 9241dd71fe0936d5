package workload

import (
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Search evolves a guard, and then measures the seed and the winner on the lists that it never saw.
type Search struct {
	Tree tree `json:"tree"`
	// HeldOut is given its guards once the tree has stopped.
	HeldOut       Evaluation `json:"held_out"`
	HeldOutTrials int        `json:"held_out_trials"`
	Seed          subject    `json:"seed"`
}

func (s *Search) begin(spec Spec) (err error) {
	s.Tree, err = newTree(spec.Rules, spec.Lists, spec.Guard)
	if err != nil {
		return err
	}
	s.HeldOut.Cells = spec.Cells
	s.HeldOutTrials = spec.Estimate.HeldOut
	s.Seed = subject{Node: s.Tree.State.Nodes()[0].ID, Guard: spec.Guard}
	return nil
}

// Ask returns the tree's jobs until it stops, and then the held-out measurements.
func (s *Search) Ask() []plan.Work {
	if s.Tree.searching() {
		return s.Tree.ask()
	}
	return s.HeldOut.Ask()
}

// AskAhead returns the seed's held-out measurements, once the seed has its training result.
func (s *Search) AskAhead() []plan.Work {
	if !s.Tree.searching() || !s.Tree.seedMeasured() {
		return nil
	}
	seedAlone := s.HeldOut
	seedAlone.Guards = []subject{s.Seed}
	return seedAlone.Ask()
}

// Tell passes a result to the part that asked for it.
func (s *Search) Tell(job plan.Work, result Result) error {
	if job.Purpose == plan.PurposeMeasure {
		return s.HeldOut.Tell(job, result)
	}
	s.Tree.tell(job, result)
	s.chooseHeldOutGuards()
	return nil
}

// chooseHeldOutGuards takes the seed and the winner of a tree that has stopped with its seed measured.
// A seed that does no task is not worth measuring further.
func (s *Search) chooseHeldOutGuards() {
	if s.Tree.searching() {
		return
	}
	winner, seedMeasured := s.Tree.State.Best()
	switch {
	case !seedMeasured || s.Tree.rejectsSeed():
	case winner.ID == s.Seed.Node:
		s.HeldOut.Guards = []subject{s.Seed}
	default:
		s.HeldOut.Guards = []subject{s.Seed, {Node: winner.ID, Guard: winner.Guard}}
	}
}

// Terms keeps budget for the held-out lists. Nothing is kept from the seed's evaluation,
// without which a search has no result.
func (s *Search) Terms(job plan.Work, optional bool) Terms {
	if job.Purpose == plan.PurposeMeasure {
		return s.HeldOut.Terms(job, optional)
	}
	terms := s.Tree.terms(optional)
	if s.Tree.seedMeasured() {
		terms.ReservedTrials += s.HeldOutTrials
	}
	return terms
}

// TellUnfunded ends only the tree if the job is the tree's, so that the held-out lists can use their reserve.
func (s *Search) TellUnfunded(job plan.Work, optional bool) {
	if job.Purpose == plan.PurposeMeasure {
		s.Stop(results.StopBudget)
		return
	}
	s.Tree.tellUnfunded(optional)
	s.chooseHeldOutGuards()
}

// Stop ends the tree and the measurements.
func (s *Search) Stop(reason string) {
	s.Tree.State.Stop(reason)
	s.chooseHeldOutGuards()
	s.HeldOut.Stop(reason)
}

// AssumeWinner ends the tree, and measures the guard beside the seed.
func (s *Search) AssumeWinner(guard string) {
	s.Tree.State.Stop(stopAssumed)
	if !s.Tree.rejectsSeed() {
		s.HeldOut.Guards = []subject{s.Seed, {Node: "winner", Guard: guard}}
	}
}

// Progress gives the tree's reason to stop, whatever became of the measurements.
func (s *Search) Progress() Progress {
	progress := s.HeldOut.Progress()
	progress.Tree = s.Tree.State
	progress.StopReason = s.Tree.State.StopReason()
	progress.CutShort = progress.CutShort || s.Tree.GaveUpJob || progress.StopReason == results.StopBudget
	return progress
}

// Measurements is empty until the tree has stopped.
func (s *Search) Measurements() []plan.Work { return s.HeldOut.Measurements() }

// stopAssumed is why a tree stops in a dry run that does not play it to its end.
const stopAssumed = "assumed"

// tree is one tree search. Package search holds the method itself: it selects, expands and
// backs up, and asks for the paid steps as jobs.
type tree struct {
	State      *search.State  `json:"state"`
	RaceVictim results.Victim `json:"race_victim,omitzero"`
	FullTrials int            `json:"full_trials"`
	// GaveUpJob means that the tree has gone on without a job that the budget could not pay for.
	GaveUpJob bool `json:"gave_up_job,omitempty"`
}

func newTree(rules SearchRules, packedLists packed.Value[search.Lists], seedGuard string) (tree, error) {
	lists, err := packedLists.Unpack()
	if err != nil {
		return tree{}, err
	}
	state := search.New(rules.Version, rules.Settings, rules.RandomSeed, lists, seedGuard)
	state.ContinueAfter(rules.ContinuedAfter)
	return tree{State: state, RaceVictim: rules.RaceVictim, FullTrials: rules.FullTrials}, nil
}

func (t *tree) searching() bool { return t.State.StopReason() == "" }

func (t *tree) rejectsSeed() bool { return search.RejectsSeed(t.State.StopReason()) }

func (t *tree) seedMeasured() bool {
	_, measured := t.State.Best()
	return measured
}

func (t *tree) ask() []plan.Work {
	var jobs []plan.Work
	for _, job := range t.State.Ask() {
		jobs = append(jobs, plan.SearchWork(job, t.RaceVictim))
	}
	return jobs
}

func (t *tree) tell(job plan.Work, result Result) {
	if job.Kind == search.Refine {
		t.State.TellRefinement(job.ID, result.Guards)
	} else {
		t.State.TellEvaluation(job.ID, result.Rows)
	}
}

// terms keeps budget from an optional job for the full evaluation that closes a race. Part of the
// seed's evaluation is useful, since a search can do nothing else before it.
func (t *tree) terms(optional bool) Terms {
	switch {
	case !t.seedMeasured():
		return Terms{UsefulInPart: true}
	case optional:
		return Terms{ReservedTrials: t.FullTrials + t.State.TieBreakReserve()}
	default:
		return Terms{}
	}
}

// tellUnfunded lets a tree that can do without the job first measure its best guard in full.
func (t *tree) tellUnfunded(optional bool) {
	if !optional {
		t.State.Stop(results.StopBudget)
		return
	}
	t.GaveUpJob = true
	t.State.WindDown(results.StopBudget)
}
