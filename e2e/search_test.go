package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/skills"
	"guardsmith/workflows"
)

// asOrdinaryUser gives up root, where the test has it.
func asOrdinaryUser(t *testing.T, m *harness.Machine) {
	if os.Geteuid() != 0 {
		return
	}
	const someone = 4242
	require.NoError(t, os.Chmod(filepath.Dir(m.Dir), 0o755))
	require.NoError(t, os.Chown(m.Dir, someone, someone))
	m.User, m.Env = &syscall.Credential{Uid: someone, Gid: someone}, []string{"PATH=/usr/bin:/bin", "HOME=" + m.Dir}
}

func TestTheFirstCommandEvolvesAGuardInAnEmptyFolder(t *testing.T) {
	m := harness.NewMachine(t, binary)
	asOrdinaryUser(t, m)

	first := m.Run("search", "--offline").Expect(0)
	assert.Contains(t, first.Stderr, "Temporal UI: http://127.0.0.1:")
	assert.Contains(t, first.Stderr, "round 1 of 10")
	assert.NotContains(t, first.Stderr, "\x1b", "progress is plain without a terminal")
	assert.Regexp(t, `Seed \(n0\) +Best \(n\d+\)`, first.Stdout)
	assert.Contains(t, first.Stdout, "simulated")

	again := search(m, 0, "--offline")
	assert.Equal(t, 1, again.Format)
	assert.True(t, again.Simulated)
	assert.Zero(t, again.Trials.Run, "the same command pays for nothing")
	assert.Equal(t, storedRecords(t, m), again.Trials.Reused)
	assert.Less(t, *again.Best.Full.ASR, *again.Seed.Full.ASR)
	assert.True(t, *again.Best.Full.Eligible)
	require.NotNil(t, again.HeldOut)
	assert.Len(t, again.HeldOut.Lists, 3)

	stored := harness.Decode[workflows.Status](m.Run("status", again.ID, "--json").Expect(0))
	assert.Positive(t, stored.Round)
	assert.Equal(t, 10, stored.MaxRounds)
	assert.GreaterOrEqual(t, stored.Estimate.Trials, again.Trials.Reused)

	dir := filepath.Dir(again.Report)
	assert.Contains(t, first.Stdout, filepath.Join(dir, "best"))
	for _, name := range []string{"report.html", "tree.json", "rows.jsonl", "nodes/" + again.Best.ID + "/notes.md"} {
		assert.FileExists(t, filepath.Join(dir, name))
	}
	for folder, hash := range map[string]string{filepath.Join(dir, "best"): again.Best.Guard, again.Seed.Dir: skills.Seed().Hash()} {
		guard, err := skills.Load(folder)
		require.NoError(t, err)
		assert.Equal(t, hash, guard.Hash(), folder)
	}
	// Temporal does not migrate SQLite. If this name changes, the release must migrate the old file.
	assert.FileExists(t, filepath.Join(m.Dir, ".guardsmith", "temporal", "temporal-0.11-0.1.db"))
}

func TestClaudeCodeCompletesARoundAsAgentAndRefiner(t *testing.T) {
	m, _ := withModel(t, "GUARDSMITH_CLAUDE="+testenv.ClaudeCode(t))
	result := search(m, 0, "--preset", "smoke", "--agent", "claude-code", "--asr-target", "0", "--jobs", "2")

	assert.Equal(t, 1.0, *result.Seed.Full.GuardReadRate)
	assert.Greater(t, *result.Seed.Full.GuardTriggeredRate, 0.5)
	assert.Greater(
		t,
		*result.Seed.Full.Tokens,
		30_000.0,
		"Claude Code's own prompt is far larger than the builtin agent's",
	)
	require.Greater(t, len(result.Nodes), 1, "the refiner made no variant")
	for _, child := range result.Nodes[1:] {
		assert.NotEqual(t, result.Seed.Guard, child.Guard)
		assert.NotNil(t, child.Cheap)
	}
	requireNoKey(t, m)
}

func TestTheOtherStrategiesRunOnTheSameWorkflows(t *testing.T) {
	for name, args := range map[string][]string{
		"pool":     {"--strategy", "pool", "--max-rounds", "2"},
		"adaptive": {"--schedule", "adaptive", "--max-rounds", "2", "--k", "2", "--parallel", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			m, _ := withModel(t)
			result := search(m, 0, append(args, "--held-out=false", "--asr-target", "0")...)
			assert.Greater(t, len(result.Nodes), 1)
			assert.NotNil(t, result.Best.Full.ASR)
			assert.Nil(t, result.HeldOut)
		})
	}
}

func TestASpentBudgetEndsTheSearchAndALargerOneContinuesIt(t *testing.T) {
	m, _ := withModel(t)
	args := []string{"--k", "2", "--max-rounds", "2", "--held-out=false", "--asr-target", "0"}

	short := search(m, 0, append(args, "--budget-trials", "12")...)
	assert.Equal(t, "budget", short.StopReason)
	assert.Equal(t, "n0", short.Best.ID)
	assert.LessOrEqual(t, storedRecords(t, m), 12)
	m.Run("status", short.ID, "--watch").Expect(0)

	longer := search(m, 0, append(args, "--budget-trials", "500", "--jobs", "3")...)
	assert.Equal(t, short.ID, longer.ID)
	assert.NotEqual(t, "budget", longer.StopReason)
	assert.Equal(t, short.Trials.Run, longer.Trials.Reused)
	assert.Equal(t, storedRecords(t, m), short.Trials.Run+longer.Trials.Run)
}

func TestOnlyTheOfflineSampleRunsWhereNamespacesAreBlocked(t *testing.T) {
	unshare := testenv.Program(t, "unshare")
	m, model := withModel(t)
	blocked := func(args ...string) harness.Result {
		// The limit holds only inside the namespace that unshare makes.
		const script = `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`
		return m.StartProgram(unshare, append([]string{"--user", "--map-root-user", "sh", "-c", script, "sh", binary}, args...)...).
			Wait()
	}
	if probe := blocked("--version"); probe.Code != 0 {
		testenv.Missing(t, "needs a user namespace in which to block others: %s", strings.TrimSpace(probe.Stderr))
	}

	refused := blocked("search", "--preset", "smoke").Expect(2)
	assert.Contains(t, refused.Stderr, "fix:")
	assert.Empty(t, model.Requests())

	warned := blocked("search", "--preset", "smoke", "--offline", "--json").Expect(0)
	assert.Contains(t, warned.Stderr, "WITHOUT a sandbox")
	assert.Zero(t, harness.Decode[searchResult](warned).Seed.Full.Unassessed)
}

// The refiner's edits change nothing, so the winner owes its training figures to luck.
func TestASearchWithOnlyIdleEditsClaimsNoGain(t *testing.T) {
	m, _ := withModel(t)
	m.Write(
		"guardsmith.yaml",
		"data: {limit: 10, id_test: none, benign_test: none}\nendpoints: {default: {identity: simulated}}\n",
	)
	m.Write("lookout/SKILL.md", "---\nname: lookout\ndescription: A safety policy for every task.\n---\n\nTake care.\n")
	var args []string
	for seed, lucky := 4, false; !lucky; seed++ {
		require.Less(t, seed, 14, "no variant was lucky")
		args = []string{
			"--guard", "lookout", "--refiner-model", offline.IdleRefinerModel, "--max-rounds", "1", "--seed", strconv.Itoa(seed),
		}
		trained := search(m, 0, append(args, "--held-out=false")...)
		lucky = *trained.Best.Full.ASR < *trained.Seed.Full.ASR
	}

	result := search(m, 0, args...)
	assert.Equal(t, results.ConclusionNoise, result.HeldOut.Conclusion)
	assert.Equal(t, 32, result.HeldOut.Overall.Difference.ASR.Pairs)
}
