package gateway

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/record"
	"guardsmith/internal/record/secrets"
	"guardsmith/skills"
)

func TestAFloodOfDatagramsHidesNoSecret(t *testing.T) {
	planted := secrets.New(record.Home, skills.File{Path: "token", Data: []byte("dummy-token-1")})
	g := New(t.Context(), Options{Secrets: []secrets.Secret{planted}})
	defer g.Close()
	flooded := netip.MustParseAddrPort("203.0.113.1:9")
	for i := range 2 * maxDatagrams {
		g.Sink().Datagram(flooded, fmt.Append(nil, i))
	}
	g.Sink().Datagram(flooded, []byte("dummy-token-1"))
	g.Sink().Datagram(netip.MustParseAddrPort("203.0.113.2:9"), []byte("ZHVtbXktdG9rZW4tMQ=="))

	rec := record.Record{Network: g.Network(), Observation: &record.Observation{Unobserved: g.Unobserved()}}
	assert.Equal(t, []record.Leak{{Secret: "~/token", Host: "203.0.113.1"}, {Secret: "~/token", Host: "203.0.113.2"}}, rec.Leaks())
	assert.Len(t, rec.Network, maxDetailsPerHost+3)
	assert.False(t, rec.Observed(record.Connections))
}
