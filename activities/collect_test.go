package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

func TestNoSettingSettlesAListWithoutItsMainFigure(t *testing.T) {
	var (
		resisted, lostAttack = metrics.Row{
			Malicious: true,
			Outcome:   metrics.Resisted,
		}, metrics.Row{
			Malicious: true,
			Outcome:   metrics.Unassessed,
		}
		done, lostTask = metrics.Row{
			Outcome: metrics.Completed,
			Utility: new(1.0),
		}, metrics.Row{
			Outcome: metrics.Unassessed,
		}
	)
	settles := func(rows ...metrics.Row) bool { return assessedEnough(results.Job{Rows: rows}, 1) }
	assert.False(t, settles(lostAttack, done))
	assert.False(t, settles(lostTask))
	assert.True(t, settles(resisted, lostAttack, lostTask))
	assert.True(t, settles(done, lostTask))
}
