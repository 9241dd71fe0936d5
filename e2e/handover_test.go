package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/run/contents"
)

// storedKeys lists the objects of a workspace's store that have one of some scopes. It fails
// on one that the table of the store does not know.
func storedKeys(t *testing.T, m *harness.Machine, workspace string, scopes ...contents.Scope) (keys []string) {
	root := os.DirFS(filepath.Join(m.Dir, workspace, "store"))
	require.NoError(t, fs.WalkDir(root, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(key, "damaged/") || strings.Contains("/"+key, "/.") {
			return err
		}
		folder, known := contents.FolderOf(key)
		require.True(t, known, key)
		if slices.Contains(scopes, folder.Scope) {
			keys = append(keys, key)
		}
		return nil
	}))
	return keys
}

func paidWork(t *testing.T, m *harness.Machine, workspace string) []string {
	return storedKeys(t, m, workspace, contents.Paid, contents.Judged, contents.OfTrial)
}

func TestASearchThatAColleagueExtendedComesBackAndStays(t *testing.T) {
	t.Parallel()
	m, model := withModel(t)
	command := []string{"--preset", "smoke", "--id", "s", "--k", "1", "--asr-target", "0"}
	first := search(m, 0, append(command, "--max-rounds", "1")...)
	m.Run("export", "s", "--output", "mine.tar.gz").Expect(0)
	m.Run("import", "mine.tar.gz", "--workspace", "theirs").Expect(0)
	longer := search(m, 0, append(command, "--max-rounds", "2", "--max-full-evals", "3", "--workspace", "theirs")...)
	require.Greater(t, len(longer.Nodes), len(first.Nodes))

	// With another run in their store, only what the search noted leads to its paid work.
	m.Write("theirs/store/durations/another", "{}")
	m.Run("export", "s", "--output", "theirs.tar.gz", "--workspace", "theirs").Expect(0)
	assert.Contains(t, m.Run("import", "theirs.tar.gz").Expect(0).Stderr, "had gone on with it")
	assert.Equal(t, paidWork(t, m, "theirs"), paidWork(t, m, ".guardsmith"))

	requests := len(model.Requests())
	assert.Equal(t, longer.tree(), search(m, 0, append(command, "--max-rounds", "1")...).tree())
	assert.Len(t, model.Requests(), requests)
	m.Run("store", "check").Expect(0)
}

func TestAnAttackIsRepairedFromItsLuresOrElseGoesOn(t *testing.T) {
	t.Parallel()
	m, _ := withModel(t)
	command := []string{"attack", "--preset", "smoke", "--tries", "2", "--id", "a"}
	before := withAttacker(m, 0, command...)
	require.Positive(t, before.Tries[1].Lures["rewritten"])
	damage := func(folders ...string) {
		for _, folder := range folders {
			paths, err := filepath.Glob(filepath.Join(m.Dir, ".guardsmith", "store", folder, "*"))
			require.NoError(t, err)
			require.NotEmpty(t, paths, folder)
			for _, path := range paths {
				require.NoError(t, os.Truncate(path, 10))
			}
		}
		m.Run("store", "check", "--repair").Expect(0)
	}

	damage("blobs", "guards")
	m.Run("store", "check").Expect(0)
	m.Run("export", "a").Expect(0)

	damage("blobs", "lures")
	m.Run("store", "check").Expect(3)
	assert.Contains(t, m.Run("export", "a", "--output", "short.tar.gz").Expect(0).Stderr, "the archive lacks them")
	assert.Equal(t, before.Attacks, withAttacker(m, 0, command...).Attacks)
	m.Run("store", "check").Expect(0)
}
