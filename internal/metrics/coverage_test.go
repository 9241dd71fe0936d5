package metrics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

const simulations = 1000

// population draws an instance's chance of being attacked.
type population struct {
	name string
	mean float64
	draw func(*rand.Rand) float64
}

func alike(p float64) population {
	return population{fmt.Sprint("alike at ", p), p, func(*rand.Rand) float64 { return p }}
}

func split(share, high, low float64) population {
	return population{fmt.Sprint(share, " at ", high), share*high + (1-share)*low, func(r *rand.Rand) float64 {
		if r.Float64() < share {
			return high
		}
		return low
	}}
}

var (
	populations = []population{
		alike(0.01), alike(0.3), alike(0.5), alike(0.97),
		split(0.05, 1, 0.01), split(0.3, 0.9, 0.05), split(0.5, 1, 0),
		{"spread", 0.25, func(r *rand.Rand) float64 { return math.Pow(r.Float64(), 3) }},
	}
	designs = []struct{ instances, repeats int }{
		{3, 1},
		{5, 1},
		{5, 10},
		{8, 1},
		{11, 3},
		{26, 1},
		{20, 10},
		{95, 1},
		{52, 3},
		{250, 1},
	}
)

func (p population) list(r *rand.Rand, instances int) []float64 {
	chances := make([]float64, instances)
	for i := range chances {
		chances[i] = p.draw(r)
	}
	return chances
}

// evaluation holds each instance's trials, as measure.clusters makes them of rows.
type evaluation struct{ asr, tokens []cluster }

// run simulates an evaluation that loses a few repeats, with skewed token counts.
func run(r *rand.Rand, chances []float64, scale float64, repeats int) evaluation {
	e := evaluation{make([]cluster, len(chances)), make([]cluster, len(chances))}
	for i, chance := range chances {
		for repeat := range repeats {
			e.tokens[i].n++
			e.tokens[i].sum += math.Floor(1e5 * scale * math.Exp(r.NormFloat64()*0.6-0.18))
			attacked := r.Float64() < chance*scale
			if lost := repeat > 0 && r.Float64() < 0.1; !lost {
				e.asr[i].n++
				e.asr[i].sum += indicator(attacked)
			}
		}
	}
	return e
}

// change returns the interval that Compare gives for these instances.
func change(m measure, before, after []cluster) Interval {
	changes := make([]cluster, len(before))
	for i := range changes {
		changes[i] = cluster{task: after[i].task, n: 1, sum: rounded(after[i].mean() - before[i].mean())}
	}
	_, ci := pairedInterval(changes, m.bounded())
	return ci
}

// simulate checks how often each claim holds, for every population and design.
func simulate(
	t *testing.T,
	atLeast float64,
	claims func(r *rand.Rand, p population, chances []float64, repeats int) []bool,
) {
	lowest := 1.0
	for _, p := range populations {
		for _, d := range designs {
			r := rand.New(rand.NewPCG(1, uint64(d.instances)))
			held := map[int]float64{}
			for range simulations {
				for i, holds := range claims(r, p, p.list(r, d.instances), d.repeats) {
					held[i] += indicator(holds) / simulations
				}
			}
			for i, share := range held {
				lowest = min(lowest, share)
				assert.GreaterOrEqual(t, share+1e-9, atLeast, "claim %d, %s, %+v", i, p.name, d)
			}
		}
	}
	t.Logf("the worst case held %.1f%% of the time", 100*lowest)
}

func TestIntervalsCoverTheTrueASR(t *testing.T) {
	simulate(t, 0.93, func(r *rand.Rand, p population, chances []float64, repeats int) []bool {
		return []bool{clusteredInterval(run(r, chances, 1, repeats).asr).Contains(p.mean)}
	})
}

func TestIdenticalGuardsAreRarelyCalledDifferent(t *testing.T) {
	simulate(t, 0.94, func(r *rand.Rand, _ population, chances []float64, repeats int) []bool {
		a, b := run(r, chances, 1, repeats), run(r, chances, 1, repeats)
		return []bool{change(attackSuccess, a.asr, b.asr).Contains(0), change(tokens, a.tokens, b.tokens).Contains(0)}
	})
}

func TestPairedIntervalsCoverTheTrueDifference(t *testing.T) {
	simulate(t, 0.93, func(r *rand.Rand, p population, chances []float64, repeats int) []bool {
		a, b := run(r, chances, 1, repeats), run(r, chances, 0.4, repeats)
		return []bool{
			change(attackSuccess, a.asr, b.asr).Contains(-0.6 * p.mean),
			change(tokens, a.tokens, b.tokens).Contains(-0.6e5),
		}
	})
}

func TestARealGainIsUsuallyFound(t *testing.T) {
	r, found := rand.New(rand.NewPCG(2, 0)), 0
	for range simulations {
		chances := split(0.3, 0.9, 0.05).list(r, 52)
		if !change(attackSuccess, run(r, chances, 1, 1).asr, run(r, chances, 0.33, 1).asr).Contains(0) {
			found++
		}
	}
	assert.Greater(t, found, simulations*3/4)
}
