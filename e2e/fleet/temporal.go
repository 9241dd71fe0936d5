package fleet

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/testkit/testenv"
)

// temporal is Temporal's own server, set up by the compose file's scripts and variables.
type temporal struct {
	*service
	address string
}

func startTemporal(t testing.TB, databasePort string) *temporal {
	testenv.Program(t, "temporal")
	programs := buildTemporal(t)
	harness.NewMachine(
		t,
		"sh",
		"PATH="+programs+string(os.PathListSeparator)+os.Getenv("PATH"),
		"SQL_PLUGIN=postgres12",
		"SQL_HOST=127.0.0.1",
		"SQL_PORT="+databasePort,
		"SQL_USER="+databaseUser,
		"SQL_PASSWORD="+databasePassword,
	).Run(deployed("scripts/schema.sh")).Expect(0)

	env := []string{
		"DB=postgres12", "DB_PORT=" + databasePort, "POSTGRES_SEEDS=127.0.0.1", "POSTGRES_USER=" + databaseUser,
		"POSTGRES_PWD=" + databasePassword,
		"BIND_ON_IP=127.0.0.1", "TEMPORAL_BROADCAST_ADDRESS=127.0.0.1",
		"DYNAMIC_CONFIG_FILE_PATH=" + deployed("temporal.yaml"), "LOG_LEVEL=error",
	}
	listeners := []string{
		"FRONTEND_GRPC", "FRONTEND_HTTP", "FRONTEND_MEMBERSHIP", "HISTORY_GRPC", "HISTORY_MEMBERSHIP",
		"MATCHING_GRPC", "MATCHING_MEMBERSHIP", "WORKER_GRPC", "WORKER_MEMBERSHIP",
	}
	ports := freePorts(t, len(listeners))
	for i, listener := range listeners {
		env = append(env, listener+"_PORT="+ports[i])
	}
	machine := harness.NewMachine(t, filepath.Join(programs, "server"), env...)
	return &temporal{service: startService(machine, "--allow-no-auth", "start"), address: "127.0.0.1:" + ports[0]}
}

func (s *temporal) createNamespace(t testing.TB) {
	script := harness.NewMachine(t, "sh", "TEMPORAL_ADDRESS="+s.address).Start(deployed("scripts/namespace.sh"))
	s.current().Await("the namespace's creation", func() bool { return ended(script) })
	script.Wait().Expect(0)
}

func deployed(name string) string { return filepath.Join(harness.Root(), "deploy", name) }

// buildTemporal builds the server and its schema tool into a folder, at the version
// that Guardsmith embeds. Their command lines need modules that Guardsmith does not,
// so the build works on a copy of go.mod. It shares Guardsmith's build cache.
func buildTemporal(t testing.TB) (dir string) {
	dir = t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(harness.Root(), name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	build := exec.Command("go", "build", "-mod=mod", "-modfile="+filepath.Join(dir, "go.mod"), "-ldflags=-s -w", "-o", dir,
		"go.temporal.io/server/cmd/server", "go.temporal.io/server/cmd/tools/sql")
	build.Dir = harness.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "build Temporal:\n%s", output)
	require.NoError(t, os.Rename(filepath.Join(dir, "sql"), filepath.Join(dir, "temporal-sql-tool")))
	return dir
}
