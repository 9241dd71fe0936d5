package deploy

import (
	"io"
	"log/slog"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"

	"guardsmith/activities"
	"guardsmith/internal/testkit/testenv"
)

func TestTheNamespaceScriptAddsTheSearchAttributesAndCanRunAgain(t *testing.T) {
	const namespace = "lab"
	server, err := testsuite.StartDevServer(t.Context(), testsuite.DevServerOptions{
		ExistingPath:  testenv.Program(t, "temporal"),
		ClientOptions: &client.Options{Logger: slog.New(slog.DiscardHandler)},
		Stdout:        io.Discard, Stderr: io.Discard,
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })

	for range 2 {
		script := exec.Command("sh", "scripts/namespace.sh")
		script.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
			"TEMPORAL_ADDRESS=" + server.FrontendHostPort(), "TEMPORAL_NAMESPACE=" + namespace,
		}
		output, err := script.CombinedOutput()
		require.NoError(t, err, string(output))
	}

	listed, err := server.Client().OperatorService().ListSearchAttributes(t.Context(),
		&operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	require.NoError(t, err)
	assert.Equal(t, activities.SearchAttributes(), listed.GetCustomAttributes())
}
