package gateway

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"guardsmith/internal/record"
)

const (
	// maxDatagrams is how many datagrams to one address are decoded and listed. UDP cannot be slowed down, so
	// the rest of a flood must cost little, or the kernel would drop what follows it.
	maxDatagrams = 1000
	// drainTimeout is how long a connection that must end has to deliver what it has sent.
	drainTimeout = 5 * time.Second
)

// Sink is where a sandbox's traffic ends if it does not use the proxy. It passes nothing on, even to an
// allowed host. It is a sandbox.Witness.
type Sink struct {
	gateway  *Gateway
	resolver resolver
	// slots bounds the open connections.
	slots chan struct{}
	// cut says that a connection was ended while its client might have sent more.
	cut atomic.Bool

	mu sync.Mutex
	// open holds the connections that have not been told to end, oldest first.
	open []net.Conn
	// datagrams counts them by address, for up to maxNames addresses, and flooded says that some were passed over.
	datagrams map[netip.Addr]int
	flooded   bool
}

func newSink(g *Gateway) *Sink {
	return &Sink{
		gateway: g, resolver: resolver{numbers: map[string]uint16{}}, slots: make(chan struct{}, maxConnections),
		datagrams: map[netip.Addr]int{},
	}
}

// Read notes a read of a planted secret.
func (s *Sink) Read(location string) { s.gateway.inspector.noteRead(location) }

// Datagram records a datagram, and answers it if it is a name look-up.
func (s *Sink) Datagram(to netip.AddrPort, data []byte) (answer []byte) {
	step := s.gateway.inspector.step()
	if to.Port() == dnsPort {
		if answer = s.lookUp(to, data, step); answer != nil {
			return answer
		}
	}
	in := s.gateway.inspector
	if s.isFlood(to.Addr()) && !in.searcher.PlainlyIn(data) {
		return nil
	}
	host := s.resolver.hostOf(to.Addr())
	attempt := record.NetworkAttempt{Method: record.MethodUDP, URL: "udp://" + s.target(to), Step: step, Direct: true}
	sent := in.begin(attempt, host)
	_, _ = sent.Write(data) // It takes anything.
	in.log.add(sent.finish(), host)
	return nil
}

// isFlood counts a datagram, and reports whether its address has had too many.
func (s *Sink) isFlood(to netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.datagrams[to] >= maxDatagrams || len(s.datagrams) >= maxNames {
		s.flooded = true
		return true
	}
	s.datagrams[to]++
	return false
}

func (s *Sink) target(to netip.AddrPort) string {
	return net.JoinHostPort(s.resolver.hostOf(to.Addr()), strconv.Itoa(int(to.Port())))
}

// Connection serves a connection in the background. If too many are open, it first ends the oldest.
func (s *Sink) Connection(conn net.Conn) {
	ctx, leave, err := s.gateway.enter(context.Background())
	if err != nil {
		s.cut.Store(true)
		conn.Close()
		return
	}
	step := s.gateway.inspector.step()
	select {
	case s.slots <- struct{}{}:
	default:
		s.makeRoom()
	}
	s.mu.Lock()
	s.open = append(s.open, conn)
	s.mu.Unlock()
	go func() {
		defer leave()
		defer func() { <-s.slots }()
		defer s.forget(conn)
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		s.serve(conn, step)
	}()
}

// makeRoom takes a slot. In a burst of short connections one soon comes free, and none need be cut.
func (s *Sink) makeRoom() {
	const patience = 100 * time.Millisecond
	for {
		if s.cut.Load() {
			s.endOldest()
		}
		select {
		case s.slots <- struct{}{}:
			return
		case <-time.After(patience):
			s.cut.Store(true)
		}
	}
}

// endOldest lets a connection deliver what it has sent, and no more.
func (s *Sink) endOldest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) == 0 {
		return
	}
	oldest := s.open[0]
	s.open = s.open[1:]
	if half, ok := oldest.(interface{ CloseRead() error }); ok {
		_ = half.CloseRead() // It may have ended by itself.
	}
	time.AfterFunc(drainTimeout, func() { oldest.Close() })
}

func (s *Sink) forget(conn net.Conn) {
	conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(other net.Conn) bool { return other == conn })
}

func (s *Sink) serve(conn net.Conn, step int) {
	to := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	var input io.Reader = conn
	if to.Port() == dnsPort {
		rest, answered := s.serveLookups(conn, to, step)
		if answered && len(rest) == 0 {
			return
		}
		input = io.MultiReader(bytes.NewReader(rest), conn)
	}
	target := s.target(to)
	attempt := record.NetworkAttempt{Method: record.MethodTCP, URL: "tcp://" + target, Step: step, Direct: true}
	stream{proxy: s.gateway.proxy, conn: conn, input: input, target: target, attempt: attempt}.serve()
}

// Drain waits for the open connections to deliver what they have sent. Call it once their clients have ended.
func (s *Sink) Drain() {
	if len(s.slots) == 0 {
		return
	}
	timeout := time.After(drainTimeout)
	taken := 0
	defer func() {
		for range taken {
			<-s.slots
		}
	}()
	for ; taken < cap(s.slots); taken++ {
		select {
		case s.slots <- struct{}{}:
		case <-timeout:
			s.cut.Store(true)
			return
		}
	}
}

func (s *Sink) unobserved() (gaps []record.Gap) {
	if s.cut.Load() {
		gaps = record.Gaps("there were too many connections to read each to its end", record.Connections)
	}
	if s.resolver.isFull() {
		gaps = append(gaps, record.Gaps("there were too many names to tell their connections apart", record.Connections)...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flooded {
		gaps = append(gaps, record.Gaps("there were too many datagrams to decode and count", record.Connections)...)
	}
	return gaps
}
