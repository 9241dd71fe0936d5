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

func TestAnAgentsUpgradeNeverStartsARunAgainUnasked(t *testing.T) {
	archive := results.Archive{Store: plannertest.EmptyStore(t)}
	before := plannertest.SampleSearch(t, "agent.version=1.0.0")
	hash, err := before.Save(t.Context(), archive.Store)
	require.NoError(t, err)
	run := results.Run{ID: before.DefaultID(), Kind: before.Kind, Identity: before.Identity(), Plan: hash, Config: before.Config}
	require.NoError(t, archive.SaveRun(t.Context(), run))

	after := plannertest.SampleSearch(t, "agent.version=2.0.0")
	const change = "ran on claude-code 1.0.0, and this command would use 2.0.0"
	require.ErrorContains(t, checkUpgrade(t.Context(), archive, &after, after.DefaultID()), change)
	_, err = Claim(t.Context(), archive, &after, run.ID)
	require.ErrorContains(t, err, change)
	require.Contains(t, fault.FixOf(err), "guardsmith resume "+run.ID)

	other := plannertest.SampleSearch(t, "agent.version=2.0.0", "seed=3")
	require.NoError(t, checkUpgrade(t.Context(), archive, &other, other.DefaultID()))

	run.Phase = results.PhaseDone
	require.NoError(t, archive.SaveRun(t.Context(), run))
	require.NoError(t, checkUpgrade(t.Context(), archive, &after, after.DefaultID()))
	require.Contains(t, after.Notes[len(after.Notes)-1], change)
}
