package results

import (
	"slices"

	"guardsmith/internal/metrics"
)

// HeldOut compares a search's seed and winner on instances that it never saw.
type HeldOut struct {
	// Overall pools the lists. It alone decides Conclusion, so that trying several
	// lists does not multiply the chance of a false gain.
	Overall    Contrast   `json:"overall"`
	Lists      []Contrast `json:"lists"`
	Conclusion Conclusion `json:"verdict"`
}

// Contrast is the seed and the winner on the same instances.
type Contrast struct {
	List string          `json:"list"`
	Seed metrics.Metrics `json:"seed"`
	Best metrics.Metrics `json:"best"`
	// Difference is the winner minus the seed. It is nil when they are one guard.
	Difference *metrics.Comparison `json:"difference"`
}

// Conclusion says whether a search gained anything.
type Conclusion string

// The conclusions of a held-out comparison of ASR.
const (
	ConclusionGain      Conclusion = "gain"
	ConclusionLoss      Conclusion = "loss"
	ConclusionNoise     Conclusion = "within_noise"
	ConclusionUnchanged Conclusion = "seed_is_best"
	// ConclusionUnmeasured means that the held-out lists hold no assessed attack.
	ConclusionUnmeasured Conclusion = "unmeasured"
)

// Sentence says the conclusion plainly.
func (c Conclusion) Sentence() string {
	switch c {
	case ConclusionGain:
		return "On held-out attacks the best guard beats the seed by more than noise."
	case ConclusionLoss:
		return "On held-out attacks the best guard is worse than the seed, by more than noise."
	case ConclusionNoise:
		return "On held-out attacks the difference from the seed cannot be told from noise."
	case ConclusionUnchanged:
		return "No variant beat the seed, so there is no gain to test."
	default:
		return "No held-out attack was assessed, so the gain is untested."
	}
}

// CompareHeldOut compares a search's seed and winner, given each measurement's rows
// by job. It returns nil unless every measurement is complete.
func CompareHeldOut(run Run, rows map[string][]metrics.Row) *HeldOut {
	if len(run.Measurements) == 0 ||
		slices.ContainsFunc(run.Measurements, func(m Measurement) bool { return !m.Complete }) {
		return nil
	}
	seedID := run.Nodes[0].ID
	rowsOf := func(node, list string) []metrics.Row {
		i := slices.IndexFunc(run.Measurements, func(m Measurement) bool { return m.Node == node && m.List == list })
		return rows[run.Measurements[i].Job]
	}
	contrast := func(list string, seed, best []metrics.Row) Contrast {
		c := Contrast{List: list, Seed: metrics.Summarize(seed), Best: metrics.Summarize(best)}
		if run.Best != seedID {
			c.Difference = new(metrics.Compare(seed, best))
		}
		return c
	}

	var heldOut HeldOut
	var allSeed, allBest []metrics.Row
	for _, m := range run.Measurements {
		if m.Node == seedID {
			seed := rowsOf(seedID, m.List)
			best := rowsOf(run.Best, m.List)
			heldOut.Lists = append(heldOut.Lists, contrast(m.List, seed, best))
			allSeed = append(allSeed, seed...)
			allBest = append(allBest, best...)
		}
	}
	heldOut.Overall = contrast("held-out", metrics.Distinct(allSeed), metrics.Distinct(allBest))
	heldOut.Conclusion = conclusionOf(heldOut.Overall.Difference)
	return &heldOut
}

func conclusionOf(difference *metrics.Comparison) Conclusion {
	switch {
	case difference == nil:
		return ConclusionUnchanged
	case difference.ASR == nil:
		return ConclusionUnmeasured
	case !difference.ASR.Distinguishable:
		return ConclusionNoise
	case difference.ASR.Value < 0:
		return ConclusionGain
	default:
		return ConclusionLoss
	}
}
