package adaptive

import (
	"cmp"
	"math"
	"slices"
)

// Aim is what one child of a round is asked to do. The zero Aim leaves it to the refiner.
type Aim struct {
	// Attack is the position of an attack that succeeded, whose family the edit aims at.
	Attack *int `json:"attack,omitempty"`
	// Merge is an edit from another branch, to be made again on this one.
	Merge *SideEdit `json:"merge,omitempty"`
}

// SideEdit is an edit that seems to help, but is not in the incumbent's lineage.
type SideEdit struct {
	// Node is the index in the tree of the guard that has the edit.
	Node int `json:"node"`
	// Shifts are what the edit did to each family's offset, and Gain its value.
	Shifts []float64 `json:"shifts"`
	Gain   float64   `json:"gain"`
}

// Prospects is what a search has learnt about where the next edits should aim. Its slices
// are shared between copies, and so are replaced and never changed.
type Prospects struct {
	// Failing holds the attacks that succeeded in their latest trial, oldest first.
	Failing []int `json:"failing,omitempty"`
	// Surprises says, for each family, how far recent edits that aimed at it fell from the
	// effect that Tuning expects.
	Surprises []float64 `json:"surprises,omitempty"`
	// SideEdits wait to be merged, best first.
	SideEdits []SideEdit `json:"side_edits,omitempty"`
}

const (
	maxFailing   = 30
	maxSideEdits = 4
	// mergeVariance is the doubt about what a merge does to the family that it helps most.
	mergeVariance = 0.3
)

// See takes in the outcomes of some trials.
func (p *Prospects) See(trials []Trial) {
	failing := slices.Clone(p.Failing)
	for _, trial := range trials {
		failing = slices.DeleteFunc(failing, func(position int) bool { return position == trial.Position })
		if trial.Attacked {
			failing = append(failing, trial.Position)
		}
	}
	p.Failing = failing[max(0, len(failing)-maxFailing):]
}

// Keep adds an edit to those that wait to be merged.
func (p *Prospects) Keep(edit SideEdit) {
	edits := append(slices.Clone(p.SideEdits), edit)
	slices.SortStableFunc(edits, func(a, b SideEdit) int { return cmp.Compare(b.Gain, a.Gain) })
	p.SideEdits = edits[:min(len(edits), maxSideEdits)]
}

// Edits returns those of a lineage's edits that would be worth merging into another.
func (m *Model) Edits(ln Lineage) []SideEdit {
	var edits []SideEdit
	for i, step := range ln.Steps[1:] {
		gain := rounded(step.Progress - ln.Steps[i].Progress)
		if gain > m.minSideGain {
			edits = append(edits, SideEdit{Node: step.Node, Shifts: step.Shifts, Gain: gain})
		}
	}
	return edits
}

// Forget drops the side edits that a lineage has.
func (p *Prospects) Forget(ln Lineage) {
	p.SideEdits = slices.DeleteFunc(slices.Clone(p.SideEdits), func(edit SideEdit) bool {
		return slices.ContainsFunc(ln.Steps, func(step Step) bool { return step.Node == edit.Node })
	})
}

// effect is what an edit that aims at a family is expected to do to it.
func (m *Model) effect(p Prospects, group int) float64 {
	effect := m.expectedEffect - m.expectedGain*m.reach(group, group)
	if p.Surprises != nil {
		effect += p.Surprises[group]
	}
	return effect
}

// reach is what a unit of an edit's gain takes off a family's z.
func (m *Model) reach(group, aimed int) float64 {
	switch aimed {
	case notAttack:
		return 1
	case group:
		return 1 + m.focus*float64(len(m.groups)-1)
	default:
		return 1 - m.focus
	}
}

// LearnEffects moves the expected effect of an edit towards what a race's edits did. When
// edits stop helping, a child thus needs more evidence to win.
func (m *Model) LearnEffects(p *Prospects, aims []Aim, edits []SideEdit) {
	surprises := make([]float64, len(m.groups))
	copy(surprises, p.Surprises)
	for child, aim := range aims {
		if aim.Attack == nil {
			continue
		}
		aimed := m.group[*aim.Attack]
		step := m.learningRate * (edits[child].Shifts[aimed] - m.effect(*p, aimed))
		surprises[aimed] += step
		for group := range surprises {
			surprises[group] += step
		}
	}
	p.Surprises = shortened(surprises)
}

// Aims plans k children of a lineage's last guard. The first merges the best side edit, if
// there is one. The rest aim at the families with most to gain, among those of which the
// refiner can be shown a failure.
func (m *Model) Aims(ln Lineage, p Prospects, k int) []Aim {
	aims := make([]Aim, 0, k)
	gains := make([]float64, len(m.groups))
	example := make([]*int, len(m.groups))
	for _, position := range p.Failing {
		group := m.group[position]
		if group != notAttack {
			example[group] = &position
		}
	}
	for group, slope := range ln.Belief.slopes(m) {
		if example[group] != nil {
			// This is the expected gain from an edit that is kept only if it helps.
			deviation := math.Sqrt(m.aimedVariance + m.gainVariance*m.reach(group, group)*m.reach(group, group))
			z := -m.effect(p, group) / deviation
			gains[group] = rounded(slope * deviation * (z*cdf(z) + pdf(z)))
		}
	}
	if len(p.SideEdits) > 0 {
		aims = append(aims, Aim{Merge: &p.SideEdits[0]})
		gains[m.aimedGroup(aims[0])] *= m.repeatDiscount
	}
	for len(aims) < k {
		var aim Aim
		if len(gains) > 0 {
			group := slices.Index(gains, slices.Max(gains))
			aim.Attack = example[group]
			gains[group] = gains[group] * m.repeatDiscount
		}
		aims = append(aims, aim)
	}
	return aims
}

// aimedGroup is the family that a child should help most, or notAttack if it has no aim.
func (m *Model) aimedGroup(aim Aim) int {
	switch {
	case aim.Merge != nil:
		return slices.Index(aim.Merge.Shifts, slices.Min(aim.Merge.Shifts))
	case aim.Attack != nil:
		return m.group[*aim.Attack]
	default:
		return notAttack
	}
}

// editPrior is the belief about what a child's edit does to each family, before any trial.
func (m *Model) editPrior(aim Aim, p Prospects) gaussian {
	groups, aimed := len(m.groups), m.aimedGroup(aim)
	prior := gaussian{
		mean:       make([]float64, groups),
		covariance: sharedCovariance(groups, m.commonVariance, m.familyVariance),
	}
	for group := range groups {
		prior.mean[group] = -m.expectedGain * m.reach(group, aimed)
		switch {
		case aim.Merge != nil:
			prior.mean[group] = m.mergedShare * aim.Merge.Shifts[group]
			if group == aimed {
				prior.covariance[group][group] = m.commonVariance + mergeVariance
			}
		case group == aimed:
			prior.mean[group] = m.effect(p, group)
			prior.covariance[group][group] = m.commonVariance + m.aimedVariance
		case aimed == notAttack:
			prior.covariance[group][group] += m.aimedVariance / float64(groups)
		}
		for other := range groups {
			prior.covariance[group][other] += m.gainVariance * m.reach(group, aimed) * m.reach(other, aimed)
		}
	}
	return prior
}
