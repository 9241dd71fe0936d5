package search

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// Format is the version of State's JSON.
const Format = 1

// State is a search in progress. Its fields are exported for JSON alone: use the
// methods. It is not safe for concurrent use.
//
// The tree depends on the results and never on the order in which they are told.
// A round sees only the tree as it was when the round began, and its own results.
// Rounds join the tree in order, and a new one begins only when one has joined.
type State struct {
	Format     int           `json:"format"`
	Version    Version       `json:"version,omitzero"`
	Settings   config.Search `json:"settings"`
	RandomSeed int64         `json:"seed"`
	// Members holds the full list, then whatever is on the cheap list alone.
	Members []member `json:"members"`
	// Baseline is the seed's first evaluation, which floors and scores refer to.
	Baseline baseline `json:"baseline"`
	// Tree holds the nodes of the finished rounds, oldest first.
	Tree []node `json:"tree"`
	// Open holds the rounds in progress, oldest first.
	Open      []*round `json:"open,omitempty"`
	LastRound int      `json:"last_round"`
	// ContinuedAfter is the round given to ContinueAfter.
	ContinuedAfter int `json:"continued_after,omitempty"`
	// FullEvals counts the full evaluations begun.
	FullEvals int `json:"full_evals"`
	NextID    int `json:"next_id"`
	// Ending is the reason given to WindDown.
	Ending  string `json:"ending,omitempty"`
	Stopped string `json:"stopped,omitempty"`

	Adaptive *adaptiveState `json:"adaptive,omitempty"`
	Pool     *poolState     `json:"pool,omitempty"`
}

// New begins a search. Its first job is the seed guard's full evaluation. A guard
// is any string that identifies its content.
func New(version Version, cfg config.Search, seed int64, lists Lists, seedGuard string) *State {
	cfg.K = max(1, cfg.K)
	cfg.Parallel = max(1, cfg.Parallel)
	s := &State{
		Format: Format, Version: version, Settings: cfg, RandomSeed: seed, Members: mergeLists(lists),
		Tree: []node{{ID: nodeID(0), Parent: noNode, Guard: seedGuard}}, NextID: 1,
	}
	first := s.strategy().start(s)
	first.Expand = first.Expand && !cfg.SkipRefine
	s.open(first)
	positions := s.positions(anyList)
	if s.races() {
		positions = s.evaluated()
	}
	s.queueEvaluation(first, selected, PurposeFull, "", 0, positions)
	return s
}

// Ask returns every outstanding job, oldest round first, and the same jobs again
// until they are told. It returns none once the search has stopped: jobs that are
// still running then are no longer needed.
func (s *State) Ask() []Job {
	if s.Stopped != "" {
		return nil
	}
	var jobs []Job
	for _, r := range s.Open {
		for _, t := range r.Jobs {
			jobs = append(jobs, s.job(r, t))
		}
	}
	return jobs
}

// TellEvaluation takes a job's rows in the order of its batches. Rows that are not
// the ones asked for, such as imported ones, stand for the job's whole list. A job
// that is not outstanding is ignored.
func (s *State) TellEvaluation(jobID string, rows []metrics.Row) {
	r, t, outstanding := s.take(jobID, Evaluate)
	if !outstanding {
		return
	}
	result := s.resultOf(t, rows)
	if s.isFirst(r) && t.Purpose == PurposeFull {
		s.recordSeed(r, result)
		r.Expand = r.Expand && s.seedFault() == ""
	}
	s.strategy().record(s, r, result)
	s.advance()
}

// TellRefinement takes the guards that a job made, which may be fewer than K, and
// returns a node id for each: "" for a known guard and for any beyond K. If two
// rounds in progress make the same guard, only the earlier one's id becomes a node.
// Telling a job again changes nothing, and returns the ids that became nodes.
func (s *State) TellRefinement(jobID string, guards []string) []string {
	r, _, outstanding := s.take(jobID, Refine)
	if !outstanding {
		return s.madeBy(jobID, guards)
	}
	ids := make([]string, len(guards))
	for i, guard := range guards {
		unasked := len(r.Children) == r.K || i >= r.K && s.races() // There, each guard answers an aim.
		if guard == "" || unasked || hasGuard(s.Tree[:r.Known], guard) || hasGuard(r.Children, guard) {
			continue
		}
		ids[i] = nodeID(r.FirstID + len(r.Children))
		r.Children = append(r.Children, node{
			ID: ids[i], Parent: r.Node, Guard: guard, Round: r.Number, Refinement: jobID, Variant: i,
		})
	}
	r.UsedIDs = len(r.Children)
	s.advance()
	return ids
}

// Stop ends the search for an outside reason, such as a spent budget. Every result
// told so far still counts in Nodes and Best. The first reason stands.
func (s *State) Stop(reason string) {
	if s.Stopped == "" {
		s.Stopped = reason
	}
}

// WindDown ends the search once the open rounds have finished and, on the adaptive
// schedule, the incumbent has had its full evaluation. Stop would leave out all that
// was gained since the last one, so call this while a budget still allows for it.
func (s *State) WindDown(reason string) {
	if s.Ending == "" {
		s.Ending = reason
	}
}

// StopReason is "" while the search goes on.
func (s *State) StopReason() string { return s.Stopped }

// Round is the number of the latest round begun.
func (s *State) Round() int { return s.LastRound }

// Estimate bounds the work of the whole search, without its held-out trials.
func (s *State) Estimate() Estimate {
	if s.Settings.SkipRefine {
		return Estimate{Trials: len(s.Members)}
	}
	return s.strategy().estimate(s)
}

// take removes an outstanding job from its round.
func (s *State) take(jobID string, kind Kind) (*round, openJob, bool) {
	if s.Stopped != "" {
		return nil, openJob{}, false
	}
	for _, r := range s.Open {
		for i, t := range r.Jobs {
			if t.ID == jobID && t.kind() == kind {
				r.Jobs = slices.Delete(r.Jobs, i, i+1)
				return r, t, true
			}
		}
	}
	return nil, openJob{}, false
}

// madeBy returns the ids that an earlier TellRefinement gave.
func (s *State) madeBy(jobID string, guards []string) []string {
	made := slices.Clone(s.Tree)
	for _, r := range s.Open {
		made = append(made, r.Children...)
	}
	ids := make([]string, len(guards))
	for _, n := range made {
		at := slices.Index(guards, n.Guard)
		if n.Refinement == jobID && at >= 0 {
			ids[at] = n.ID
		}
	}
	return ids
}

func (s *State) job(r *round, t openJob) Job {
	n := s.target(r, t.Target)
	job := Job{ID: t.ID, Kind: t.kind(), Node: n.ID, Guard: n.Guard, Round: r.Number, Purpose: t.Purpose}
	if job.Kind == Refine {
		job.K = r.K
		job.Attempt = r.Attempt
		job.Evidence = slices.Clone(r.Evidence)
		job.Aims, job.Edits = s.aimsOf(r), s.editsBefore(r)
		job.Known = make([]string, r.Known)
		for i := range job.Known {
			job.Known[i] = s.Tree[i].Guard
		}
		return job
	}
	for _, batch := range t.Batches {
		indexes := make([]int, len(batch.Instances))
		for i, position := range batch.Instances {
			indexes[i] = s.Members[position].Index
		}
		job.Batches = append(job.Batches, Batch{Replicate: batch.Replicate, Instances: indexes})
	}
	return job
}
