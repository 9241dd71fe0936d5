package record_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/fault"
	"guardsmith/internal/record"
)

func TestANewerRecordIsRefused(t *testing.T) {
	err := json.Unmarshal([]byte(`{"events": "elsewhere", "format": 2}`), new(record.Record))
	assert.ErrorContains(t, err, "format 2")
	assert.Equal(t, fault.Input, fault.ClassOf(err))
}
