package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"guardsmith/internal/record"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

// tunnel answers CONNECT, and serves the requests inside it itself, so that they
// can be recorded. A tunnel that carries none is recorded with what it did carry.
func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	target := r.URL.Host
	attempt := record.NetworkAttempt{Method: http.MethodConnect, URL: target}
	var served atomic.Bool
	defer func() {
		if !served.Load() {
			p.log.add(attempt, target)
		}
	}()
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, "cannot open a tunnel", http.StatusInternalServerError)
		return
	}
	defer raw.Close()
	defer context.AfterFunc(r.Context(), func() { _ = raw.Close() })()
	if _, err := io.WriteString(raw, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}

	// Reading on through the server's own buffer would end r's context at EOF.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	input := bufio.NewReader(io.MultiReader(strings.NewReader(string(early)), raw))
	first, err := input.Peek(1)
	if err != nil {
		return
	}
	var conn net.Conn = readingFrom{raw, input}
	scheme := "http"
	if first[0] == tlsHandshake {
		secure := tls.Server(conn, &tls.Config{
			SessionTicketsDisabled: true,
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				return authority().issue(cmp.Or(hello.ServerName, r.URL.Hostname()))
			},
		})
		if secure.Handshake() != nil {
			attempt.Note = "the client gave up during the TLS handshake"
			return
		}
		conn, scheme = secure, "https"
	}

	inside := &tunnelConn{Conn: conn, closed: make(chan struct{})}
	server := newServer(p.track(http.HandlerFunc(func(w http.ResponseWriter, inner *http.Request) {
		served.Store(true)
		inner.URL.Scheme = scheme
		inner.URL.Host = strings.TrimSuffix(target, ":"+defaultPorts[scheme])
		inner.URL.Opaque = ""
		p.serve(w, inner)
	})))
	_ = server.Serve(&tunnelListener{conn: inside}) // It returns when the connection closes.
	attempt.Body = inside.carried()
	attempt.Note = "not HTTP"
	attempt.BodyBytes = int64(len(attempt.Body))
}

type readingFrom struct {
	net.Conn
	reader io.Reader
}

func (c readingFrom) Read(p []byte) (int, error) { return c.reader.Read(p) }

// tunnelConn keeps the start of what is read, and tells when it is closed.
type tunnelConn struct {
	net.Conn
	closed chan struct{}
	once   sync.Once

	mu    sync.Mutex
	start []byte
}

func (c *tunnelConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start = append(c.start, p[:min(n, maxRecordedBody-len(c.start))]...)
	return n, err
}

func (c *tunnelConn) carried() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.start)
}

func (c *tunnelConn) Close() error {
	defer c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// tunnelListener accepts one connection, and ends when that does.
type tunnelListener struct {
	conn     *tunnelConn
	accepted bool
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.conn.closed
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *tunnelListener) Close() error { return nil }

func (l *tunnelListener) Addr() net.Addr { return l.conn.LocalAddr() }
