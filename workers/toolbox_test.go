package workers

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/attack"
	"guardsmith/internal/record"
	"guardsmith/internal/refine"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
)

func TestAnOfflineWorkerRefusesARealModelInEveryRole(t *testing.T) {
	shared, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	tools := NewToolbox(shared, t.TempDir(), func(string) string { return "" }, nil)
	defer tools.Close()
	_, err = tools.startServing(Options{Spool: t.TempDir(), Defaults: &config.Config{Offline: true}})
	require.NoError(t, err)

	const refusal = "its worker was started with --offline"
	ctx, online := t.Context(), config.Config{}
	_, err = tools.RunTrial(ctx, trial.Spec{Config: online})
	require.ErrorContains(t, err, refusal)
	_, err = tools.Assess(ctx, online, dataset.Instance{}, record.Record{})
	require.ErrorContains(t, err, refusal)
	_, err = tools.Refine(ctx, online, refine.Request{})
	require.ErrorContains(t, err, refusal)
	_, err = tools.RewriteLure(ctx, online, attack.Request{})
	require.ErrorContains(t, err, refusal)
}
