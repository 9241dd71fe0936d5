package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWorkflowsInputCannotHaveAWorkerReadItsOwnFiles(t *testing.T) {
	for _, key := range []string{"prompts.refiner", "Prompts.Attack-Judge", "monitor.rules", "data.dir"} {
		assert.False(t, settable(key), key)
	}
	assert.True(t, settable("search.max_rounds"))
}
