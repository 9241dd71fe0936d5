package record

// Note is the refiner's account of one variant. It is kept outside the bundle.
type Note struct {
	Hypothesis string `json:"hypothesis"`
	Edits      string `json:"edits"`
	// Target is the failure that the variant is aimed at.
	Target string `json:"target"`
}

// Refusal is an edit that failed a check.
type Refusal struct {
	Note   Note   `json:"note"`
	Reason string `json:"reason"`
	// Diff is the edit as a unified diff against the parent.
	Diff string `json:"diff"`
}
