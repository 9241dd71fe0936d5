package fit

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "write fitted.json anew")

func TestTheStoredFiguresAreThoseOfTheRecords(t *testing.T) {
	f, err := Of(testenv.Data(t, "outcomes"))
	require.NoError(t, err)
	encoded, err := json.MarshalIndent(f, "", "  ")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("fitted.json", append(encoded, '\n'), 0o644))
		return
	}
	assert.JSONEq(t, string(fitted), string(encoded))
}

func TestCorrelationMatchesAKnownValue(t *testing.T) {
	// Two standard normal values with a correlation of 0.5 are both positive one time in three.
	assert.InDelta(t, 0.5, pairs{count: 6, first: 3, second: 3, both: 2}.correlation(), 1e-3)
	assert.InDelta(t, -0.5, pairs{count: 6, first: 3, second: 3, both: 1}.correlation(), 1e-3)
}

func TestTheFitFindsALawThoughParentsAreChosenOnNoise(t *testing.T) {
	const noise = 0.1
	for _, law := range []Edits{
		{First: 0.2, Decay: 0.5, FirstSpread: 0.1, LaterSpread: 0.05},
		{Pull: 0.4, Ceiling: 0.4, CeilingSpread: 0.2, FirstSpread: 0.1, LaterSpread: 0.1},
	} {
		r := rand.New(rand.NewPCG(1, 0))
		trees := make([]tree, 150)
		for i := range trees {
			ceiling := law.Ceiling + law.CeilingSpread*r.NormFloat64()
			nodes, gains, depths, best := []node{{score: noise * r.NormFloat64()}}, []float64{0}, []int{0}, 0
			for child := 1; child < 8; child++ {
				depth := depths[best]
				gain := gains[best] + law.Mean(depth, ceiling-gains[best]) + law.Spread(depth)*r.NormFloat64()
				nodes = append(nodes, node{parents: []int{best}, score: gain + noise*r.NormFloat64()})
				gains, depths = append(gains, gain), append(depths, depth+1)
				if nodes[child].score > nodes[best].score {
					best = child
				}
			}
			trees[i] = tree{nodes: nodes, noise: noise * noise}
		}
		found := fitEdits(trees)
		figures := func(e Edits) []float64 {
			return []float64{e.Mean(0, e.Ceiling), e.First * e.Decay, e.Ceiling, e.FirstSpread, e.LaterSpread}
		}
		assert.InDeltaSlice(t, figures(law), figures(found), 0.04)
	}
}
