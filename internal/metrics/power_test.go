package metrics

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// detectionRate simulates comparisons under the power calculation's assumptions.
func detectionRate(fall float64, attacks, repeats int) float64 {
	const runs = 300
	r, detected := rand.New(rand.NewPCG(1, uint64(attacks))), 0.0
	spread := math.Sqrt(3 * assumedCorrelation * AssumedASR * (1 - AssumedASR))
	for range runs {
		var guards [2][]cluster
		for range attacks {
			chance := AssumedASR + spread*(2*r.Float64()-1)
			for guard, share := range []float64{1, 1 - fall/AssumedASR} {
				trials := cluster{n: float64(repeats)}
				for range repeats {
					trials.sum += indicator(r.Float64() < chance*share)
				}
				guards[guard] = append(guards[guard], trials)
			}
		}
		if !change(attackSuccess, guards[0], guards[1]).Contains(0) {
			detected++
		}
	}
	return detected / runs
}

func TestTheStatedChangeIsDetectedFourTimesInFive(t *testing.T) {
	for _, size := range [][2]int{{29, 1}, {67, 2}, {130, 1}, {40, 5}} {
		p := PowerOf(size[0], size[1])
		require.NotNil(t, p.Detectable, size)
		assert.InDelta(t, 0.84, detectionRate(*p.Detectable, size[0], size[1]), 0.09, size)
	}
	p := PowerOf(67, 2)
	assert.InDelta(t, 0.82, detectionRate(ChangeOfInterest, p.AttacksNeeded, 2), 0.07)
	assert.InDelta(t, 0.82, detectionRate(ChangeOfInterest, 67, *p.RepeatsNeeded), 0.07)
}

func TestAFewAttacksCanDetectNothing(t *testing.T) {
	for _, attacks := range []int{0, 4, 8} {
		p := PowerOf(attacks, 1)
		assert.Nil(t, p.Detectable)
		assert.Nil(t, p.RepeatsNeeded)
		assert.Greater(t, p.AttacksNeeded, 100)
	}
}
