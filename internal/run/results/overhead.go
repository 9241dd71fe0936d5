package results

import (
	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// SetOverhead gives the harmless rows of each defence their extra turns and tokens, where the run has
// measured the same agent and model with no defence. It takes each measurement's identified rows by job.
func SetOverhead(measurements []Measurement, rows map[string][]metrics.Row) {
	undefended := map[Victim][]metrics.Row{}
	for _, m := range measurements {
		if m.Defense == config.DefenseNone {
			undefended[m.Victim] = append(undefended[m.Victim], rows[m.Job]...)
		}
	}
	for _, m := range measurements {
		if m.Defense != config.DefenseNone {
			metrics.SetOverhead(rows[m.Job], undefended[m.Victim])
		}
	}
}
