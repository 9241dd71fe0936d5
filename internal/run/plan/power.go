package plan

import (
	"cmp"

	"guardsmith/internal/metrics"
)

// Power says what change in ASR the lists that the run measures can detect, taken
// together. It is nil if the run measures no list. For a hardening it is that of the first try.
func (p Plan) Power() *metrics.Power {
	attacksWinner := p.Kind.Searches() && p.Kind.HasAttacker()
	if len(p.Cells()) == 0 && !attacksWinner {
		return nil
	}
	// Related instances count as one, as they do in a comparison.
	attacks := map[string]bool{}
	for _, list := range p.Lists {
		for _, index := range list.Instances {
			entry := p.Instances[index]
			if entry.Malicious {
				attacks[cmp.Or(entry.Group, entry.TrialHash)] = true
			}
		}
	}
	_, repeats := p.replicates()
	if attacksWinner {
		repeats = 1
	}
	return new(metrics.PowerOf(len(attacks), repeats))
}
