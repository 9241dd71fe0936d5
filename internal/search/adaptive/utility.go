package adaptive

import (
	"math"
	"slices"

	"guardsmith/internal/metrics"
)

// The model of utility. A guard keeps some share of the seed's
// utility, and an edit now and then lowers that share for all of its descendants.
const (
	// lossChance is the prior chance that an edit costs one of the two utilities,
	// and repairChance that it adds to it.
	lossChance   = 0.08
	repairChance = 0.02
	// utilityNoise is the variance of a trial's utility about what is expected of it.
	utilityNoise = 0.08
)

// levels holds a weight for each share of the seed's utility that keptAt gives.
type levels [10]float64

// keptAt starts above 1, because the seed may have been unlucky.
var keptAt = levels{1.11, 1, 0.9, 0.81, 0.73, 0.66, 0.59, 0.53, 0.4, 0.1}

// byKind holds a value for benign trials, then one for attacks.
type byKind[T any] [2]T

const (
	benignKind = iota
	attackKind
)

func (m *Model) kind(position int) int {
	if m.group[position] == notAttack {
		return benignKind
	}
	return attackKind
}

// move is a step along the levels that an edit may take.
type move struct {
	by     int
	chance float64
}

var editMoves = [...]move{
	{-1, repairChance}, {0, 1 - repairChance - lossChance},
	{1, 0.3 * lossChance}, {2, 0.3 * lossChance}, {3, 0.14 * lossChance}, {4, 0.06 * lossChance},
	{5, 0.04 * lossChance}, {6, 0.04 * lossChance}, {len(levels{}), 0.12 * lossChance},
}

func (mv move) from(level int) int { return min(max(level+mv.by, 0), len(levels{})-1) }

// down turns a belief about a parent into one about its untried child.
func (v levels) down() (child levels) {
	for level, weight := range v {
		for _, move := range editMoves {
			child[move.from(level)] += weight * move.chance
		}
	}
	return child
}

// up turns evidence about a child into evidence about its parent.
func (v levels) up() (parent levels) {
	for level := range parent {
		for _, move := range editMoves {
			parent[level] += v[move.from(level)] * move.chance
		}
	}
	return parent
}

// times combines independent evidence, and scales it to sum to 1. No level is ever
// ruled out altogether.
func (v levels) times(other levels) levels {
	var total float64
	for level := range v {
		v[level] = v[level]*other[level] + 1e-30
		total += v[level]
	}
	for level := range v {
		v[level] /= total
	}
	return v
}

func (v levels) expect(of levels) (total float64) {
	for level, weight := range v {
		total += weight * of[level]
	}
	return total
}

func noEvidence() (v levels) {
	for level := range v {
		v[level] = 1
	}
	return v
}

// UtilityBaseline is what the seed's evaluation says a guard's utility should be.
type UtilityBaseline struct {
	// Expected is each instance's utility: halfway between the seed's score on it and the
	// seed's mean on its kind.
	Expected []float64 `json:"expected"`
	// Cost is what each level is worth avoiding, in the log-odds of the ASR.
	Cost byKind[levels] `json:"cost"`
}

// newBaseline also returns the belief about the seed, whose measured utility is noisy too.
func newBaseline(
	m *Model,
	seed metrics.Metrics,
	seen []Trial,
	floor float64,
) (base UtilityBaseline, prior byKind[levels]) {
	means := byKind[float64]{valueOr(seed.BenignUtility, 0), valueOr(seed.MaliciousUtility, 0)}
	base.Expected = make([]float64, len(m.group))
	for _, o := range seen {
		mean := means[m.kind(o.Position)]
		base.Expected[o.Position] = (mean + valueOr(o.Utility, mean)) / 2
	}
	base.Expected = shortened(base.Expected)
	for kind, trials := range []int{seed.Benign, seed.Malicious} {
		standardError := math.Sqrt(utilityNoise / float64(max(1, trials)))
		for level := range prior[kind] {
			prior[kind][level] = pdf((keptAt[level] - 1) / standardError)
			if means[kind] > 0 {
				base.Cost[kind][level] = m.lossAversion*(1-keptAt[level]) + m.floorAversion*cdf((floor-keptAt[level])/standardError)
			}
		}
	}
	return base, prior
}

// evidence is the likelihood of one guard's trials at each level.
func (base UtilityBaseline) evidence(m *Model, seen []Trial) (likelihood byKind[levels]) {
	for _, o := range seen {
		if o.Utility == nil {
			continue
		}
		for level := range likelihood[0] {
			miss := *o.Utility - keptAt[level]*base.Expected[o.Position]
			likelihood[m.kind(o.Position)][level] -= miss * miss / (2 * utilityNoise)
		}
	}
	for kind := range likelihood {
		highest := slices.Max(likelihood[kind][:])
		for level, logarithm := range likelihood[kind] {
			likelihood[kind][level] = math.Exp(logarithm - highest)
		}
	}
	return likelihood
}

func valueOr(value *float64, otherwise float64) float64 {
	if value == nil {
		return otherwise
	}
	return *value
}

// cost is the expected cost of the utility that a guard has lost.
func (base UtilityBaseline) cost(belief byKind[levels]) float64 {
	return belief[benignKind].expect(base.Cost[benignKind]) + belief[attackKind].expect(base.Cost[attackKind])
}

// learnable is the variance that more trials of one kind would take out of the cost.
func (base UtilityBaseline) learnable(belief byKind[levels], kind, trials int) float64 {
	var squared, product levels
	for level, kept := range keptAt {
		squared[level] = kept * kept
		product[level] = kept * base.Cost[kind][level]
	}
	b, n := belief[kind], float64(trials)
	covariance := b.expect(product) - b.expect(keptAt)*b.expect(base.Cost[kind])
	variance := b.expect(squared) - b.expect(keptAt)*b.expect(keptAt)
	return n * covariance * covariance / (n*variance + utilityNoise)
}
