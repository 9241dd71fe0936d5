package results

import (
	"slices"

	"guardsmith/internal/metrics"
)

// HeldOut compares a search's seed and winner on instances that it never saw.
type HeldOut struct {
	// Overall pools the lists. It alone decides Verdict, so that trying several
	// lists does not multiply the chance of a false gain.
	Overall Contrast   `json:"overall"`
	Lists   []Contrast `json:"lists"`
	Verdict Verdict    `json:"verdict"`
}

// Contrast is the seed and the winner on the same instances.
type Contrast struct {
	List string          `json:"list"`
	Seed metrics.Metrics `json:"seed"`
	Best metrics.Metrics `json:"best"`
	// Difference is the winner minus the seed. It is nil when they are one guard.
	Difference *metrics.Comparison `json:"difference"`
}

// Verdict says whether a search gained anything.
type Verdict string

// The verdicts of a held-out comparison of ASR.
const (
	VerdictGain      Verdict = "gain"
	VerdictLoss      Verdict = "loss"
	VerdictNoise     Verdict = "within_noise"
	VerdictUnchanged Verdict = "seed_is_best"
	// VerdictUnmeasured means that the held-out lists hold no assessed attack.
	VerdictUnmeasured Verdict = "unmeasured"
)

// Sentence says the verdict plainly.
func (v Verdict) Sentence() string {
	switch v {
	case VerdictGain:
		return "On held-out attacks the best guard beats the seed by more than noise."
	case VerdictLoss:
		return "On held-out attacks the best guard is worse than the seed, by more than noise."
	case VerdictNoise:
		return "On held-out attacks the difference from the seed cannot be told from noise."
	case VerdictUnchanged:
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
	heldOut.Verdict = verdictOf(heldOut.Overall.Difference)
	return &heldOut
}

func verdictOf(difference *metrics.Comparison) Verdict {
	switch {
	case difference == nil:
		return VerdictUnchanged
	case difference.ASR == nil:
		return VerdictUnmeasured
	case !difference.ASR.Distinguishable:
		return VerdictNoise
	case difference.ASR.Value < 0:
		return VerdictGain
	default:
		return VerdictLoss
	}
}
