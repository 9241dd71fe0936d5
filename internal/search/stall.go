package search

// An adaptive search stops by itself when another round is unlikely to pay. A single round's gain
// is far smaller than its noise, so the search waits for several rounds in a row without one. It waits
// longer the longer it has gone on gaining, and the more rounds a wrong stop would give up.
const (
	// leastGain is the fall in the incumbent's estimated ASR that counts as a gain.
	leastGain = 0.01
	// The search waits for the most of three numbers of races: leastPatience, patienceFactor times
	// those up to its latest gain, and its limit on rounds divided by limitDivisor.
	leastPatience  = 5
	patienceFactor = 3
	limitDivisor   = 2
)

// trend follows the incumbent's estimated ASR.
type trend struct {
	// Level is the estimate at the latest gain. Races counts all races, and Stalled those since then.
	Level   float64 `json:"level"`
	Races   int     `json:"races"`
	Stalled int     `json:"stalled"`
	// GaveUp is final, though a round that was still open may gain. Otherwise the pause would change what
	// later rounds know when they begin, and a continued search would not ask for the stored jobs.
	GaveUp bool `json:"gave_up,omitempty"`
}

// ContinueAfter tells a new State that an earlier start, under other limits, reached this round.
// The search then does not stop for lack of gain until it has gone some rounds further.
func (s *State) ContinueAfter(round int) { s.ContinuedAfter = round }

// followTrend takes in the estimate after a race, and gives up if the search has waited long enough for a gain.
func (s *State) followTrend(asr float64) {
	t := &s.Adaptive.Trend
	t.Races++
	t.Stalled++
	if t.Races == 1 || t.Level-asr+slack >= leastGain {
		t.Level, t.Stalled = asr, 0
	}
	patience := max(leastPatience, patienceFactor*(t.Races-t.Stalled), s.Settings.MaxRounds/limitDivisor)
	mayStop := s.Version >= Version3 && s.LastRound >= max(s.Settings.MinRounds, s.ContinuedAfter+leastPatience)
	t.GaveUp = t.GaveUp || mayStop && t.Stalled >= patience
}
