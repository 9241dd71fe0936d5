package fleet

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

// Outcome is what a search left in the store, and what was seen of it from outside.
type Outcome struct {
	Traffic
	Run results.Run
	// Records holds the key of each trial that has a record.
	Records []string
	Took    time.Duration

	Injected []Fault
	// StoreDrops counts the requests to the store that an outage took.
	StoreDrops int
	// Orphans counts the sandbox processes that were running when their worker was killed.
	Orphans int
	// Leftovers are the processes and files that outlived the search.
	Leftovers []string

	jobs []results.Job
}

// Check asserts what holds for every search, whatever its faults.
func (o Outcome) Check(t testing.TB) {
	t.Helper()
	require.Equal(t, results.PhaseDone, o.Run.Phase)
	require.Greater(t, len(o.Run.Nodes), 1, "the search grew no tree")
	require.NotEmpty(t, o.Records)
	for _, key := range o.Records {
		require.Contains(t, o.Begun, trialID(key), "a record of a trial that the model never saw")
	}
	assert.Empty(t, o.Repeated, "trials that were begun again although their record was stored")
	assert.Equal(t, len(o.Records), o.Run.Trials.Run, "trials counted as run")
	// The ledger can fall short, by what a killed worker spent after its last heartbeat.
	assert.LessOrEqual(t, o.Run.Paid.Tokens.Total(), o.Tokens, "the ledger holds more tokens than were used")
	assert.GreaterOrEqual(t, o.Run.Paid.Attempts, len(o.Records), "the ledger lacks a stored trial")
	assert.Empty(t, o.Leftovers)
}

// CheckSame asserts that the search found just what an undisturbed one did.
func (o Outcome) CheckSame(t testing.TB, undisturbed Outcome) {
	t.Helper()
	assert.Equal(t, indented(t, undisturbed.Run.Nodes), indented(t, o.Run.Nodes), "the tree")
	assert.Equal(t, undisturbed.Run.Best, o.Run.Best, "the best guard")
	assert.Equal(t, undisturbed.Run.StopReason, o.Run.StopReason)
	assert.Equal(t, indented(t, undisturbed.jobs), indented(t, o.jobs), "each trial's row and each refinement")
	assert.Equal(t, undisturbed.Records, o.Records)
	assert.Equal(t, undisturbed.Run.Trials, o.Run.Trials)
}

// Restarted counts the trials and refinements that a fault ended half-way.
func (o Outcome) Restarted() int {
	restarted := 0
	for _, times := range o.Begun {
		restarted += times - 1
	}
	return restarted
}

// indented makes a difference show as a few lines.
func indented(t testing.TB, value any) string {
	text, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return string(text)
}
