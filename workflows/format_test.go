package workflows

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/results"
)

func TestStateOfAnotherFormatIsRefused(t *testing.T) {
	for _, other := range []string{
		`{"format": 99, "info": "of another shape"}`,
		`{"format": 1}`,
	} {
		carried, err := packed.Pack(json.RawMessage(other))
		require.NoError(t, err)
		env := new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment()
		env.ExecuteWorkflow(workflowOf(results.KindSearch), Input{Continued: carried})
		require.ErrorContains(t, env.GetWorkflowError(), "and this Guardsmith reads 2")
	}
}
