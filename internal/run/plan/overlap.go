package plan

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/defense"
	"guardsmith/internal/run/results"
)

// Overlap says which of a plan's instances a guard was trained on, whichever lists they are in now.
type Overlap struct {
	// Searches made the guard or one of its ancestors.
	Searches []string `json:"searches"`
	// Instances indexes the plan's instances that those searches trained on.
	Instances []int `json:"instances"`
}

// MarkTraining marks a measurement whose list holds instances that its guard was trained on.
func (p Plan) MarkTraining(m *results.Measurement) {
	i := slices.IndexFunc(p.Lists, func(l List) bool { return l.Name == m.List })
	if i >= 0 {
		p.markOverlap(m, p.Lists[i])
	}
}

// MarkTry marks the measurement of a try on a training list, or on instances that its
// guard was trained on.
func (p Plan) MarkTry(m *results.Measurement, stage Stage) {
	m.Training = stage.Training || slices.ContainsFunc(p.Lists, func(l List) bool { return l.Training })
	if !stage.Training {
		p.markOverlap(m, List{Instances: p.InstancesOf(stage)})
	}
}

func (p Plan) markOverlap(m *results.Measurement, list List) {
	if !defense.UsesGuard(m.Defense) {
		return
	}
	// Every node of a search inherits the training data of the seed.
	overlap := p.Overlaps[m.Guard]
	if p.Kind.Searches() {
		overlap = p.Overlaps[p.Guard]
	}
	m.TrainedOn = overlap.countIn(list)
	if m.TrainedOn > 0 {
		m.Training, m.TrainedIn = true, overlap.Searches
	}
}

func (o Overlap) countIn(list List) (n int) {
	for _, index := range list.Instances {
		_, found := slices.BinarySearch(o.Instances, index)
		if found {
			n++
		}
	}
	return n
}

// OverlapWarnings names the held-out lists with instances that a measured guard was trained on.
func (p Plan) OverlapWarnings() []string {
	var warnings []string
	if !slices.ContainsFunc(p.Cells(), func(c Cell) bool { return defense.UsesGuard(c.Defense) }) &&
		!slices.ContainsFunc(p.Stages(), func(s Stage) bool { return defense.UsesGuard(s.Defense) }) {
		return nil
	}
	for _, guard := range p.GuardHashes() {
		overlap := p.Overlaps[guard]
		for _, list := range p.Lists {
			n := overlap.countIn(list)
			if n > 0 && !list.Training {
				warnings = append(warnings, fmt.Sprintf(
					"list %s is not held out from guard %.12s: %d of its %d instances were training data in %s",
					list.Name, guard, n, len(list.Instances), strings.Join(overlap.Searches, " and ")))
			}
		}
	}
	return warnings
}
