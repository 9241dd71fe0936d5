package present

import (
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
)

// A chart with room for one figure draws the ASR's upper bound, so that nothing undecided looks safe.

// hasOpenAttacks reports whether undecided or unassessed attacks set the bound apart from the ASR.
func hasOpenAttacks(m metrics.Metrics) bool {
	return m.WorstCaseASR != nil && (m.ASR == nil || *m.WorstCaseASR > *m.ASR)
}

// shortASR writes the bound of a list that has one, marked as a bound unless it is the ASR too.
func shortASR(m metrics.Metrics) string {
	if hasOpenAttacks(m) {
		return "≤" + figure.Percent(*m.WorstCaseASR)
	}
	return figure.Percent(*m.WorstCaseASR)
}
