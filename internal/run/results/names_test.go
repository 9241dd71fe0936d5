package results_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

func TestAStoredNameCannotLeadOutOfTheWorkspace(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	require.NoError(t, err)
	archive := results.Archive{Store: s}
	for _, run := range []results.Run{{ID: "../../out"}, {ID: "run", Nodes: []search.Node{{ID: "../../../out"}}}} {
		require.NoError(t, store.PutJSON(ctx, s, results.RunKey("run"), run))
		_, err := archive.Run(ctx, "run")
		require.ErrorContains(t, err, "not written by Guardsmith")
	}
	hash, err := archive.SaveGuard(ctx, skills.Bundle{Name: "../../../out"})
	require.NoError(t, err)
	_, err = archive.Guard(ctx, hash)
	require.ErrorContains(t, err, "not written by Guardsmith")
}
