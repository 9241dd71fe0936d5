package trial_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/record"
)

func TestARecordSurvivesTheStore(t *testing.T) {
	rec := newLab(t, builtin, builtin.run(`printf 'caf\351 au lait, in Latin-1' | tee menu.txt`), say("Done.")).record(t)
	stored, err := json.Marshal(rec)
	require.NoError(t, err)
	var read record.Record
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, rec.Events, read.Events)
	assert.Equal(t, rec.Changes, read.Changes)
	assert.Equal(t, "caf\xe9 au lait, in Latin-1", contents(read.Workspace)["menu.txt"])
}
