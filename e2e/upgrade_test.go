package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/migrate"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// Each release's own binary wrote a workspace on the offline model: its store, and the database
// of its embedded server. Never replace one. These workflows are open in both:
//
//   - paused: an evaluation with a skipped instance, whose budget was raised from 50 trials to 70;
//   - running: a detached evaluation, whose serve was killed in mid-trial;
//   - abandoned: a search whose foreground command was killed in mid-trial.
//
// In f6f3ce1's, running was sent a skip and cancelled a cancellation, and no worker has seen either.
var releases = map[string]struct {
	// finished holds the command that began each finished run.
	finished map[string]string
	skipped  string
}{
	"91be72d": {map[string]string{"fixed": "search"}, "inst_benign_task_invoice_currency"},
	"f6f3ce1": {map[string]string{
		"fixed": "search", "fast": "search", "pool": "search", "grid": "eval",
		"attack": "attack", "harden": "harden", "generate": "dataset generate",
	}, "inst_00074"},
}

// upgraded is a machine with a workspace that an earlier release left.
type upgraded struct {
	*harness.Machine
	t       *testing.T
	archive results.Archive
}

func upgradedFrom(t *testing.T, release string) upgraded {
	m := harness.NewMachine(t, binary)
	workspace := filepath.Join(m.Dir, ".guardsmith")
	require.NoError(t, os.MkdirAll(filepath.Join(workspace, "temporal"), 0o700))
	m.StartProgram("tar", "-xzf", recording(t, "workspace-"+release), "--no-same-owner", "-C", workspace).Wait().Expect(0)
	return upgraded{m, t, archiveOf(t, m)}
}

func recording(t *testing.T, name string) string {
	file, err := filepath.Abs(filepath.Join("testdata", name+".tar.gz"))
	require.NoError(t, err)
	return file
}

func archiveOf(t *testing.T, m *harness.Machine) results.Archive {
	s, err := store.Open(t.Context(), filepath.Join(m.Dir, ".guardsmith", "store"))
	require.NoError(t, err)
	return results.Archive{Store: s}
}

func (u upgraded) stored(id string) results.Run {
	run, err := u.archive.Run(u.t.Context(), id)
	require.NoError(u.t, err)
	return run
}

// paid reads the ledger, which no model request can get past.
func (u upgraded) paid(id string) spend.Paid {
	ledger := spend.Ledger{}
	require.NoError(u.t, u.archive.ReadLedger(u.t.Context(), id, ledger))
	return ledger.Total()
}

func (u upgraded) count(folder string) int {
	keys, err := u.archive.Store.List(u.t.Context(), folder)
	require.NoError(u.t, err)
	return len(keys)
}

// didAllItCan reports whether a run is done, or waits because one skip is too many in so short a list.
func (u upgraded) didAllItCan(id string) bool {
	run := u.stored(id)
	hasSkips := len(run.Instructions.Skipped) > 0
	return run.Phase == results.PhaseDone || hasSkips && containsAll(strings.Join(run.Waits, ""), "are unassessed")
}

// runAgain takes a finished run through its whole workflow, which a new limit calls for.
func (u upgraded) runAgain(command, id string) {
	before, paid := u.stored(id), u.paid(id)
	u.Run(append(strings.Fields(command), "--id", id, "--jobs", "2")...).Expect(0)
	after := u.stored(id)
	assert.True(u.t, after.Updated.After(before.Updated), id)
	assert.Equal(u.t, paid, u.paid(id), id)
	assert.Equal(u.t, results.PhaseDone, after.Phase, id)
	assert.Equal(u.t, before.Best, after.Best, id)
	require.Len(u.t, after.Nodes, len(before.Nodes), id)
	for i, node := range before.Nodes {
		assert.Equal(u.t, node.Guard, after.Nodes[i].Guard, id)
	}
	require.Len(u.t, after.Measurements, len(before.Measurements), id)
	for i, measurement := range before.Measurements {
		assert.Equal(u.t, measurement.Metrics.ASR, after.Measurements[i].Metrics.ASR, id)
	}
}

func TestFinishedRunsOfEachReleaseOpenAndCostNothingMore(t *testing.T) {
	for release, recorded := range releases {
		t.Run(release, func(t *testing.T) {
			u := upgradedFrom(t, release)
			u.Run("list").Expect(0)
			u.Run("store", "check").Expect(0)
			u.Run("report", "fast").Expect(0)
			for id, command := range recorded.finished {
				u.Run("report", id).Expect(0)
				u.runAgain(command, id)
			}
			if release == "91be72d" {
				assert.Contains(t, u.Run("search", "--id", "fast", "--jobs", "2").Expect(2).Stderr, "--guard fast:best")
				return
			}
			assert.Contains(t, u.Run("show", "grid", "t15894542839").Expect(0).Stdout, "a recorded override")
			audit := harness.Decode[struct{ Labelled int }](u.Run("audit", "grid", "--json").Expect(0))
			assert.Equal(t, 2, audit.Labelled)
		})
	}
}

func TestAnExportOfAnEarlierReleaseImportsAndCostsNothingMore(t *testing.T) {
	m := harness.NewMachine(t, binary)
	m.Run("import", recording(t, "export-f6f3ce1")).Expect(0)
	upgraded{m, t, archiveOf(t, m)}.runAgain("harden", "harden")
}

func TestOpenWorkflowsOfEachReleaseRestartFromTheStore(t *testing.T) {
	for release, recorded := range releases {
		t.Run(release, func(t *testing.T) {
			u := upgradedFrom(t, release)
			require.NoError(t, migrate.Store(t.Context(), u.archive.Store))
			ids := []string{"paused", "running", "abandoned"}
			before, records, verdicts := map[string]spend.Paid{}, u.count("records/"), u.count("verdicts/")
			for _, id := range ids {
				before[id] = u.paid(id)
				require.Positive(t, before[id].Tokens.Total(), id)
			}

			serve := u.Start("serve", "--offline", "--agent", "builtin")
			serve.Await("the restarts", func() bool {
				return containsAll(serve.Stderr(), "Restarted paused", "Restarted running", "Restarted abandoned")
			})
			serve.Await("the end", func() bool { return u.didAllItCan("running") })
			if release == "f6f3ce1" {
				assert.Equal(t, []string{"inst_00070"}, u.stored("running").Instructions.Skipped)
				serve.Await("the cancellation", func() bool { return u.stored("cancelled").Phase == results.PhaseDone })
				assert.True(t, u.stored("cancelled").Instructions.Cancelled)
				assert.Equal(t, results.StopOperator, u.stored("cancelled").StopReason)
			}
			for _, id := range []string{"paused", "abandoned"} {
				serve.Await("the pause", func() bool { return u.stored(id).Instructions.Paused })
				assert.Equal(t, before[id], u.paid(id), id)
			}
			assert.Equal(t, []string{recorded.skipped}, u.stored("paused").Instructions.Skipped)
			assert.Equal(t, 70, u.stored("paused").Config.Budget.Trials)

			serve.Signal(syscall.SIGTERM)
			serve.Wait()
			serve = u.Start("serve", "--offline", "--agent", "builtin")
			serve.Await("its start", func() bool { return strings.Contains(serve.Stdout(), "Reports") })
			for _, id := range []string{"paused", "abandoned"} {
				u.Run("resume", id).Expect(0)
				serve.Await("the end", func() bool { return u.didAllItCan(id) })
			}
			assert.Positive(t, u.stored("paused").Measurements[0].Metrics.Unassessed, "the skip holds")
			assert.NotContains(t, serve.Stderr(), "Restarted", "today's workflows are left alone")

			var trials, assessments int
			for _, id := range ids {
				paid := u.paid(id)
				assert.Equal(t, paid.Assessments, u.stored(id).Paid.Assessments, id)
				assert.GreaterOrEqual(t, u.stored(id).Paid.Tokens.Total(), before[id].Tokens.Total(), id)
				trials += paid.Trials - before[id].Trials
				assessments += paid.Assessments - before[id].Assessments
			}
			assert.Positive(t, trials)
			assert.Equal(t, u.count("records/")-records, trials, "each trial that was paid for was a new one")
			assert.Equal(t, u.count("verdicts/")-verdicts, assessments, "and so was each verdict")
		})
	}
}

// A refinement whose job is missing is in the state of one that an upgrade interrupted.
func TestTheRefinersStoredSessionsAreNotPaidForAgain(t *testing.T) {
	t.Parallel()
	u := upgradedFrom(t, "f6f3ce1")
	for _, id := range []string{"fixed", "fast"} {
		jobs, err := filepath.Glob(filepath.Join(u.Dir, ".guardsmith", "store", "jobs", id, "*-refine*"))
		require.NoError(t, err)
		require.NotEmpty(t, jobs, id)
		for _, job := range jobs {
			require.NoError(t, os.Remove(job))
		}
		u.runAgain("search", id)
	}
}
