package search

// An adaptive search stops by itself when another round is unlikely to pay. A single round's gain
// is far smaller than its noise, so the search waits for several rounds in a row without one. The
// longer it has gone on gaining, the longer it waits.
const (
	// leastGain is the fall in the incumbent's estimated ASR that counts as a gain.
	leastGain = 0.01
	// The search waits for leastPatience races, or for patienceFactor times those up to its latest gain.
	leastPatience  = 5
	patienceFactor = 3
)

// trend follows the incumbent's estimated ASR.
type trend struct {
	// Level is the estimate at the latest gain. Races counts all races, and Stalled those since then.
	Level   float64 `json:"level"`
	Races   int     `json:"races"`
	Stalled int     `json:"stalled"`
}

// see takes in the estimate after a race.
func (t *trend) see(asr float64) {
	t.Races++
	t.Stalled++
	if t.Races == 1 || t.Level-asr+slack >= leastGain {
		t.Level, t.Stalled = asr, 0
	}
}

// hasStalled reports whether the search has waited long enough for a gain.
func (s *State) hasStalled() bool {
	t := s.Adaptive.Trend
	patience := max(leastPatience, patienceFactor*(t.Races-t.Stalled))
	return s.Version >= Version3 && s.LastRound >= s.Settings.MinRounds && t.Stalled >= patience
}
