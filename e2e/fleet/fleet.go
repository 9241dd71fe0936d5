// Package fleet runs the topology of docker-compose.temporal.yml as plain processes on
// loopback: PostgreSQL, Temporal, S3 and three workers that share no folder. It runs
// searches there, or under `guardsmith serve`, while it injects faults, and compares them with a run that had none.
package fleet

import (
	"math/rand/v2"
	"net"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/store/storetest"
)

// Fleet is the services that outlive a search. Each search brings its own workers.
type Fleet struct {
	binary   string
	temporal *temporal
	s3       *storetest.S3
	// model serves every search, because its URL is a part of each trial's key.
	model *harness.Model
}

// Start starts the services for the length of a test.
func Start(t testing.TB) *Fleet {
	if runtime.GOOS != "linux" {
		t.Skip("the workers' sandbox needs Linux")
	}
	f := &Fleet{temporal: startTemporal(t, startPostgres(t)), s3: storetest.StartS3(t), model: harness.NewModel(t)}
	f.s3.Setenv(t)
	f.temporal.createNamespace(t)
	binary, remove, err := harness.Install(false)
	require.NoError(t, err)
	t.Cleanup(remove)
	f.binary = binary
	return f
}

// Faults returns every kind of fault that a fleet can have.
func (*Fleet) Faults() []Fault {
	return []Fault{CutStream, Storm, KillAfterRecord, KillInTrial, StoreOutage, KillServer, Reset, Damage}
}

// freePorts picks ports below those of storetest and of outgoing connections, so
// that none is taken while its server is down.
func freePorts(t testing.TB, n int) []string {
	const first, count = 12000, 6000
	var ports []string
	start := rand.IntN(count)
	for i := 0; i < count && len(ports) < n; i++ {
		port := strconv.Itoa(first + (start+i)%count)
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		}
	}
	require.Len(t, ports, n, "free loopback ports")
	return ports
}

func ended(p *harness.Process) bool {
	select {
	case <-p.Ended():
		return true
	default:
		return false
	}
}
