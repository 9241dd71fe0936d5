package workflows_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/transfer"
	"guardsmith/workflows"
)

func (b *bed) handTo(other *bed) transfer.Imported {
	var file bytes.Buffer
	_, err := transfer.Export(b.ctx, b.archive, b.id, &file)
	require.NoError(b, err)
	imported, err := transfer.Import(b.ctx, other.archive.Store, bytes.NewReader(file.Bytes()), b.TempDir())
	require.NoError(b, err)
	return imported
}

func TestAnExportHoldsTheTrialsOfAJobInProgress(t *testing.T) {
	t.Parallel()
	b, colleague := newBed(t), newBed(t)
	gate := b.stall(config.RoleAgent, 2)
	b.start(b.searchPlan(small, "jobs=1"))
	gate.holds(1)
	b.until("the run's document", func() bool {
		_, err := b.archive.Run(b.ctx, b.id)
		return err == nil
	})
	require.Equal(t, 2, b.handTo(colleague).Trials)
	gate.open()
	b.finish()
}

func TestAPausedWorkflowDoesNotUndoAnImportThatOvertookIt(t *testing.T) {
	t.Parallel()
	b, colleague := newBed(t), newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.searchPlan(small))
	gate.holds(1)
	b.signal(workflows.SignalPause, nil)
	gate.open()
	b.idleIn(results.PhasePaused)
	b.until("the paused run's document", func() bool {
		run, _ := b.archive.Run(b.ctx, b.id)
		return run.Phase == results.PhasePaused
	})

	// The two share a Temporal server, so the colleague's run gets its name only afterwards.
	colleague.complete(colleague.searchPlan(small, "search.max_rounds=2"))
	want := colleague.stored()
	jobs, err := colleague.archive.Jobs(b.ctx, colleague.id)
	require.NoError(t, err)
	colleague.id, want.ID = b.id, b.id
	for _, job := range jobs {
		require.NoError(t, colleague.archive.SaveJob(b.ctx, b.id, job))
	}
	require.NoError(t, colleague.archive.SaveRun(b.ctx, want))
	require.True(t, colleague.handTo(b).Continued)

	trials := b.trials()
	b.signal(workflows.SignalResume, nil)
	_, err = b.result()
	require.NoError(t, err)
	require.Equal(t, want.Nodes, b.stored().Nodes)
	require.Equal(t, want.Best, b.stored().Best)
	require.Equal(t, 2, b.stored().MaxRounds)
	require.LessOrEqual(t, b.trials()-trials, small.HeldOut, "at most its own winner's held-out trials")
}
