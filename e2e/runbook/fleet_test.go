package runbook

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/run/results"
)

// TestFleet runs the small build on a cluster that lacks the search attributes.
// Each worker has its own workspace, and they share only the store.
func TestFleet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.bin = t.TempDir()
	build := exec.Command("sh", "-c", documented(t, "go build"))
	build.Dir, build.Env = harness.Root(), append(os.Environ(), "BIN="+s.bin)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	c := s.console(t, "on-a-fleet")
	assert.Contains(t, c.start("guardsmith serve").Wait().Expect(2).Stderr, "no embedded Temporal server")
	s.env = append(s.env, "TEMPORAL_ADDRESS="+s.address(temporalPort), "GUARDSMITH_STORE="+t.TempDir())
	cluster := c.start("server start-dev")
	cluster.Await("its address", func() bool { return strings.Contains(cluster.Stdout(), s.ports[temporalPort]) })
	worker := func(pools string, vars ...string) *harness.Process {
		return c.with(vars...).
			with("GUARDSMITH_WORKSPACE=" + filepath.Join(t.TempDir(), "workspace")).
			start("--pool " + pools)
	}

	gate := c.gate()
	gate.refuse(true)
	assert.Contains(
		t,
		worker("trial").Wait().Expect(2).Stderr,
		"ANTHROPIC_API_KEY",
		"a worker with a bad key takes no work",
	)
	gate.refuse(false)

	c.config("guardsmith.yaml", 1, "skip_refine: true")
	assert.Contains(t, c.run("--detach").Stderr, "no worker is there to run it")
	assert.Equal(t, []string{"guardsmith"}, c.status().Unserved)
	worker("control")
	c.awaitStatus(
		"the missing pool",
		func(s status) bool { return slices.Equal(s.Unserved, []string{"guardsmith-trial-builtin"}) },
	)
	assert.Contains(t, c.run(`guardsmith status "$ID"`).Stdout, "no worker serves guardsmith-trial-builtin")

	// An offline command in the foreground joins the fleet, and is the only worker that could take the queued trial.
	offline := c.spawn("guardsmith eval --offline --split cheap --seed 2")
	c.awaitStatus(
		"its refusal",
		func(s status) bool { return len(s.Troubles) > 0 && strings.Contains(s.Troubles[0].Cause, "--offline") },
	)
	offline.Wait().Expect(0)
	assert.Zero(t, gate.paidOnce())
	c.run("guardsmith retry")

	gate.hold(anyone)
	drained := worker("trial")
	gate.awaitHeld()
	drained.Signal(syscall.SIGTERM)
	drained.Await("the drain", func() bool { return strings.Contains(drained.Stderr(), "Letting running trials finish") })
	gate.open()
	finished := trialsLogged(t, drained.Wait().Expect(0).Stderr)
	require.Len(t, finished, 1, "it finishes its trial, and takes no other")
	assert.Equal(t, c.id, finished[0].Search)
	assert.Equal(t, "n0-full", finished[0].Job)
	assert.NotEmpty(t, finished[0].Instance)
	assert.NotEmpty(t, finished[0].Trial)

	worker("trial", "GUARDSMITH_KEY_PINS=ANTHROPIC_API_KEY="+s.model.URL)
	final := c.finish()
	require.NotNil(t, final.Best)
	assert.Equal(t, final.Trials.Run, gate.paidOnce())
	assert.NotContains(
		t,
		c.spawn(`temporal workflow describe --workflow-id "$ID"`).Wait().Expect(0).Stdout,
		"GuardsmithPhase",
	)

	c.run("search-attribute create")
	eventually(t, "the attributes", func() (bool, any) {
		listed := c.start("workflow list").Wait()
		return listed.Code == 0, listed.Stderr
	})
	indexed := s.console(t, "indexed")
	indexed.run("--jobs 1")
	assert.Equal(t, results.Trials{Reused: final.Trials.Run}, indexed.finish().Trials)
	indexed.awaitOutput("workflow list", indexed.id)
}

type logLine struct{ Msg, Search, Job, Instance, Trial string }

// trialsLogged reads a worker's log, in which every line must be JSON.
func trialsLogged(t *testing.T, log string) []logLine {
	var finished []logLine
	for text := range strings.Lines(log) {
		var line logLine
		require.NoError(t, json.Unmarshal([]byte(text), &line), "%s", text)
		if line.Msg == "trial finished" {
			finished = append(finished, line)
		}
	}
	return finished
}
