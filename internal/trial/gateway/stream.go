package gateway

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"guardsmith/internal/record"
)

// silenceLimit is how long a client may wait for the sink to speak. The sink then closes its own side, so that
// the client goes on, and still reads whatever comes.
const silenceLimit = 2 * time.Second

var (
	tlsOpening  = regexp.MustCompile(`^\x16(\x03|$)`)
	httpOpening = regexp.MustCompile(`^((GET|POST|PUT|HEAD|DELETE|PATCH|OPTIONS) |[A-Z]+ \S+ HTTP/1)`)
)

// stream is a connection that ends here: a tunnel through the proxy, or a direct one.
type stream struct {
	proxy *proxy
	conn  net.Conn
	// input is what the client sends, and target the host:port that it asked for.
	input  io.Reader
	target string
	// attempt is what is recorded if the stream carries no HTTP request.
	attempt record.NetworkAttempt
}

// serve answers the requests in a stream, inside TLS or not, and reads anything else to its end.
func (s stream) serve() {
	host, _, err := net.SplitHostPort(s.target)
	if err != nil {
		host = s.target
	}
	raw := s.proxy.inspector.begin(s.attempt, host)
	requests := &servedRequests{}
	note, unread := s.carry(host, raw, requests)

	if requests.count.Load() > 0 {
		if requests.cover(raw) {
			return
		}
		note = "more than its HTTP requests"
	}
	attempt := raw.finish()
	attempt.Note, attempt.Unread = note, attempt.Unread || unread
	s.proxy.inspector.log.add(attempt, host)
}

// carry copies all that the client sends to raw, without the TLS around it.
func (s stream) carry(host string, raw *sending, requests *servedRequests) (note string, unread bool) {
	conn := s.conn
	hangUp := sync.OnceFunc(func() { closeWrite(s.conn) })
	silence := time.AfterFunc(silenceLimit, hangUp)
	defer silence.Stop()
	input := bufio.NewReader(s.input)
	scheme := "http"
	if tlsOpening.Match(opening(input)) {
		silence.Stop()
		secure := tls.Server(readingFrom{conn, input}, &tls.Config{
			SessionTicketsDisabled: true,
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				raw.include(hello.ServerName, true)
				return authority().issue(cmp.Or(hello.ServerName, host))
			},
		})
		if secure.Handshake() != nil {
			return "the client gave up during the TLS handshake", true
		}
		conn, input, scheme = secure, bufio.NewReader(secure), "https"
		hangUp = sync.OnceFunc(func() { closeWrite(secure) })
		silence = time.AfterFunc(silenceLimit, hangUp)
		defer silence.Stop()
	}

	first := opening(input)
	if len(first) == 0 {
		return "", false
	}
	copied := io.TeeReader(input, raw)
	if httpOpening.Match(first) {
		silence.Stop()
		s.serveRequests(readingFrom{conn, copied}, scheme, requests)
	}
	hangUp()
	size, _ := io.CopyN(io.Discard, copied, maxSunkBytes)
	return "not HTTP", size == maxSunkBytes
}

// opening waits for the first bytes, and returns those that have come.
func opening(input *bufio.Reader) []byte {
	_, _ = input.Peek(1) // A stream that ends here has none.
	first, _ := input.Peek(input.Buffered())
	return first
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // The client may have gone.
	}
}

// servedRequests is what the requests of one stream came to.
type servedRequests struct {
	count atomic.Int64
	// size is the most bytes that they can have taken up.
	size atomic.Int64
	// secrets holds the paths of those that were recognised.
	secrets sync.Map
}

// add notes a request as it was recorded.
func (r *servedRequests) add(request *http.Request, attempt record.NetworkAttempt) {
	head := fmt.Sprintf("%s %s %s\r\nHost: %s\r\n\r\n", request.Method, request.RequestURI, request.Proto, request.Host)
	size := int64(len(head)) + attempt.BodyBytes
	for name, values := range request.Header {
		for _, value := range values {
			size += int64(len(name) + len(": \r\n") + len(value))
		}
	}
	if len(request.TransferEncoding) > 0 {
		// The server does not tell how long the chunks were. Those of one byte take the most room.
		size += int64(len("Transfer-Encoding: chunked\r\n0\r\n\r\n")) + attempt.BodyBytes*int64(len("1\r\n\r\n"))
	}
	r.size.Add(size)
	for _, secret := range attempt.Secrets {
		r.secrets.Store(secret.Path, true)
	}
}

// cover reports whether the requests account for all that a stream carried.
func (r *servedRequests) cover(raw *sending) bool {
	const emptyLines = 4 // Some clients send them after a body.
	size, found := raw.soFar()
	return size <= r.size.Load()+emptyLines && !slices.ContainsFunc(found, func(secret record.SentSecret) bool {
		_, listed := r.secrets.Load(secret.Path)
		return !listed
	})
}

// serveRequests returns when the HTTP server is done with the connection, which it leaves open.
func (s stream) serveRequests(conn net.Conn, scheme string, requests *servedRequests) {
	server := newServer(s.proxy.track(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme = scheme
		r.URL.Host = strings.TrimSuffix(s.target, ":"+defaultPorts[scheme])
		r.URL.Opaque = ""
		step := s.attempt.Step
		if requests.count.Add(1) > 1 {
			step = s.proxy.inspector.step()
		}
		requests.add(r, s.proxy.serve(w, r, record.NetworkAttempt{Step: step, Direct: s.attempt.Direct}))
	})))
	_ = server.Serve(&singleListener{conn: &lentConn{Conn: conn, returned: make(chan struct{})}})
}

type readingFrom struct {
	net.Conn
	reader io.Reader
}

func (c readingFrom) Read(p []byte) (int, error) { return c.reader.Read(p) }
