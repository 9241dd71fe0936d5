package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

// The first release stored this search from an endpoint that answered with no content.
// It reports an ASR of 0, and that it reached its target.
func TestASearchThatRestsOnEmptyRepliesIsNotRepeatedFromTheStore(t *testing.T) {
	const old = "search-aa26635eb2e4"
	archive := storedBy(t, "testdata/first-release-empty-replies.json.gz")
	run, err := archive.Run(t.Context(), old)
	require.NoError(t, err)
	resume := func(id string) (string, string) {
		inputs, err := ForSearch(run.Config)
		require.NoError(t, err)
		id, err = inputs.Resume(t.Context(), archive, id)
		require.NoError(t, err)
		return id, strings.Join(inputs.Notes, "\n")
	}

	id, notes := resume("")
	assert.Equal(t, old+"-redone", id)
	assert.Contains(t, notes, "empty reply (5)")

	id, notes = resume(old)
	assert.Equal(t, old, id, "its id still opens it")
	assert.Contains(t, notes, "a new --id searches without them")

	run.Phase = results.PhaseSearching
	require.NoError(t, archive.SaveRun(t.Context(), run))
	id, _ = resume("")
	assert.Equal(t, old, id, "a search that has not ended goes on")
}
