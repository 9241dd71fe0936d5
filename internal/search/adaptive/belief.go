package adaptive

import (
	"math"
	"slices"
)

// The model of the ASR. An attack succeeds with chance Φ(z), where z sums
// the attack's own hardness, an offset for its family under the present guard, and
// what the edit under test does to that family. All three are normal, with Tuning's priors.

// belief is what the trials along one line of descent say about its latest guard.
// An attack that failed once is believed hard, not certain to fail again, and so a
// child gets no credit for mere regression to the mean.
type belief struct {
	// Mean and Variance give each attack's z, without the family's offset.
	Mean     []float64 `json:"mean"`
	Variance []float64 `json:"variance"`
	// Offsets is the covariance of the families' offsets. Their means are kept in Mean.
	Offsets [][]float64 `json:"offsets"`
}

func priorBelief(m *Model) belief {
	return belief{
		Mean:     slices.Repeat([]float64{m.seedHardness}, len(m.group)),
		Variance: slices.Repeat([]float64{m.hardnessVariance}, len(m.group)),
		Offsets:  sharedCovariance(len(m.groups), m.seedCommonVariance, m.seedFamilyVariance),
	}
}

// asr is the expected ASR on the full list. It stays clear of 0 and 1.
func (b belief) asr(m *Model) (total float64) {
	for group, positions := range m.groups {
		for _, position := range positions {
			total += cdf(b.Mean[position]/math.Sqrt(1+b.Variance[position]+b.Offsets[group][group])) / m.attacks
		}
	}
	return min(max(total, 0.005), 0.995)
}

// slopes say how far a unit of each family's offset moves the log-odds of the ASR.
func (b belief) slopes(m *Model) []float64 {
	slopes, asr := make([]float64, len(m.groups)), b.asr(m)
	for group, positions := range m.groups {
		for _, position := range positions {
			scale := math.Sqrt(b.noise(m, position) + b.Offsets[group][group])
			slopes[group] += pdf(b.Mean[position]/scale) / scale / m.attacks / (asr * (1 - asr))
		}
	}
	return slopes
}

// seeing returns the belief after trials of the believed guard itself.
func (b belief) seeing(m *Model, trials []Trial) belief {
	own := [][]Trial{trials}
	return b.updated(m, own, b.fit(m, own, nil), 0)
}

// fit returns the joint posterior of the families' offsets under each of several
// guards, of which the first is the believed one and the rest are its children, with the
// given priors on their edits.
// The offset of group g under guard c is variable c*len(m.groups)+g.
func (b belief) fit(m *Model, trials [][]Trial, edits []gaussian) gaussian {
	groups := len(m.groups)
	joint := newGaussian(len(trials) * groups)
	for i, row := range joint.covariance {
		if i >= groups {
			joint.mean[i] = edits[i/groups-1].mean[i%groups]
		}
		for j := range row {
			row[j] = b.Offsets[i%groups][j%groups]
			if i >= groups && i/groups == j/groups {
				row[j] += edits[i/groups-1].covariance[i%groups][j%groups]
			}
		}
	}
	for guard, seen := range trials {
		for _, o := range seen {
			group := m.group[o.Position]
			if group != notAttack {
				joint.observe(guard*groups+group, b.Mean[o.Position], b.noise(m, o.Position), o.Attacked)
			}
		}
	}
	return joint
}

// noise is the variance of one trial's z about its family's offset.
func (b belief) noise(m *Model, position int) float64 {
	return 1 + b.Variance[position] + m.editAttackVariance
}

// updated returns the belief about one of the guards of a joint posterior. Every guard's
// trials tell how hard an attack is.
func (b belief) updated(m *Model, trials [][]Trial, joint gaussian, chosen int) belief {
	groups := len(m.groups)
	next := belief{Mean: slices.Clone(b.Mean), Variance: slices.Clone(b.Variance)}
	for guard, seen := range trials {
		for _, o := range seen {
			group := m.group[o.Position]
			if group != notAttack {
				at := guard*groups + group
				doubt := joint.covariance[at][at]
				if guard > 0 {
					doubt += m.reshuffleVariance()
				}
				next.learnHardness(m, o, joint.mean[at], doubt)
			}
		}
	}
	if chosen > 0 {
		next = next.reshuffled(m)
	}
	for group, positions := range m.groups {
		at := chosen*groups + group
		next.Offsets = append(next.Offsets, shortened(joint.covariance[at][chosen*groups:][:groups]))
		for _, position := range positions {
			next.Mean[position] += joint.mean[at]
			if chosen > 0 {
				next.Variance[position] = min(m.hardnessVariance, next.Variance[position]+m.editAttackVariance)
			}
		}
	}
	next.Mean = shortened(next.Mean)
	next.Variance = shortened(next.Variance)
	return next
}

// learnHardness takes in one trial, whose z had an offset with some doubt about it. The other attacks
// on its task move with it, as far as their hardness is still in more doubt than is their own.
func (b belief) learnHardness(m *Model, o Trial, offset, doubt float64) {
	variance := b.Variance[o.Position]
	pull, shrink := probit(b.Mean[o.Position]+offset, 1+variance+doubt, o.Attacked)
	learn := func(position int, covariance float64) {
		b.Mean[position] += covariance * pull
		b.Variance[position] -= covariance * covariance * shrink
	}
	learn(o.Position, variance)
	own := (1 - m.taskShare) * m.hardnessVariance
	for position, task := range m.task {
		if task != noTask && task == m.task[o.Position] && position != o.Position {
			learn(position, min(variance, max(0, b.Variance[position]-own)))
		}
	}
}

// reshuffleVariance is the part of an attack's hardness that is new after an edit.
func (m *Model) reshuffleVariance() float64 { return (1 - m.kept*m.kept) * m.hardnessVariance }

// reshuffled returns the belief about a child whose edit gains nothing. Any edit changes which
// attacks are the hard ones, so each is expected to move towards its family's mean.
func (b belief) reshuffled(m *Model) belief {
	b.Mean, b.Variance = slices.Clone(b.Mean), slices.Clone(b.Variance)
	for _, positions := range m.groups {
		var mean float64
		for _, position := range positions {
			mean += b.Mean[position] / float64(len(positions))
		}
		for _, position := range positions {
			b.Mean[position] += (1 - m.kept) * (mean - b.Mean[position])
			b.Variance[position] = m.kept*m.kept*b.Variance[position] + m.reshuffleVariance()
		}
	}
	return b
}

// without returns the belief about the guard's parent, given what its edit did.
func (b belief) without(m *Model, shifts []float64) belief {
	b.Mean = slices.Clone(b.Mean)
	for group, positions := range m.groups {
		for _, position := range positions {
			b.Mean[position] -= shifts[group]
		}
	}
	b.Mean = shortened(b.Mean)
	return b
}
