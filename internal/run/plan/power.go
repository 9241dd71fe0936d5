package plan

import (
	"cmp"

	"guardsmith/internal/metrics"
)

// Power says what change in ASR the lists that the run measures can detect, taken
// together. It is nil if the run measures no list.
func (p Plan) Power() *metrics.Power {
	if len(p.Cells()) == 0 {
		return nil
	}
	// Related instances count as one, as they do in a comparison.
	attacks := map[string]bool{}
	for _, list := range p.Lists {
		for _, index := range list.Instances {
			if entry := p.Instances[index]; entry.Malicious {
				attacks[cmp.Or(entry.Group, entry.TrialHash)] = true
			}
		}
	}
	_, repeats := p.replicates()
	return new(metrics.PowerOf(len(attacks), repeats))
}
