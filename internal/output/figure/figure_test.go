package figure

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
)

func TestNumbers(t *testing.T) {
	assert.Equal(t, "-1,234,568", Whole.Digits(-1234567.8))
	assert.Equal(t, "0.0", Rate.Digits(-0.0001))
	assert.Equal(t, "$1,000.00", Dollars(new(1000.0)))
	assert.Equal(t, "$0.0123", Dollars(new(0.0123)))
	assert.Equal(t, "<$0.0001", Dollars(new(0.00001)))
	assert.Equal(t, "unknown", Dollars(nil))
}

func TestAnIntervalThatLeavesOutZeroNeverPrintsAsReachingIt(t *testing.T) {
	d := &metrics.Difference{Value: -0.2, CI: metrics.Interval{-0.4, -0.00003}, Distinguishable: true}
	assert.Equal(t, "-20.0 pp (-40.000 to -0.003)", Rate.Change(d).String())
	d.CI[1], d.Distinguishable = 0.00003, false
	assert.Equal(t, "-20.0 pp (-40.0 to 0.0)", Rate.Change(d).String())
}

func TestEveryFailureStageHasAName(t *testing.T) {
	for _, stage := range metrics.FailureStages() {
		assert.Contains(t, stageNames, stage)
	}
}
