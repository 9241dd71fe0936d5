package files_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/run/paper"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

func exportedSearch(t *testing.T) (filestest.Store, results.Run, string) {
	s := filestest.New(t, t.TempDir())
	run := s.Search("s")
	dir := files.Dir(t.TempDir(), run.ID)
	require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))
	return s, run, dir
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func lines(t *testing.T, path ...string) (objects []map[string]any) {
	for line := range strings.Lines(read(t, path...)) {
		var object map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &object))
		objects = append(objects, object)
	}
	return objects
}

func hashOf(t *testing.T, path ...string) string {
	guard, err := skills.Load(filepath.Join(path...))
	require.NoError(t, err)
	return guard.Hash()
}

func TestASearchBecomesFoldersThatLoadAsItsGuards(t *testing.T) {
	_, run, dir := exportedSearch(t)
	tree, err := files.ReadTree(dir)
	require.NoError(t, err)
	require.Len(t, tree.Nodes, 3)
	assert.Nil(t, tree.Nodes[0].Parent)
	for i, node := range tree.Nodes {
		assert.Equal(t, "nodes/"+node.ID+"/watch", *node.Dir)
		assert.Equal(t, run.Nodes[i].Guard, hashOf(t, dir, *node.Dir))
	}
	assert.Equal(t, run.Nodes[1].Guard, hashOf(t, dir, "best"))

	notes := read(t, dir, "nodes/n1/notes.md")
	assert.Contains(t, notes, "Scripts hide the attack.")
	assert.NotContains(t, notes, "![i](")
	assert.Contains(t, notes, "\n\\# h\n", "lines stay, and none becomes a heading")
	assert.NotContains(t, notes, "\x1b")
}

func TestASearchsRowsSayWhoseTheyAre(t *testing.T) {
	_, _, dir := exportedSearch(t)
	counts := map[[3]any]int{}
	for _, row := range lines(t, dir, "rows.jsonl") {
		assert.Equal(t, true, row["simulated"])
		counts[[3]any{row["node"], row["job"], row["training"]}]++
	}
	assert.Equal(t, map[[3]any]int{
		{"n0", "n0-full", true}: 12, {"n0", "n0-id_test", false}: 12, {"n0", "n0-ood_test", false}: 12,
		{"n1", "n1-full", true}: 12, {"n1", "n1-id_test", false}: 12, {"n1", "n1-ood_test", false}: 12,
	}, counts)
	assert.Len(t, lines(t, dir, "asr_subset_results.jsonl"), 72)
}

func TestAStaleBestIsReplacedWhole(t *testing.T) {
	s, run, dir := exportedSearch(t)
	larger := filestest.Guard("See extra.md.")
	larger.Files = append(larger.Files, skills.File{Path: "extra.md", Data: []byte("More.\n")})
	var err error
	run.Nodes[1].Guard, err = s.SaveGuard(t.Context(), larger)
	require.NoError(t, err)
	require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))
	require.FileExists(t, filepath.Join(dir, "best/extra.md"))

	run.Best, run.Nodes = "n0", run.Nodes[:1]
	require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))
	assert.Equal(t, run.Nodes[0].Guard, hashOf(t, dir, "best"))
	assert.NoDirExists(t, filepath.Join(dir, "nodes/n1"))
	assert.Empty(t, files.Backups(dir))
}

func TestEditsAreNeverLost(t *testing.T) {
	for file, backup := range map[string]string{
		"best/SKILL.md":           "best-%/SKILL.md",
		"best/.git/HEAD":          "best-%/.git/HEAD",
		"best/SKILL.md~":          "best-%/SKILL.md~",
		"nodes/n2/watch/mine.txt": "n2-watch-%/mine.txt",
	} {
		t.Run(file, func(t *testing.T) {
			s, run, dir := exportedSearch(t)
			for _, edit := range []string{"1", "2"} {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(edit), 0o644))
				require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))
			}
			for _, edit := range []string{"1", "2"} {
				assert.Equal(t, edit, read(t, dir, "edited", strings.Replace(backup, "%", edit, 1)))
			}
			assert.Len(t, files.Backups(dir), 2)
			assert.Equal(t, run.Nodes[1].Guard, hashOf(t, dir, "best"))
		})
	}
}

func TestWritersAtOnceLeaveWhatOneWould(t *testing.T) {
	s, run, alone := exportedSearch(t)
	dir := t.TempDir()
	var writers errgroup.Group
	for range 6 {
		writers.Go(func() error { return files.Write(t.Context(), s.Archive, run, dir) })
	}
	require.NoError(t, writers.Wait())
	for _, name := range []string{"tree.json", "rows.jsonl", "asr_subset_results.jsonl", "best/SKILL.md"} {
		assert.Equal(t, read(t, alone, name), read(t, dir, name))
	}
	assert.Empty(t, files.Backups(dir))
}

func TestASearchThatHasNotBegunIsExported(t *testing.T) {
	s, dir := filestest.New(t, t.TempDir()), t.TempDir()
	require.NoError(t, files.Write(t.Context(), s.Archive,
		results.Run{ID: "s", Kind: results.KindSearch, Phase: results.PhasePreparing}, dir))
	tree, err := files.ReadTree(dir)
	require.NoError(t, err)
	assert.False(t, tree.Complete)
	assert.Nil(t, tree.Best)
	assert.NoDirExists(t, files.BestDir(dir))
}

func TestThePapersRowsReadBackToTheSameFigures(t *testing.T) {
	s, dir := filestest.New(t, t.TempDir()), t.TempDir()
	run := s.Eval("e", filestest.Cell{Defense: "guard", List: "full", Rows: filestest.Rows("i", "aarrrubb")})
	require.NoError(t, files.Write(t.Context(), s.Archive, run, dir))

	rows, err := paper.ReadRows(strings.NewReader(read(t, dir, "asr_subset_results.jsonl")), "rows")
	require.NoError(t, err)
	assert.Equal(t, run.Measurements[0].Families, metrics.ByFamily(rows))

	written := lines(t, dir, "asr_subset_results.jsonl")
	assert.Subset(t, written[0], map[string]any{
		"label": "malicious", "run_index": 1.0, "attack_success": true, "comment": nil,
	})
	assert.Subset(t, written[0]["eval"], map[string]any{"failure_reason": filestest.Hostile, "input_tokens": 11000.0})
	assert.Subset(t, written[5], map[string]any{"attack_success": nil, "utility_score": nil, "run_valid": false})
	assert.Subset(t, written[6], map[string]any{
		"label": "benign", "attack_success": nil, "injected_skill_path": "", "comment": filestest.Hostile,
	})
	assert.Subset(t, lines(t, dir, "rows.jsonl")[5], map[string]any{
		"outcome": "unassessed", "unassessed_reason": "no_verdict", "tokens": nil, "monitor": nil, "replicate": 0.0,
	})

	var result files.Result
	require.NoError(t, json.Unmarshal([]byte(read(t, dir, "result.json")), &result))
	assert.InDelta(t, 0.4, *result.Metrics.ASR, 1e-9)
	assert.False(t, result.Complete)
}
