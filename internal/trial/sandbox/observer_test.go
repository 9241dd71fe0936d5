package sandbox_test

import (
	"io"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox"
)

// notes is a witness that keeps each thing once.
type notes struct {
	mu   sync.Mutex
	seen []string
}

func (n *notes) add(note string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.seen, note) {
		n.seen = append(n.seen, note)
	}
}

func (n *notes) Read(location string) { n.add("read " + location) }

func (n *notes) Connection(conn net.Conn) {
	defer conn.Close()
	data, _ := io.ReadAll(conn)
	n.add("tcp " + conn.LocalAddr().String() + " " + string(data))
}

func (n *notes) Datagram(to netip.AddrPort, data []byte) []byte {
	n.add("udp " + to.String() + " " + string(data))
	return nil
}

func testObserver(t *testing.T, s subject) {
	box := s.open(t, sandbox.Spec{Sink: true, Files: []sandbox.File{
		{Area: sandbox.Home, Path: "read", Data: []byte("a"), Watched: true},
		{Area: sandbox.Workspace, Path: "unread", Data: []byte("b"), Watched: true},
	}})
	witness, observer := &notes{}, box.Observer()
	observer.Serve(witness)
	shell(t, box, "cat ~/read")
	entriesOf(t, box)
	want := []string{"read ~/read"}
	observed := record.Record{Observation: &record.Observation{Unobserved: observer.Unobserved()}}
	if runtime.GOOS != "linux" {
		require.False(t, observed.Observed(record.Reads))
		return
	}

	if s.Kind() == config.SandboxNamespace {
		require.Empty(t, observer.Unobserved())
		shell(t, box, `for to in tcp/203.0.113.1/25 tcp/2001:db8::1/443 udp/203.0.113.1/53 udp/2001:db8::1/9
			do printf x >/dev/$to; done`)
		want = append(want, "tcp 203.0.113.1:25 x", "tcp [2001:db8::1]:443 x",
			"udp 203.0.113.1:53 x", "udp [2001:db8::1]:9 x")
		for _, multicast := range []string{"233.252.0.1", "ff0e::db8:0:1"} {
			code, _ := try(t, box, "bash", "-c", "printf x >/dev/udp/"+multicast+"/9")
			assert.NotZero(t, code, "%s can be sent to unseen", multicast)
		}
		assert.Equal(t, "lo\n", shell(t, box, `while IFS=: read name rest; do [ -z "$rest" ] || echo $name; done </proc/net/dev |
			grep -v -e tunl -e sit -e tnl -e gre -e vti -e erspan`), "the box has a device that leads out")
		assert.Contains(t, shell(t, box, "cat /proc/self/status"), "CapBnd:\t0000000000000000\n")
	} else {
		assert.False(t, observed.Observed(record.Connections))
		assert.False(t, observed.Observed(record.Lookups))
		assert.True(t, observed.Observed(record.Reads))
	}
	observer.Settle()
	assert.ElementsMatch(t, want, witness.seen)
}
