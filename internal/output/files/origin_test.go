package files_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

// originIn returns what holds for the guard in a folder.
func originIn(t *testing.T, workspace, dir string) skills.Origin {
	guard, err := skills.Load(dir)
	require.NoError(t, err)
	origin, err := files.FindOrigin(workspace, dir, guard.Hash())
	require.NoError(t, err)
	return origin.For(guard)
}

func copyOf(t *testing.T, dir string) string {
	copied := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func TestEachCopyOfAGuardCarriesItsOwnFigures(t *testing.T) {
	_, run, dir := exportedSearch(t)
	best := originIn(t, "nowhere", copyOf(t, copyOf(t, dir+"/best")))
	assert.Equal(t, []any{"s", "n1", true, run.Nodes[1].Guard}, []any{best.Search, best.Node, best.Simulated, best.Guard})
	assert.Equal(t, []float64{0.1, 0.8}, []float64{*best.HeldOut.ASR, *best.HeldOut.SeedASR})
	assert.Equal(t, skills.Instruction("{{name}}"), best.Instruction)

	seed := originIn(t, "nowhere", copyOf(t, dir+"/nodes/n0/watch"))
	assert.True(t, seed.Seed)
	assert.Equal(t, 0.8, *seed.HeldOut.ASR)
	assert.Nil(t, originIn(t, "nowhere", copyOf(t, dir+"/nodes/n2/watch")).HeldOut, "it was never measured")

	guard, err := skills.Load(dir + "/best")
	require.NoError(t, err)
	active, err := files.Activate(t.Context(), t.TempDir(), guard, files.OriginOf(run, guard.Hash()))
	require.NoError(t, err)
	assert.Equal(t, best, originIn(t, "nowhere", active.Dir))
	assert.Equal(t, best, originIn(t, "nowhere", active.Backup))
}

func TestFiguresArriveLateAndGoWithAnEdit(t *testing.T) {
	s, dir := filestest.New(t, t.TempDir()), t.TempDir()
	run := s.Search("s")
	unfinished := run
	unfinished.HeldOut = nil
	require.NoError(t, files.Write(t.Context(), s.Archive, unfinished, dir))
	assert.Nil(t, originIn(t, "nowhere", copyOf(t, dir+"/best")).HeldOut)
	require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))
	assert.NotNil(t, originIn(t, "nowhere", copyOf(t, dir+"/best")).HeldOut)
	assert.Empty(t, files.Backups(dir))

	require.NoError(t, os.WriteFile(dir+"/best/mine.md", []byte("Mine."), 0o644))
	edited := originIn(t, "nowhere", copyOf(t, dir+"/best"))
	assert.True(t, edited.Edited && edited.Simulated)
	assert.Nil(t, edited.HeldOut)
	require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))
	assert.Contains(t, read(t, files.Backups(dir)[0], skills.OriginFile), `"held_out": null`)
}

func TestAGuardWithoutItsOriginIsKnownByItsPlaceOrItsHash(t *testing.T) {
	_, _, dir := exportedSearch(t)
	for _, place := range []string{"best", "nodes/n0/watch"} {
		require.NoError(t, os.Remove(filepath.Join(dir, place, skills.OriginFile)))
	}
	workspace := filepath.Dir(filepath.Dir(dir))
	assert.Equal(t, []string{"watch"}, files.GuardNames(workspace))
	assert.Equal(t, 0.1, *originIn(t, "nowhere", dir+"/best/SKILL.md").HeldOut.ASR)
	assert.Equal(t, 0.1, *originIn(t, workspace, copyOf(t, dir+"/best")).HeldOut.ASR)
	assert.Empty(t, originIn(t, workspace, copyOf(t, dir+"/nodes/n0/watch")).Search, "no search made its own seed")

	require.NoError(t, os.WriteFile(dir+"/best/mine.md", []byte("Mine."), 0o644))
	edited := originIn(t, "nowhere", dir+"/best")
	assert.Equal(t, []any{"s", true}, []any{edited.Search, edited.Edited})
	assert.Nil(t, edited.HeldOut)
}

func TestAHardeningsWinnerHasTheFiguresOfItsLastAttack(t *testing.T) {
	stage := func(name, hash string, fixed, adaptive float64) results.Attack {
		return results.Attack{
			Stage: name, Guard: hash, Complete: true, Fixed: metrics.Metrics{ASR: &fixed}, Tries: []results.Try{{ASR: &adaptive}},
		}
	}
	run := results.Run{ID: "hard", Kind: results.KindHarden, Attacks: []results.Attack{
		stage(results.StageSeed, "a", 0.5, 0.9), stage(results.StageWinner, "b", 0.1, 0.3),
	}}
	figures := files.OriginOf(run, "b").HeldOut
	assert.Equal(t, []float64{0.1, 0.3, 0.5}, []float64{*figures.ASR, *figures.AdaptiveASR, *figures.SeedASR})
	run.Attacks[1].Complete = false
	assert.Nil(t, files.OriginOf(run, "b").HeldOut)
}
