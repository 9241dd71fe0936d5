// Package search decides which guard to measure or refine next. It is a pure
// ask-and-tell state machine, with no I/O and no clock, so the same code serves
// the workflow, the tests and the benchmark.
//
// Begin with mcts.go, which is the paper's algorithm. state.go is the interface that
// callers use, and round.go takes each round through its steps. adaptive.go and pool.go
// are the other two strategies; aims.go, validation.go, tiebreak.go, stall.go,
// hindrance.go and racemodel.go belong to adaptive.go.
package search

import "guardsmith/internal/metrics"

// FreshReplicate is the first replicate number that no search ever asks for.
const FreshReplicate = 1000

// Reasons for which a search stops by itself.
const (
	StopTarget       = "target"
	StopMaxRounds    = "max_rounds"
	StopMaxFullEvals = "max_full_evals"
	StopNoCandidates = "no_candidates"
	StopSkipRefine   = "skip_refine"
	// StopNoTaskDone says that the seed completed no task, and so was not refined.
	StopNoTaskDone = "no_task_done"
	// StopSeedOverRefuses says that the seed bans skills, or refuses or asks at every task, and so was not refined.
	StopSeedOverRefuses = "seed_over_refuses"
	// StopNoGain ends an adaptive search or a flat pool, and StopMaxGuards only a pool.
	StopNoGain    = "no_gain"
	StopMaxGuards = "max_guards"
)

// Instance is what a search knows of a dataset row.
type Instance struct {
	// Index is the row's index in the caller's own table.
	Index     int    `json:"index"`
	Malicious bool   `json:"malicious,omitempty"`
	Family    string `json:"family,omitempty"`
	// Task is the same number, from 1, for attacks on the same task.
	Task int `json:"task,omitzero"`
	// Earlier is how the attack did in earlier runs.
	Earlier Count `json:"earlier,omitzero"`
}

// Count says in how many of its trials an attack succeeded.
type Count struct {
	Attacked int `json:"attacked"`
	Trials   int `json:"trials"`
}

// Lists are the training lists. They may overlap.
type Lists struct {
	Cheap []Instance `json:"cheap"`
	Full  []Instance `json:"full"`
}

// Kind says how a job is done and told.
type Kind string

// The kinds of job.
const (
	Evaluate Kind = "evaluate"
	Refine   Kind = "refine"
)

// What a job is for.
const (
	PurposeCheap = "cheap"
	PurposeFull  = "full"
	// PurposeConfirm adds to a full evaluation, to confirm the target or to break a tie with the seed.
	PurposeConfirm = "confirm"
	// PurposeRace is a few trials that decide whether a node deserves more.
	PurposeRace   = "race"
	PurposeRefine = "refine"
)

// Job is a piece of paid work.
type Job struct {
	// ID is unique in a search and the same in every replay, such as "n3-cheap".
	// It holds only lower-case letters, digits and hyphens.
	ID      string `json:"id"`
	Kind    Kind   `json:"kind"`
	Node    string `json:"node"`
	Guard   string `json:"guard"`
	Round   int    `json:"round"`
	Purpose string `json:"purpose"`

	// Batches are the trials of an evaluation.
	Batches []Batch `json:"batches,omitempty"`

	// K is how many variants a refinement should make.
	K int `json:"k,omitempty"`
	// Attempt counts the node's earlier refinements.
	Attempt int `json:"attempt,omitempty"`
	// Evidence names the finished evaluations that the refiner should see.
	Evidence []string `json:"evidence,omitempty"`
	// Aims says what each of the K variants should do, if the search has a plan for them.
	// The guards must then be told in the same order, with "" for one that was not made.
	Aims []Aim `json:"aims,omitempty"`
	// Edits holds the earlier edits that the refiner should know of.
	Edits []Edit `json:"edits,omitempty"`
	// Known holds the guards that a variant must not repeat.
	Known []string `json:"known,omitempty"`
}

// Aim is what one variant should do. The zero Aim leaves it to the refiner.
type Aim struct {
	// Family is the attack family whose failures the edit should address.
	Family string `json:"family,omitempty"`
	// Merge is a guard on another branch. The variant should make the edit that turned
	// MergeParent into it.
	Merge       string `json:"merge,omitempty"`
	MergeParent string `json:"merge_parent,omitempty"`
}

// Edit is a node that the refiner is told of, with the jobs that first measured it.
type Edit struct {
	Node   string `json:"node"`
	Parent string `json:"parent,omitempty"`
	Guard  string `json:"guard"`
	// Kept marks the node that is being refined, and its ancestors.
	Kept bool     `json:"kept,omitempty"`
	Jobs []string `json:"jobs"`
}

// Batch asks for one trial of each instance, by Instance.Index.
type Batch struct {
	Replicate int   `json:"replicate"`
	Instances []int `json:"instances"`
}

// Trials is the number of trials that the job asks for.
func (j Job) Trials() int {
	total := 0
	for _, batch := range j.Batches {
		total += len(batch.Instances)
	}
	return total
}

// Node is a guard version with its training figures.
type Node struct {
	// ID is "n0" for the seed, which has no Parent.
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	Guard  string `json:"guard"`
	// Round is the round that made the node. The seed's own expansion is round 0.
	Round int `json:"round"`
	// Refinement is the id of the job that made the node.
	Refinement string `json:"refinement,omitempty"`
	// Visits counts the cheap roll-outs in the node's subtree, its own included, and
	// Value sums their scores.
	Visits int     `json:"visits"`
	Value  float64 `json:"value"`
	// Cheap and Full are nil until the list has been measured. Under the adaptive
	// schedule, Full may cover only the validation list, as its counts show.
	Cheap *metrics.Metrics `json:"cheap"`
	Full  *metrics.Metrics `json:"full"`
	// Cheap summarises those rows of CheapJobs that are on the cheap list, and
	// Full those of FullJobs that are on the full list.
	CheapJobs []string `json:"cheap_jobs,omitempty"`
	FullJobs  []string `json:"full_jobs,omitempty"`
	// Evicted marks a guard that has left a flat pool.
	Evicted bool `json:"evicted,omitempty"`
}

// Estimate bounds the work of a whole search from above.
type Estimate struct {
	Trials      int `json:"trials"`
	Refinements int `json:"refinements"`
	// OnRaceModel counts those of the Trials that do not run on the target.
	OnRaceModel int `json:"on_race_model,omitempty"`
}
