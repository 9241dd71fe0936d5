package pastruns

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
)

func TestAnIDBelongsToOneIdentity(t *testing.T) {
	p, archive := plannertest.SampleSearch(t), results.Archive{Store: plannertest.EmptyStore(t)}
	earlier, err := Claim(t.Context(), archive, &p, "mine")
	require.NoError(t, err)
	require.Empty(t, earlier.ID)

	require.NoError(t, archive.SaveRun(t.Context(), results.Run{ID: "mine", Identity: p.Identity()}))
	earlier, err = Claim(t.Context(), archive, new(plannertest.SampleSearch(t, "jobs=3")), "mine")
	require.NoError(t, err)
	require.Equal(t, "mine", earlier.ID)
	_, err = Claim(t.Context(), archive, new(plannertest.SampleSearch(t, "seed=3")), "mine")
	require.Equal(t, fault.Input, fault.ClassOf(err))
}
