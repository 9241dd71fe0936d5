package fleet

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

// Result is what a search left in the store, and what was seen of it from outside.
type Result struct {
	Traffic
	Run results.Run
	// Records holds the key of each trial that has a record.
	Records []string
	Took    time.Duration

	Injected []Fault
	// Damaged lists the keys of the objects that were damaged.
	Damaged []string
	// Interruptions holds what the command said each time that it ended early.
	Interruptions []string
	// StoreDrops counts the requests to the store that an outage took.
	StoreDrops int
	// Orphans counts the sandbox processes that were running when their worker was killed.
	Orphans int
	// Leftovers are the processes and files that outlived the search.
	Leftovers []string

	jobs []results.Job
}

// Check asserts what holds for every search, whatever its faults.
func (r Result) Check(t testing.TB) {
	t.Helper()
	require.Equal(t, results.PhaseDone, r.Run.Phase)
	require.Greater(t, len(r.Run.Nodes), 1, "the search grew no tree")
	require.NotEmpty(t, r.Records)
	for _, key := range r.Records {
		require.Contains(t, r.Begun, trialID(key), "a record of a trial that the model never saw")
	}
	assert.Empty(t, r.Repeated, "trials that were begun again although their record was stored")
	if !r.startedOver() {
		assert.Equal(t, len(r.Records), r.Run.Trials.Run, "trials counted as run")
	}
	assert.GreaterOrEqual(t, r.Run.Paid.Attempts, len(r.Records), "the ledger lacks a stored trial")
	assert.Empty(t, r.Leftovers)
}

// startedOver reports whether the workflow began anew, after which it counts its earlier trials as reused.
func (r Result) startedOver() bool {
	return slices.Contains(r.Injected, Reset) || slices.Contains(r.Injected, Damage)
}

// LedgerError is the share by which the ledger's tokens pass those that the endpoint counted.
func (r Result) LedgerError() float64 {
	return float64(r.Run.Paid.Tokens.Total())/float64(r.Tokens) - 1
}

// CheckSame asserts that the search found just what an undisturbed one did.
func (r Result) CheckSame(t testing.TB, undisturbed Result) {
	t.Helper()
	assert.Equal(t, indented(t, undisturbed.Run.Nodes), indented(t, r.Run.Nodes), "the tree")
	assert.Equal(t, undisturbed.Run.Best, r.Run.Best, "the best guard")
	assert.Equal(t, undisturbed.Run.StopReason, r.Run.StopReason)
	assert.Equal(t, indented(t, undisturbed.jobs), indented(t, r.jobs), "each trial's row and each refinement")
	// A damaged record is not made again once its trial has been scored.
	undamaged := func(keys []string) []string {
		return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			return slices.Contains(r.Damaged, results.RecordKey(key))
		})
	}
	assert.Equal(t, undamaged(undisturbed.Records), undamaged(r.Records))
	if !r.startedOver() {
		assert.Equal(t, undisturbed.Run.Trials, r.Run.Trials)
	}
}

// Restarted counts the trials and refinements that a fault ended half-way.
func (r Result) Restarted() int {
	restarted := 0
	for _, times := range r.Begun {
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
