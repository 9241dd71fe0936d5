package adaptive

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProbitMatchesHandWorkedValues(t *testing.T) {
	// A standard normal that is known to be positive has mean sqrt(2/pi) and variance 1 - 2/pi.
	g := gaussian{mean: []float64{0, 0}, covariance: [][]float64{{1, 0.5}, {0.5, 1}}}
	g.observe(0, 0, 0, true)
	assert.InDeltaSlice(t, []float64{0.797885, 0.398942}, g.mean, 1e-6)
	assert.InDelta(t, 0.363380, g.covariance[0][0], 1e-6)
	assert.InDelta(t, 0.636620, expectedShrink(0, 1), 1e-6)
	assert.InDelta(t, 0.166631, valueOfLearning(2, 4), 1e-6) // 2*(pdf(1) - cdf(-1))
}

func TestRegressionToTheMeanEarnsAChildNothing(t *testing.T) {
	// No guard is better than another, and attacks differ as the model expects. Children
	// then pass many attacks that their parent failed, but must not seem better.
	tuning := TuningOf(0)
	tuning.expectedGain = 0
	m, r := NewModel(tuning, 95, UtilityBaseline{}), rand.New(rand.NewPCG(1, 0))
	for i := range 95 {
		m.Add(i, true, fmt.Sprint(i%4), noTask)
	}
	var gain, passed, tried float64
	const runs = 300
	for range runs {
		chances := make([]float64, 95)
		var parent, child []Trial
		for i := range chances {
			own := math.Sqrt(m.hardnessVariance) * r.NormFloat64()
			chances[i] = cdf(m.seedHardness + m.kept*own + math.Sqrt(m.reshuffleVariance())*r.NormFloat64())
			parent = append(parent, Trial{Position: i, Attacked: r.Float64() < cdf(m.seedHardness+own)})
			if parent[i].Attacked {
				child = append(child, Trial{Position: i, Attacked: r.Float64() < chances[i]})
				if tried++; !child[len(child)-1].Attacked {
					passed++
				}
			}
		}
		before := priorBelief(m).seeing(m, parent)
		trials := [][]Trial{nil, child}
		joint := before.reshuffled(m).fit(m, trials, []gaussian{m.editPrior(Aim{}, Prospects{})})
		gain += (before.asr(m) - before.updated(m, trials, joint, 1).asr(m)) / runs
	}
	assert.Greater(t, passed/tried, 0.25)
	assert.InDelta(t, 0, gain, 0.02)
}

func TestAnAttackTellsOfTheOthersOnItsTask(t *testing.T) {
	m := NewModel(TuningOf(0), 3, UtilityBaseline{})
	for position, task := range []int{1, 1, 2} {
		m.Add(position, true, "family", task)
	}
	b := priorBelief(m).seeing(m, []Trial{{Position: 0, Attacked: true}})
	assert.Greater(t, b.Mean[0], b.Mean[1])
	assert.Greater(t, b.Mean[1], b.Mean[2])
}
