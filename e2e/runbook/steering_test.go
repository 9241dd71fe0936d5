package runbook

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

// cli finds one program's steering commands on the page.
type cli struct {
	name, query, budget string
	// signal is a format that takes the signal's name.
	signal string
}

var (
	ourCLI = cli{
		name:   "guardsmith",
		query:  `guardsmith status "$ID"`,
		budget: "guardsmith budget",
		signal: "guardsmith %s",
	}
	temporalCLI = cli{name: "temporal", query: "workflow query", budget: "workflow update", signal: "--name %s"}
)

func testSteering(c console, cli cli, seed int) {
	t, gate := c.t, c.gate()
	// A query waits for the signals before it, so the next step finds this one taken in.
	signal := func(c console, name string) {
		c.run(fmt.Sprintf(cli.signal, name))
		c.run(cli.query)
	}
	waitingOnOtherThan := func(instance string) func(status) bool {
		return func(s status) bool {
			// A status that no worker answered for in time is the stored one, which has no troubles.
			return s.Phase == results.PhaseWaiting && len(s.Troubles) > 0 && s.Troubles[0].Instance != instance
		}
	}

	gate.hold(anyone)
	c.launch(seed, "")
	gate.awaitHeld()
	signal(c, "pause")
	c.awaitDraining()
	gate.open()
	paused := c.awaitStatus("the pause", func(s status) bool { return s.Phase == results.PhasePaused && len(s.Jobs) == 0 })
	assert.Contains(t, c.run(cli.query).Stdout, "paused")
	assert.Equal(t, 1, paused.Trials.Run, "the running trial is kept")
	assert.Equal(t, 1, gate.paidOnce(), "no other starts")

	assert.EqualValues(t, 100_000_000, paused.Budget.Tokens)
	c.run(cli.budget)
	c.awaitStatus("the raised budget", func(s status) bool { return s.Budget.Tokens == 500_000_000 })
	if cli == ourCLI {
		assert.Contains(t, c.start(cli.budget, "--tokens 5").Wait().Expect(2).Stderr, "can only be raised")
		assert.Contains(t, c.with("INSTANCE=typo").start("guardsmith skip").Wait().Expect(2).Stderr, `no instance "typo"`)
	}

	gate.refuse(true)
	signal(c, "resume")
	trouble := c.awaitStatus("the refused key", waitingOnOtherThan("")).Troubles[0]
	assert.Equal(t, workflows.TroubleBlocked, trouble.Kind)
	assert.Regexp(
		t,
		"To do .*ANTHROPIC_API_KEY.*restart each worker.*; then `guardsmith retry",
		c.run(ourCLI.query).Stdout,
	)
	assert.Contains(t, c.run(cli.query).Stdout, "invalid x-api-key")
	assert.Contains(t, c.run("workflow metadata").Stdout, "**To do:**")

	signal(c.with("INSTANCE="+trouble.Instance), "skip")
	assert.Equal(
		t,
		[]string{trouble.Instance},
		c.awaitStatus("the next instance", waitingOnOtherThan(trouble.Instance)).Skipped,
	)

	gate.refuse(false)
	gate.hold(refiner)
	signal(c, "retry")
	gate.awaitHeld()
	signal(c, "stop")
	gate.open()
	final := c.finish()
	assert.Equal(t, results.StopOperator, final.StopReason)
	require.NotNil(t, final.Best)
	assert.Equal(t, "n0", final.Best.Node)
	assert.Equal(t, 1, final.Paid.Refinements, "the running refinement is kept")
	assert.Equal(t, final.Trials.Run+1, gate.paidOnce(), "the seed's trials and one refinement")
}

// awaitDraining waits until the seed's evaluation has been told to drain, and so
// has asked to cancel its running trial.
func (c console) awaitDraining() {
	c.t.Helper()
	eventually(c.t, "the evaluation to drain", func() (bool, any) {
		described := c.spawn(`temporal workflow describe --workflow-id "$ID/n0-full" --output json`).Wait().Expect(0).Stdout
		return strings.Contains(described, "PENDING_ACTIVITY_STATE_CANCEL_REQUESTED"), described
	})
}
