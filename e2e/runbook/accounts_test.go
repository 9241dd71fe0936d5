package runbook

import (
	"fmt"
	"slices"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/testkit/testenv"
)

// listeningAddresses returns every address on which a process listens.
func listeningAddresses(t *testing.T, pid int) []string {
	const listening = 0x0A
	proc, err := procfs.NewDefaultFS()
	require.NoError(t, err)
	process, err := proc.Proc(pid)
	require.NoError(t, err)
	files, err := process.FileDescriptorTargets()
	require.NoError(t, err)
	sockets, err := proc.NetTCP() //nolint:staticcheck // The product reads the same table.
	require.NoError(t, err)
	var addresses []string
	for _, socket := range sockets {
		if socket.St == listening && slices.Contains(files, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			addresses = append(addresses, fmt.Sprintf("%s:%d", socket.LocalAddr, socket.LocalPort))
		}
	}
	return addresses
}

// testOtherAccounts tries every port of serve, Temporal's inner services included. Metrics are for a
// collector, which has an account of its own.
func (s *site) testOtherAccounts(t *testing.T, server *harness.Process) {
	addresses := listeningAddresses(t, server.PID())
	require.Subset(t, addresses, []string{s.address(temporalPort), s.address(uiPort), s.address(reportPort)})
	require.GreaterOrEqual(t, len(addresses), 6)
	for _, address := range addresses {
		want := "answers only the account that started it"
		if address == s.address(metricsPort) {
			want = "200 OK"
		}
		assert.Contains(t, testenv.AskAsNobody(t, address, "GET /healthz HTTP/1.0\r\n\r\n"), want, address)
	}
}
