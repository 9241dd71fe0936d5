package fit

import (
	"math"
	"slices"
)

// Edits is a law for the gains of a search's edits. Gains dry up in one of two ways: with depth,
// if First is set, or as a guard nears a ceiling, if Pull is.
type Edits struct {
	// First is the mean gain of an edit of the seed, and Decay what each generation multiplies it by.
	First float64 `json:"first,omitempty"`
	Decay float64 `json:"decay,omitempty"`
	// Pull is the share of the way to the ceiling that an edit goes on average. Above the ceiling,
	// edits do harm. Ceiling and CeilingSpread are its mean and standard deviation over searches.
	Pull          float64 `json:"pull,omitempty"`
	Ceiling       float64 `json:"ceiling,omitempty"`
	CeilingSpread float64 `json:"ceiling_spread,omitempty"`
	// FirstSpread and LaterSpread are the standard deviations of the gain of an edit of the seed,
	// and of any other.
	FirstSpread float64 `json:"first_spread"`
	LaterSpread float64 `json:"later_spread"`
	// Merge is the share of the weaker parent's gains that a merge adds to the better parent. It is
	// nil where no merge is on record.
	Merge *float64 `json:"merge,omitempty"`
}

// Mean is the mean gain of an edit of a guard at some depth, which is some way under the ceiling.
func (e Edits) Mean(depth int, underCeiling float64) float64 {
	return e.First*math.Pow(e.Decay, float64(depth)) + e.Pull*underCeiling
}

// Spread is the standard deviation of that gain.
func (e Edits) Spread(depth int) float64 {
	if depth == 0 {
		return e.FirstSpread
	}
	return e.LaterSpread
}

// tree is a recorded search, parents before their children.
type tree struct {
	nodes []node
	// noise is the variance of a score about the truth. It is 0 where the record does not show it.
	noise float64
}

type node struct {
	// parents has two entries for a merge, and none for the seed.
	parents []int
	score   float64
}

// fitEdits fits both ways of drying up by maximum likelihood, and returns the likelier. A search
// chooses its parents by their noisy scores, so that the plain mean of later gains is too low. The
// likelihood has no such bias, since those scores are part of it.
func fitEdits(trees []tree) Edits {
	hasMerges := slices.ContainsFunc(trees, func(t tree) bool {
		return slices.ContainsFunc(t.nodes, func(n node) bool { return len(n.parents) > 1 })
	})
	fitOwn := func(e *Edits, own ...*float64) float64 {
		noise := 0.1
		own = append(own, &e.FirstSpread, &e.LaterSpread)
		if hasMerges {
			e.Merge = new(float64)
			own = append(own, e.Merge)
		}
		for _, parameter := range own {
			*parameter = 0.2
		}
		likelihood := func() (total float64) {
			for _, t := range trees {
				if t.noise == 0 {
					t.noise = noise*noise + 1e-8
				}
				total += e.logLikelihood(t)
			}
			return total
		}
		maximise(append(own, &noise), likelihood)
		for _, parameter := range own {
			*parameter = round(*parameter)
		}
		// Each parameter must earn its place, as in Akaike's criterion.
		return likelihood() - float64(len(own))
	}
	var byDepth, byCeiling Edits
	ofDepth := fitOwn(&byDepth, &byDepth.First, &byDepth.Decay)
	ofCeiling := fitOwn(&byCeiling, &byCeiling.Pull, &byCeiling.Ceiling, &byCeiling.CeilingSpread)
	if ofDepth > ofCeiling {
		return byDepth
	}
	return byCeiling
}

// truth is a node's true gain over the seed: a mean, plus independent standard normal values, each
// with a weight. Value 0 sets the search's ceiling, and value i is the luck of the edit that made node i.
type truth struct {
	mean    float64
	weights []float64
	depth   int
}

func (e Edits) truths(t tree) []truth {
	truths := []truth{{weights: make([]float64, len(t.nodes))}}
	for i, n := range t.nodes[1:] {
		better, weaker := n.parents[0], n.parents[len(n.parents)-1]
		if t.nodes[weaker].score > t.nodes[better].score {
			better, weaker = weaker, better
		}
		parent := truths[better]
		child := truth{mean: parent.mean, weights: slices.Clone(parent.weights), depth: parent.depth + 1}
		if better == weaker {
			child.mean += e.Mean(parent.depth, e.Ceiling-parent.mean)
			child.add(-e.Pull, parent.weights)
			child.weights[0] += e.Pull * e.CeilingSpread
		} else {
			ancestor := truths[t.commonAncestor(better, weaker)]
			child.mean += *e.Merge * (truths[weaker].mean - ancestor.mean)
			child.add(*e.Merge, truths[weaker].weights)
			child.add(-*e.Merge, ancestor.weights)
		}
		child.weights[i+1] = e.Spread(parent.depth)
		truths = append(truths, child)
	}
	return truths
}

func (t truth) add(share float64, weights []float64) {
	for i, weight := range weights {
		t.weights[i] += share * weight
	}
}

// logLikelihood is that of each node's score less the seed's.
func (e Edits) logLikelihood(t tree) float64 {
	truths := e.truths(t)[1:]
	surprises := make([]float64, len(truths))
	covariance := make([][]float64, len(truths))
	for i, own := range truths {
		surprises[i] = t.nodes[i+1].score - t.nodes[0].score - own.mean
		covariance[i] = make([]float64, i+1)
		for j, earlier := range truths[:i+1] {
			covariance[i][j] = t.noise
			for k, weight := range earlier.weights[:j+2] {
				covariance[i][j] += weight * own.weights[k]
			}
		}
		covariance[i][i] += t.noise
	}
	return logDensity(surprises, covariance)
}

// commonAncestor is the latest node that both descend from by their first parents.
func (t tree) commonAncestor(a, b int) int {
	for a != b {
		a, b = min(a, b), t.nodes[max(a, b)].parents[0]
	}
	return a
}
