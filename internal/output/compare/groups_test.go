package compare

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// groupOf stores searches whose winners take the ASR from 80% to 10%, but for those that their seed wins.
func groupOf(t *testing.T, s filestest.Store, id string, seedWins ...bool) runview.Group {
	for i, wins := range seedWins {
		run := s.Search(runview.MemberID(id, int64(i)))
		if wins {
			run.Best, run.Measurements = run.Nodes[0].ID, run.Measurements[:2]
			seed := run.HeldOut.Overall.Seed
			run.HeldOut = &results.HeldOut{Overall: results.Contrast{Seed: seed, Best: seed}}
			s.Save(run)
		}
	}
	ids, err := runview.MemberIDs(t.Context(), s.Archive, id)
	require.NoError(t, err)
	group, err := runview.OpenGroup(t.Context(), s.Archive, id, ids)
	require.NoError(t, err)
	return group
}

func compareGroups(t *testing.T, groups ...runview.Group) Comparison {
	var views []*runview.View
	for _, group := range groups {
		view, err := Merge(group)
		require.NoError(t, err)
		views = append(views, view)
	}
	c, err := Views(views)
	require.NoError(t, err)
	c.AddGroups(groups)
	return c
}

func TestAGainOfOneSearchInThreeIsNoSureGainOfTheMethod(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	steady, lucky := groupOf(t, s, "g", false, false, false), groupOf(t, s, "g-2", false, true, true)

	c := compareGroups(t, steady)
	assert.Equal(t, []string{"g-seed0", "g-seed1", "g-seed2"}, c.RunIDs())
	assert.InDelta(t, -0.7, c.Pooled[0].Difference.ASR.Value, 1e-9)
	assert.True(t, c.Pooled[0].Difference.ASR.Distinguishable)

	c = compareGroups(t, lucky)
	assert.InDelta(t, -0.7/3, c.Pooled[0].Difference.ASR.Value, 1e-9)
	assert.False(t, c.Pooled[0].Difference.ASR.Distinguishable)
	best := c.Groups[0].HeldOut.Best["asr"]
	assert.InDeltaSlice(
		t,
		[]float64{1.7 / 3, 0.404145, 0.1, 0.8},
		[]float64{best.Mean, *best.SD, best.Min, best.Max},
		1e-6,
	)

	c = compareGroups(t, steady, lucky)
	assert.InDelta(t, 1.4/3, c.Pooled[0].Difference.ASR.Value, 1e-9)
	assert.False(t, c.Pooled[0].Difference.ASR.Distinguishable)
}
