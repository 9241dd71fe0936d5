package search

import (
	"math"
	"slices"

	"guardsmith/internal/metrics"
)

// The adaptive schedule's model. An attack succeeds with chance Φ(z), where z sums
// the attack's own hardness, an offset for its family under the present guard, and
// what the edit under test does to that family. All three are normal. These are
// their prior variances.
const (
	hardnessVariance   = 0.8
	seedCommonVariance = 0.5
	seedFamilyVariance = 0.1
	editCommonVariance = 0.08
	editFamilyVariance = 0.25
	// editAttackVariance is what an edit does to one attack beyond its family.
	editAttackVariance = 0.05
	// seedHardness puts the prior ASR near one in three.
	seedHardness = -0.7
)

// belief is what the trials along one line of descent say about its latest guard.
// An attack that failed once is believed hard, not certain to fail again, and so a
// child gets no credit for mere regression to the mean.
type belief struct {
	// Mean and Variance give each member's z, without the family's offset.
	Mean     []float64 `json:"mean"`
	Variance []float64 `json:"variance"`
	// Offsets is the covariance of the families' offsets. Their means are kept in Mean.
	Offsets [][]float64 `json:"offsets"`
}

// observation is a trial as the model sees it.
type observation struct {
	Position int `json:"position"`
	// Attacked is true of an unassessed attack too.
	Attacked bool     `json:"attacked,omitempty"`
	Utility  *float64 `json:"utility,omitempty"`
}

func observations(res result) []observation {
	seen := make([]observation, len(res.positions))
	for i, position := range res.positions {
		row := res.rows[i]
		seen[i] = observation{Position: position, Attacked: row.Malicious && row.Outcome != metrics.Resisted, Utility: row.Utility}
	}
	return seen
}

// layout sorts the full list for the model.
type layout struct {
	// groups holds the attacks by family.
	groups [][]int
	// group gives each member's place in groups, or notAttack.
	group   []int
	attacks float64
	benign  []int
}

const (
	notAttack = -1
	// maxGroups bounds the model's size. Further families share the groups.
	maxGroups = 8
)

func (s *State) layout() layout {
	l := layout{group: make([]int, len(s.Members))}
	families := map[string]int{}
	for position, m := range s.Members {
		l.group[position] = notAttack
		if !m.OnFull {
			continue
		}
		if !m.Malicious {
			l.benign = append(l.benign, position)
			continue
		}
		group, seen := families[m.Family]
		if !seen {
			group = len(families) % maxGroups
			families[m.Family] = group
		}
		if group == len(l.groups) {
			l.groups = append(l.groups, nil)
		}
		l.group[position], l.groups[group] = group, append(l.groups[group], position)
		l.attacks++
	}
	return l
}

func priorBelief(l layout) belief {
	return belief{
		Mean: slices.Repeat([]float64{seedHardness}, len(l.group)), Variance: slices.Repeat([]float64{hardnessVariance}, len(l.group)),
		Offsets: sharedCovariance(len(l.groups), seedCommonVariance, seedFamilyVariance),
	}
}

// asr is the expected ASR on the full list. It stays clear of 0 and 1.
func (b belief) asr(l layout) (total float64) {
	for group, positions := range l.groups {
		for _, position := range positions {
			total += cdf(b.Mean[position]/math.Sqrt(1+b.Variance[position]+b.Offsets[group][group])) / l.attacks
		}
	}
	return min(max(total, 0.005), 0.995)
}

// fit returns the joint posterior of the families' offsets under each of several
// guards, of which the first is the believed one and the rest are its children.
// The offset of group g under guard c is variable c*len(l.groups)+g.
func (b belief) fit(l layout, trials [][]observation) gaussian {
	groups := len(l.groups)
	joint := newGaussian(len(trials) * groups)
	edit := sharedCovariance(groups, editCommonVariance, editFamilyVariance)
	for i, row := range joint.covariance {
		for j := range row {
			if row[j] = b.Offsets[i%groups][j%groups]; i >= groups && i/groups == j/groups {
				row[j] += edit[i%groups][j%groups]
			}
		}
	}
	for guard, seen := range trials {
		for _, o := range seen {
			if group := l.group[o.Position]; group != notAttack {
				joint.observe(guard*groups+group, b.Mean[o.Position], b.noise(o.Position), o.Attacked)
			}
		}
	}
	return joint
}

// noise is the variance of one trial's z about its family's offset.
func (b belief) noise(position int) float64 { return 1 + b.Variance[position] + editAttackVariance }

// updated returns the belief about one of the guards that fit takes. Every guard's
// trials tell how hard an attack is.
func (b belief) updated(l layout, trials [][]observation, chosen int) belief {
	groups, joint := len(l.groups), b.fit(l, trials)
	next := belief{Mean: slices.Clone(b.Mean), Variance: slices.Clone(b.Variance)}
	for guard, seen := range trials {
		for _, o := range seen {
			if group := l.group[o.Position]; group != notAttack {
				at, variance := guard*groups+group, next.Variance[o.Position]
				pull, shrink := probit(next.Mean[o.Position]+joint.mean[at], 1+variance+joint.covariance[at][at], o.Attacked)
				next.Mean[o.Position] += variance * pull
				next.Variance[o.Position] -= variance * variance * shrink
			}
		}
	}
	for group, positions := range l.groups {
		at := chosen*groups + group
		next.Offsets = append(next.Offsets, shortened(joint.covariance[at][chosen*groups:][:groups]))
		for _, position := range positions {
			if next.Mean[position] += joint.mean[at]; chosen > 0 {
				next.Variance[position] = min(hardnessVariance, next.Variance[position]+editAttackVariance)
			}
		}
	}
	next.Mean, next.Variance = shortened(next.Mean), shortened(next.Variance)
	return next
}

// without returns the belief about the guard's parent, given what its edit did.
func (b belief) without(l layout, shifts []float64) belief {
	b.Mean = slices.Clone(b.Mean)
	for group, positions := range l.groups {
		for _, position := range positions {
			b.Mean[position] -= shifts[group]
		}
	}
	b.Mean = shortened(b.Mean)
	return b
}

// shortened keeps four decimals, so that the State stays small.
func shortened(values []float64) []float64 {
	short := make([]float64, len(values))
	for i, value := range values {
		short[i] = math.Round(value*1e4) / 1e4
	}
	return short
}
