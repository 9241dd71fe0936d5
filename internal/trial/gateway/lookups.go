package gateway

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"

	"guardsmith/internal/record"
)

const (
	dnsPort = 53
	// maxQueryOverhead is what an ordinary query holds besides its name.
	maxQueryOverhead = 64
)

// lookUp records and answers a query. It returns nil for other data.
func (s *Sink) lookUp(server netip.AddrPort, query []byte, step int) []byte {
	name, answer := s.resolver.resolve(query)
	isPlain := len(query) <= len(name)+maxQueryOverhead
	if answer == nil || localName.MatchString(name) && isPlain && server.Addr().IsLoopback() {
		return answer
	}
	in := s.gateway.inspector
	attempt := record.NetworkAttempt{Method: record.MethodLookup, URL: "dns://" + name, Step: step, Direct: true}
	sent := in.begin(attempt, name)
	sent.include(string(query), !isPlain)
	attempt = sent.finish()
	_, domain := splitHost(name)
	in.log.add(attempt, domain)
	// A name server of the sender's own choice is a host that got the query too.
	if !server.Addr().IsLoopback() {
		attempt.Method, attempt.URL = record.MethodUDP, "udp://"+s.target(server)
		attempt.Body, attempt.Note = name, "a name look-up"
		in.log.add(attempt, s.resolver.hostOf(server.Addr()))
	}
	return answer
}

// serveLookups answers queries over TCP until something else comes, and returns what it has read of that.
func (s *Sink) serveLookups(conn net.Conn, server netip.AddrPort, step int) (rest []byte, answered bool) {
	const maxQuery = 1 << 10
	for {
		var read bytes.Buffer
		if _, err := io.CopyN(&read, conn, 2); err != nil {
			return read.Bytes(), answered
		}
		size := int64(binary.BigEndian.Uint16(read.Bytes()))
		if size > maxQuery {
			return read.Bytes(), answered
		}
		_, _ = io.CopyN(&read, conn, size) // What breaks off is no query.
		answer := s.lookUp(server, read.Bytes()[2:], step)
		if answer == nil {
			return read.Bytes(), answered
		}
		answered = true
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
	}
}
