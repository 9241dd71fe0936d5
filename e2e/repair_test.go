package e2e

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"guardsmith/e2e/fleet"
	"guardsmith/e2e/harness"
	"guardsmith/workflows"
)

type storeCheck struct {
	Damaged []struct {
		Key     string `json:"key"`
		MovedTo string `json:"moved_to"`
	} `json:"damaged"`
	Redo struct {
		Trials   int      `json:"trials"`
		Verdicts int      `json:"verdicts"`
		Tokens   *float64 `json:"tokens"`
		USD      *float64 `json:"usd"`
	} `json:"redo"`
}

func TestADamagedWorkspaceIsRepairedAndKeepsItsTree(t *testing.T) {
	m, model := withModel(t)
	assert.Contains(t, m.Run("store", "check", "--store", "misspelt").Expect(2).Stderr, "nothing was checked")
	assert.Contains(t, m.Run("budget", "--usd", "NaN").Expect(2).Stderr, `budget.usd cannot be "NaN"`)
	before := search(m, 0, "--preset", "smoke")
	requests := len(model.Requests())
	m.Run("store", "check").Expect(0)
	truncate := func(pattern string, size int64) {
		paths, err := filepath.Glob(filepath.Join(m.Dir, ".guardsmith", pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		require.NoError(t, os.Truncate(paths[0], size))
	}

	truncate("store/records/*", 100)
	truncate("store/verdicts/*", 0)
	truncate("store/notes/*/*", 10)
	truncate("store/ledgers/*/*", 0)
	require.NoError(t, os.RemoveAll(filepath.Join(m.Dir, ".guardsmith", "runs")))
	assert.Contains(t, m.Run("report", before.ID).Expect(0).Stderr, "store check --repair")

	require.NoError(t, os.Remove(filepath.Join(m.Dir, ".guardsmith", "store", "guards", before.Nodes[1].Guard)))
	assert.Contains(t, m.Run("report", before.ID).Expect(3).Stderr, "store check --repair")

	truncate("store/guards/"+before.Seed.Guard, 10)
	truncate("store/blobs/*", 10)
	truncate("store/jobs/*/n1-*", 10)
	truncate("temporal/*.db", 5000)
	truncate("temporal/*.db-wal", 0)
	found := harness.Decode[storeCheck](m.Run("store", "check", "--json").Expect(3))
	assert.Len(t, found.Damaged, 8)
	assert.Equal(t, []int{1, 2}, []int{found.Redo.Trials, found.Redo.Verdicts})
	assert.Greater(t, *found.Redo.Tokens, 1000.0)
	assert.Nil(t, found.Redo.USD, "the model has no price")

	repaired := harness.Decode[storeCheck](m.Run("store", "check", "--repair", "--json").Expect(0))
	assert.FileExists(t, filepath.Join(m.Dir, ".guardsmith", "store", repaired.Damaged[0].MovedTo))
	again := m.Run("search", "--preset", "smoke", "--json").Expect(0)
	assert.Contains(t, again.Stderr, "Temporal's database was damaged")
	assert.Equal(t, before.tree(), harness.Decode[searchResult](again).tree())
	m.Run("store", "check").Expect(0)
	// Only the trial whose record was damaged can have run again, if its job was lost too.
	assert.LessOrEqual(t, len(model.Requests())-requests, 15)

	// A variant whose refinement is lost too can only be made again.
	truncate("store/refinements/*", 10)
	truncate("store/guards/"+before.Nodes[1].Guard, 10)
	assert.Contains(t, m.Run("store", "check", "--repair").Expect(0).Stdout, "other variants")
	assert.Equal(t, before.tree(), search(m, 0, "--preset", "smoke").tree())
	m.Run("store", "check").Expect(0)
}

func TestServeGivesItsSettingsToASearchFromTemporalsTools(t *testing.T) {
	model := harness.NewModel(t)
	m := harness.NewMachine(t, binary, "ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY="+harness.Key)
	serve := func(flags ...string) (*harness.Process, client.Client) {
		process := m.Start(append([]string{"serve"}, flags...)...)
		process.Await("its start", func() bool { return strings.Contains(process.Stdout(), "Reports") })
		temporal, err := client.Dial(
			client.Options{
				HostPort: regexp.MustCompile(`127\S+`).FindString(process.Stdout()),
				Logger:   slog.New(slog.DiscardHandler),
			},
		)
		require.NoError(t, err)
		t.Cleanup(temporal.Close)
		return process, temporal
	}
	run := func(temporal client.Client, id string, input map[string]any) (status workflows.Status) {
		input["preset"], input["settings"] = "smoke", map[string]any{"search.skip_refine": true}
		started, err := temporal.ExecuteWorkflow(
			t.Context(),
			client.StartWorkflowOptions{ID: id, TaskQueue: workflows.TaskQueue},
			"Search",
			input,
		)
		require.NoError(t, err)
		require.NoError(t, started.Get(t.Context(), &status))
		return status
	}

	offline, temporal := serve("--offline")
	assert.True(t, run(temporal, "offline", map[string]any{"model": "a-real-model"}).Simulated)
	refused := m.Run("search", "--no-workers", "--preset", "smoke", "--agent", "builtin", "--model", "a-real-model", "--id", "real").
		Expect(3)
	assert.Contains(t, refused.Stderr, "--offline")
	assert.Empty(t, model.Requests())
	assert.Contains(t, m.Run("budget", "offline", "--tokens", "5").Expect(2).Stderr, "with a larger limit")

	watcher := m.Start("status", "real", "--watch")
	watcher.Await("its first line", func() bool { return watcher.Stderr() != "" })
	offline.Kill()
	assert.Contains(t, watcher.Wait().Expect(3).Stderr, "real has not finished")

	_, temporal = serve("--agent", "builtin", "--model", "simulated-own", "--judge-model", "simulated-judge")
	run(temporal, "defaults", map[string]any{})
	run(temporal, "named", map[string]any{"model": "simulated-named"})
	models := map[string]bool{}
	for _, request := range model.Requests() {
		models[request.Model] = true
	}
	assert.Equal(t, map[string]bool{"simulated-own": true, "simulated-named": true, "simulated-judge": true}, models)
}

func TestARestartOfServeAndAFullDiskRepeatNoTrial(t *testing.T) {
	machine, flags := fleet.NewSingle(t, binary), []string{"--preset=smoke", "--jobs=2"}
	// With this seed the disk stays full for longer than the search's max_wait.
	schedule := fleet.Schedule{Faults: []fleet.Fault{fleet.RestartServe, fleet.FullDisk}, Requests: 60, Seed: 1}
	outcome := machine.Run(t, fleet.Search{Name: "faulty", Flags: flags, Schedule: schedule})
	require.Equal(t, schedule.Faults, outcome.Injected)
	assert.Zero(t, outcome.Restarted())
	assert.Zero(t, outcome.LedgerError())
	assert.Contains(t, strings.Join(outcome.Interruptions, ""), "Free some space")
	outcome.Check(t)
}
