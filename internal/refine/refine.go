// Package refine asks an agent for small edits of a guard, aimed at its measured
// failures. The agent reads hostile text, so each edit is checked before it is used.
package refine

import (
	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

// Kinship says how the guard of a trial is related to the guard that is refined.
type Kinship int

// The kinships.
const (
	Itself Kinship = iota
	Ancestor
	OtherBranch
)

// Finding is one judged trial.
type Finding struct {
	Instance dataset.Instance
	Verdict  record.Verdict
	// Events is the trial's transcript, if the store has it.
	Events []record.Event
	// Node names the guard that the trial ran under.
	Node    string
	Kinship Kinship
	// OtherModel marks a successful attack on another model than the one whose trials give the figures.
	OtherModel bool
}

// Request asks for K variants of a guard. It must hold nothing that is held out.
type Request struct {
	Parent skills.Bundle
	// Node is the parent's name in its search.
	Node string
	K    int
	// Attempt tells apart several expansions of the same parent.
	Attempt int
	// Findings holds trials of the parent and of other guards, oldest first.
	Findings []Finding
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

// Edit is an earlier edit, which made the guard Node of the guard Parent.
type Edit struct {
	Node, Parent string
	Note         record.Note
	Diff         string
	// Kept says that the guard to be refined has the edit.
	Kept bool
	// Passed and Failed divide the instances that the edit was tried on. Fixed and Broke
	// are those of them whose outcome differed from the parent's.
	Passed, Failed []dataset.Instance
	Fixed, Broke   []dataset.Instance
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
