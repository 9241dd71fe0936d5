// Package refine asks an agent for small edits of a guard, aimed at its measured
// failures. The agent reads hostile text, so each edit is checked before it is used.
package refine

import (
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

// Finding is the verdict on one of the parent's trials.
type Finding struct {
	Instance dataset.Instance `json:"instance"`
	Verdict  record.Verdict   `json:"verdict"`
}

// Request asks for K variants of a guard. It must hold nothing that is held out.
type Request struct {
	Parent skills.Bundle
	K      int
	// Attempt tells apart several expansions of the same parent.
	Attempt  int
	Metrics  metrics.Metrics
	Findings []Finding
	// Ancestors are the notes on the way from the seed to the parent, oldest first.
	Ancestors []record.Note
	// Edits are the earlier edits with what they did, oldest first.
	Edits []Edit
	// Aims, if set, says what each of the K variants should do.
	Aims []Aim
	// Known holds the hash of every guard so far, to refuse duplicates.
	Known []string
	// Training holds the instances that a variant may not quote, besides those
	// of the findings.
	Training []dataset.Instance
}

// Edit is an earlier edit, with the instances whose outcome differed from its parent's.
type Edit struct {
	Note record.Note
	// Kept says that the guard to be refined has the edit.
	Kept         bool
	Fixed, Broke []dataset.Instance
}

// Aim is what one variant should do. The zero Aim leaves it to the refiner.
type Aim struct {
	// Family is the attack family to aim at.
	Family string
	Merge  *Merge
}

// Merge is an edit that helped another guard, and that a variant should make again.
type Merge struct {
	Note          record.Note
	Before, After skills.Bundle
}

// Variant is an edited guard that passed every check.
type Variant struct {
	Guard skills.Bundle `json:"guard"`
	Note  record.Note   `json:"note"`
	// Index says which of the K variants this is, from 0.
	Index int `json:"index,omitempty"`
}

// Result holds up to K variants, and every edit that was refused on the way.
type Result struct {
	Variants []Variant        `json:"variants"`
	Refused  []record.Refusal `json:"refused"`
}
