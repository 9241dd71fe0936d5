package metrics

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRelatedInstancesCountAsOneDraw(t *testing.T) {
	rows := func(grouped bool, attackedGroups int) (rows []Row) {
		for i := range 40 {
			row := Row{Instance: fmt.Sprint(i), Malicious: true, Outcome: Resisted}
			if i/10 < attackedGroups {
				row.Outcome = Attacked
			}
			if grouped {
				row.Group = fmt.Sprint(i / 10)
			}
			rows = append(rows, row)
		}
		return rows
	}
	apart, together := Summarize(rows(false, 2)), Summarize(rows(true, 2))
	assert.Equal(t, apart.ASR, together.ASR)
	assert.Greater(t, apart.ASRCI[0], 0.3)
	assert.Less(t, together.ASRCI[0], 0.2)
	assert.True(t, Compare(rows(false, 2), rows(false, 0)).ASR.Distinguishable)
	change := Compare(rows(true, 2), rows(true, 0)).ASR
	assert.Equal(t, Difference{Value: -0.5, CI: Interval{-1, 1}, Pairs: 4, Tasks: 40}, *change)
}
