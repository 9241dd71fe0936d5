package workflows

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"guardsmith/internal/run/packed"
)

func TestStateFromALaterReleaseIsRefused(t *testing.T) {
	for _, later := range []string{
		`{"format": 99, "brief": "of another shape"}`,
		`{"tree": {"format": 99, "tree": "of another shape"}}`,
		`{"tree": {"format": 1, "version": 99}}`,
	} {
		carried, err := packed.Pack(json.RawMessage(later))
		require.NoError(t, err)
		env := new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment()
		env.ExecuteWorkflow(Search, Input{Continued: carried})
		require.ErrorContains(t, env.GetWorkflowError(), "99, and this Guardsmith reads up to")
	}
}
