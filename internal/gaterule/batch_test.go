package gaterule

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
)

func TestEachTaskIsSpreadEvenlyOverTheOrder(t *testing.T) {
	var rows []metrics.Row
	for i := range 96 {
		rows = append(rows, metrics.Row{Instance: fmt.Sprint(i), Task: fmt.Sprint(i / 8)})
	}
	order := Spread(rows, 0)
	counts := map[string]int{}
	for place, i := range order {
		counts[rows[i].Task]++
		assert.Equal(t, place/12+1, counts[rows[i].Task], "each round has every task once")
	}
	assert.NotEqual(t, order, Spread(rows, 1))
}

func TestLookingAfterEveryTrialSeldomFindsFalseEvidence(t *testing.T) {
	const worlds, risk = 1000, 0.05
	random, found := rand.New(rand.NewPCG(1, 1)), 0
	for range worlds {
		var changes []float64
		for range 60 {
			changes = append(changes, float64(random.IntN(3)-1))
			if evidence(changes, 0, -1) >= 1/risk {
				found++
				break
			}
		}
	}
	assert.Positive(t, found)
	assert.LessOrEqual(t, float64(found), risk*worlds)
}
