package datasetwriter

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/run/results"
)

func TestACopyOfARunsDatasetSaysWhereItCameFromAndWhetherItWasEdited(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	instance := dataset.Instance{ID: "notes", Task: newTask("task_notes", "Write notes.md.", nil)}
	run := results.Run{ID: "made", Kind: results.KindHarden, Simulated: true, Dataset: "/home/someone/ours"}
	require.NoError(t, WriteRun(dir, run, []dataset.Instance{instance}, nil))
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	origin := dataset.Check(copied, dataset.Options{}).Origin
	require.Equal(t, []any{"ours", false}, []any{origin.Source, origin.Edited})
	require.Contains(t, origin.String(), "the run made (simulated)")

	require.NoError(t, os.WriteFile(filepath.Join(copied, "tasks/mine.txt"), nil, 0o644))
	require.Contains(t, dataset.Check(copied, dataset.Options{}).Origin.String(), "edited since")
}
