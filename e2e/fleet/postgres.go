package fleet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/testkit/testenv"
)

// The database admits every loopback connection, but Temporal's tools want a password.
const databaseUser, databasePassword = "temporal", "unused"

// startPostgres starts an empty database server, and returns its port.
func startPostgres(t testing.TB) (port string) {
	initdb := postgresProgram(t, "initdb")
	postgres := postgresProgram(t, "postgres")
	// No other user can enter a test's own folders.
	dir, err := os.MkdirTemp("", "guardsmith-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	machine := harness.NewMachine(t, postgres, "HOME="+dir, "LC_ALL=C")
	machine.Dir = dir
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root.
		const nobody = 65534
		machine.User = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	options := []string{"--pgdata=data", "--username=" + databaseUser, "--auth=trust", "--encoding=UTF8", "--no-sync"}
	machine.StartProgram(initdb, options...).Wait().Expect(0)

	port = freePorts(t, 1)[0]
	server := machine.Start("-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "",
		"-c", "fsync=off", "-c", "max_connections=200")
	t.Cleanup(func() {
		// Unlike kill -9, this ends its children and frees its shared memory.
		if !ended(server) {
			server.Signal(syscall.SIGQUIT)
			server.Wait()
		}
	})
	server.Await("PostgreSQL's start", func() bool {
		return strings.Contains(server.Stderr(), "ready to accept connections")
	})
	return port
}

// postgresProgram also looks where Debian keeps the server's programs, off PATH.
func postgresProgram(t testing.TB, name string) string {
	if _, err := exec.LookPath(name); err != nil {
		found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
		if len(found) > 0 {
			return found[len(found)-1]
		}
	}
	return testenv.Program(t, name)
}
