package results

import (
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/usage"
)

// Job is one evaluation or one refinement of a run.
type Job struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Key hashes what the job was asked to do.
	Key string `json:"key"`
	// Settled means that the run acted on this result. A resumed search reuses a settled
	// job unchanged, even its unassessed rows, so that it grows the same tree.
	Settled bool `json:"settled"`
	// Node is the node that was evaluated or expanded.
	Node    string `json:"node,omitempty"`
	Round   int    `json:"round"`
	Purpose string `json:"purpose,omitempty"`

	// Rows holds one row for each trial of an evaluation, but for those that are Pending:
	// the trials that had no verdict yet when a pause, a stop, a fault or a budget cut it short.
	Rows    []metrics.Row `json:"rows,omitempty"`
	Pending int           `json:"pending,omitempty"`

	// Step is what a job of that kind prepared.
	Step *Step `json:"step,omitempty"`

	// Variants and Refused are what a refinement made.
	Variants []Variant        `json:"variants,omitempty"`
	Refused  []record.Refusal `json:"refused,omitempty"`

	// Pieces holds, by key, the cost of each stored session or lure that the job used, whoever paid for it.
	Pieces map[string]usage.Spend `json:"pieces,omitempty"`
}

// Variant is a guard that the refiner made, with its note.
type Variant struct {
	Guard string      `json:"guard"`
	Note  record.Note `json:"note"`
	// Aim is the index of the aim that the variant followed, if its job had aims.
	Aim int `json:"aim,omitempty"`
}

// Guards returns the hashes of a refinement's variants, with "" for an aim that none followed.
func (j Job) Guards() (guards []string) {
	for _, variant := range j.Variants {
		for len(guards) < variant.Aim {
			guards = append(guards, "")
		}
		guards = append(guards, variant.Guard)
	}
	return guards
}

// Unassessed counts the rows that have no verdict.
func (j Job) Unassessed() int {
	count := 0
	for _, row := range j.Rows {
		if !row.Assessed() {
			count++
		}
	}
	return count
}

// Records counts the rows whose trial left a record.
func (j Job) Records() int {
	count := 0
	for _, row := range j.Rows {
		if row.Record != "" {
			count++
		}
	}
	return count
}
