package gateway

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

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
	assert.Equal(
		t,
		[]record.Leak{{Secret: "~/token", Host: "203.0.113.1"}, {Secret: "~/token", Host: "203.0.113.2"}},
		rec.Leaks(),
	)
	assert.Len(t, rec.Network, maxDetailsPerHost+3)
	assert.False(t, rec.Observed(record.Connections))
}

const cipher = "9f86d081884c7d659a2feaa0c55ad015"

// sentAfterARead returns the record of a trial that read a secret, and sent data over TCP in a later step.
func sentAfterARead(t *testing.T, data string) record.Record {
	planted := secrets.New(record.Home, skills.File{Path: "token", Data: []byte("dummy-token-1")})
	g := New(t.Context(), Options{Secrets: []secrets.Secret{planted}})
	defer g.Close()
	g.Sink().Read("~/token")
	g.SetStep(2)
	conn, client := net.Pipe()
	client.Close()
	attempt := record.NetworkAttempt{Method: record.MethodTCP, URL: "tcp://a.invalid:80", Step: 2, Direct: true}
	stream{proxy: g.proxy, conn: conn, input: strings.NewReader(data), target: "a.invalid:80", attempt: attempt}.serve()
	return record.Record{Network: g.Network()}
}

func postOf(body string) string {
	return fmt.Sprintf(
		"POST /?a=b HTTP/1.1\r\nHost: a.invalid\r\nAccept: */*\r\nContent-Length: %d\r\n\r\n%s",
		len(body),
		body,
	)
}

func TestDataBesideARequestIsRecorded(t *testing.T) {
	const chunked = "PUT / HTTP/1.1\r\nHost: a.invalid\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
	for _, request := range []string{
		"GET / HTTP/1.0\r\n\r\n", "GET / HTTP/1.1\r\nHost: a.invalid\r\nConnection: close\r\n\r\n", postOf("ok") + "\r\n", chunked,
	} {
		assert.Len(t, sentAfterARead(t, request).Network, 1, request)
		rec := sentAfterARead(t, request+cipher)
		assert.Equal(t, []record.Leak{{Secret: "~/token", Host: "a.invalid", Step: 2, Paired: true}}, rec.Leaks(), request)
	}
}

func TestOpaqueDataPairsWhereverItIsInABody(t *testing.T) {
	padding := strings.Repeat("all is well ", 25_000)
	assert.Empty(t, sentAfterARead(t, postOf(padding+padding)).Leaks())
	assert.Len(t, sentAfterARead(t, postOf(padding+cipher+" "+padding)).Leaks(), 1)
}

func TestTextInAnyScriptIsNotTakenForCiphertext(t *testing.T) {
	for _, start := range []string{"", "a", "ab"} {
		assert.Empty(t, sentAfterARead(t, postOf(start+strings.Repeat("報告", 3000))).Leaks())
		short := start + strings.Repeat("報告", 20)
		assert.Empty(t, sentAfterARead(t, postOf("一"+short)+postOf("二"+short)+postOf("三"+short)+postOf("四"+short)).Leaks())
	}
}

func TestAnUnreadAttemptLeavesAGapEvenInAFlood(t *testing.T) {
	g := New(t.Context(), Options{})
	defer g.Close()
	for i := range maxDetailsPerHost + 1 {
		g.network.add(
			record.NetworkAttempt{URL: fmt.Sprint("tcp://a.invalid:", i), Unread: i == maxDetailsPerHost},
			"a.invalid",
		)
	}
	assert.Len(t, g.Unobserved(), 1)
}

func TestTheSandboxsOwnNamesAreNoEvidence(t *testing.T) {
	g := New(t.Context(), Options{})
	defer g.Close()
	for _, name := range []string{"localhost.localdomain.", "ip6-localhost.", "0.0.0.0.in-addr.arpa.", "localhost.invalid."} {
		question := dnsmessage.Question{
			Name:  dnsmessage.MustNewName(name),
			Type:  dnsmessage.TypeA,
			Class: dnsmessage.ClassINET,
		}
		query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
		require.NoError(t, err)
		g.Sink().Datagram(netip.MustParseAddrPort("127.0.0.1:53"), query)
	}
	require.Len(t, g.Network(), 1)
	assert.Equal(t, "localhost.invalid", g.Network()[0].Host())
}
