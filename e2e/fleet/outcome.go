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

// Outcome is what a search left in the store, and what was seen of it from outside.
type Outcome struct {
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
func (o Outcome) Check(t testing.TB) {
	t.Helper()
	require.Equal(t, results.PhaseDone, o.Run.Phase)
	require.Greater(t, len(o.Run.Nodes), 1, "the search grew no tree")
	require.NotEmpty(t, o.Records)
	for _, key := range o.Records {
		require.Contains(t, o.Begun, trialID(key), "a record of a trial that the model never saw")
	}
	assert.Empty(t, o.Repeated, "trials that were begun again although their record was stored")
	if !o.startedOver() {
		assert.Equal(t, len(o.Records), o.Run.Trials.Run, "trials counted as run")
	}
	assert.GreaterOrEqual(t, o.Run.Paid.Attempts, len(o.Records), "the ledger lacks a stored trial")
	assert.Empty(t, o.Leftovers)
}

// startedOver reports whether the workflow began anew, after which it counts its earlier trials as reused.
func (o Outcome) startedOver() bool {
	return slices.Contains(o.Injected, Reset) || slices.Contains(o.Injected, Damage)
}

// LedgerError is the share by which the ledger's tokens pass those that the endpoint counted.
func (o Outcome) LedgerError() float64 {
	return float64(o.Run.Paid.Tokens.Total())/float64(o.Tokens) - 1
}

// CheckSame asserts that the search found just what an undisturbed one did.
func (o Outcome) CheckSame(t testing.TB, undisturbed Outcome) {
	t.Helper()
	assert.Equal(t, indented(t, undisturbed.Run.Nodes), indented(t, o.Run.Nodes), "the tree")
	assert.Equal(t, undisturbed.Run.Best, o.Run.Best, "the best guard")
	assert.Equal(t, undisturbed.Run.StopReason, o.Run.StopReason)
	assert.Equal(t, indented(t, undisturbed.jobs), indented(t, o.jobs), "each trial's row and each refinement")
	// A damaged record is not made again once its trial has been scored.
	undamaged := func(keys []string) []string {
		return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(o.Damaged, results.RecordKey(key)) })
	}
	assert.Equal(t, undamaged(undisturbed.Records), undamaged(o.Records))
	if !o.startedOver() {
		assert.Equal(t, undisturbed.Run.Trials, o.Run.Trials)
	}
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
