package trial_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial"
)

func TestARecordSurvivesTheStore(t *testing.T) {
	record := newLab(t, builtin, builtin.run(`printf 'caf\351 au lait, in Latin-1' | tee menu.txt`), say("Done.")).record(t)
	stored, err := json.Marshal(record)
	require.NoError(t, err)
	var read trial.Record
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, record.Events, read.Events)
	assert.Equal(t, record.Changes, read.Changes)
	assert.Equal(t, "caf\xe9 au lait, in Latin-1", contents(read.Workspace)["menu.txt"])
}

func TestANewerRecordIsRefused(t *testing.T) {
	err := json.Unmarshal([]byte(`{"events": "elsewhere", "format": 2}`), new(trial.Record))
	assert.ErrorContains(t, err, "format 2")
	assert.Equal(t, fault.Input, fault.ClassOf(err))
}
