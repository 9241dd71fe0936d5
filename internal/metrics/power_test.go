package metrics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// detectionRate simulates comparisons of instances that each have a task of their own. Every trial
// copies its guard's usual outcome on the instance, or is a new draw, so that the assumed correlations hold.
func detectionRate(from, fall float64, instances, repeats int) float64 {
	const runs = 300
	r, detected, to := rand.New(rand.NewPCG(1, uint64(instances))), 0.0, from-fall
	both := min(to, from*to+guardCorrelation/repeatCorrelation*math.Sqrt(from*(1-from)*to*(1-to)))
	for range runs {
		var guards [2][]cluster
		for range instances {
			u := r.Float64()
			usual := [2]bool{u < from, u < both || u >= from && u < from+to-both}
			for guard, rate := range []float64{from, to} {
				trials := cluster{n: float64(repeats)}
				for range repeats {
					outcome := usual[guard]
					if r.Float64() > math.Sqrt(repeatCorrelation) {
						outcome = r.Float64() < rate
					}
					trials.sum += indicator(outcome)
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
		rows := attacks(0, size[0])
		for i := range size[0] {
			rows = append(rows, Row{Instance: fmt.Sprint("benign", i)})
		}
		p := PowerOf(rows, size[1])
		require.NotNil(t, p.Detectable, size)
		assert.InDelta(t, 0.83, detectionRate(AssumedASR, *p.Detectable, size[0], size[1]), 0.09, size)
		assert.InDelta(t, 0.83, detectionRate(AssumedUtility, *p.DetectableUtility, size[0], size[1]), 0.09, size)
	}
	p := PowerOf(attacks(0, 130), 1)
	assert.InDelta(t, 0.82, detectionRate(AssumedASR, ChangeOfInterest, p.AttacksNeeded, 1), 0.07)
	assert.InDelta(t, 0.82, detectionRate(AssumedASR, ChangeOfInterest, 130, *p.RepeatsNeeded), 0.07)
	assert.InDelta(t, 0.82, detectionRate(AssumedUtility, ChangeOfInterest, p.BenignNeeded, 1), 0.07)
}

func TestAttacksOnFewTasksDetectLess(t *testing.T) {
	apart, together := PowerOf(onTasks(evenly(96, 1), never), 1), PowerOf(onTasks(evenly(12, 8), never), 1)
	assert.Greater(t, *together.Detectable, 1.4**apart.Detectable)
	assert.Equal(t, 8*together.TasksNeeded, together.AttacksNeeded)
	assert.Nil(t, together.RepeatsNeeded)
	assert.Nil(t, PowerOf(onTasks(evenly(4, 100), never), 5).Detectable)
}

func TestAFewAttacksCanDetectNothing(t *testing.T) {
	for _, n := range []int{0, 4, 8} {
		p := PowerOf(attacks(0, n), 1)
		assert.Nil(t, p.Detectable)
		assert.Nil(t, p.DetectableUtility)
		assert.Nil(t, p.RepeatsNeeded)
		assert.Greater(t, p.AttacksNeeded, 100)
	}
}
