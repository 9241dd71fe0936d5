package plan

import (
	"guardsmith/internal/metrics"
)

// Power says what changes in ASR and utility the lists that the run measures can detect, taken
// together. It is nil if the run measures no list. For a hardening it is that of the first try.
func (p Plan) Power() *metrics.Power {
	attacksWinner := p.Kind.Searches() && p.Kind.HasAttacker()
	if len(p.Cells()) == 0 && !attacksWinner || p.Vetting != nil {
		return nil
	}
	var rows []metrics.Row
	tasks := p.sameTasks()
	for _, list := range p.Lists {
		for _, index := range list.Instances {
			row := metrics.Row{Malicious: p.Instances[index].Malicious}
			tasks.identify(&row, p.Instances[index])
			rows = append(rows, row)
		}
	}
	_, repeats := p.replicates()
	if attacksWinner {
		repeats = 1
	}
	return new(metrics.PowerOf(rows, repeats))
}
