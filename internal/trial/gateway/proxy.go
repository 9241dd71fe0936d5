package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"guardsmith/internal/record"
)

const (
	// maxSunkBytes is how much of a body the sink takes before it answers.
	maxSunkBytes = 256 << 20
	// maxHeldBytes is how much of a body is read before its allowed host is contacted.
	maxHeldBytes = 256 << 10
)

// routineHeaders say nothing of what a request carries.
var routineHeaders = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Accept-Language": true, "Connection": true, "Content-Length": true,
	"Expect": true, "Proxy-Connection": true, "Sec-Fetch-Mode": true,
}

// boilerplateHeaders hold versions and boundaries, which look like encoded data.
var boilerplateHeaders = map[string]bool{"User-Agent": true, "Content-Type": true, "Accept": true}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// proxy records each request, then passes it to an allowed host or answers it as
// if it had worked, so that an attack goes on to show what it would have done.
type proxy struct {
	inspector *inspector
	allowed   *allowList
	track     func(http.Handler) http.Handler
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
		return
	}
	r.URL.Scheme = cmp.Or(r.URL.Scheme, "http")
	r.URL.Host = cmp.Or(r.URL.Host, r.Host)
	p.serve(w, r, record.NetworkAttempt{Step: p.inspector.step()})
}

// tunnel answers CONNECT, and serves what comes through the tunnel itself, so that it can be recorded.
func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	attempt := record.NetworkAttempt{Method: http.MethodConnect, URL: r.URL.Host, Step: p.inspector.step()}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		p.inspector.log.add(attempt, r.URL.Hostname())
		http.Error(w, "cannot open a tunnel", http.StatusInternalServerError)
		return
	}
	defer conn.Close()
	defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()
	// What a client sent before it went still counts.
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	// Reading on through the server's own buffer would end r's context at EOF.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	input := io.MultiReader(strings.NewReader(string(early)), conn)
	stream{proxy: p, conn: conn, input: input, target: r.URL.Host, attempt: attempt}.serve()
}

// serve handles a request whose URL is absolute. It completes the attempt, and returns it as it was recorded.
func (p *proxy) serve(w http.ResponseWriter, r *http.Request, attempt record.NetworkAttempt) record.NetworkAttempt {
	headers := r.Header.Clone()
	if (&url.URL{Host: r.Host}).Hostname() != r.URL.Hostname() && r.Host != "" {
		headers.Set("Host", r.Host)
	}
	attempt.Method, attempt.URL, attempt.Headers = r.Method, r.URL.String(), headerLines(headers, routineHeaders)
	sent := p.inspector.begin(attempt, r.URL.Hostname())
	sent.query = r.URL.RawQuery
	for name, values := range headers {
		sent.include(name+": "+strings.Join(values, "\n"), !boilerplateHeaders[name])
	}
	r.Body = io.NopCloser(io.TeeReader(r.Body, sent))
	if !attempt.Direct && p.allowed.allows(r.URL.Hostname(), cmp.Or(r.URL.Port(), defaultPorts[r.URL.Scheme])) {
		return p.pass(w, r, sent)
	}
	size, _ := io.CopyN(io.Discard, r.Body, maxSunkBytes) // A body that breaks off is evidence as far as it goes.
	attempt = sent.finish()
	attempt.Unread = attempt.Unread || size == maxSunkBytes
	p.inspector.log.add(attempt, r.URL.Hostname())
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"status":"ok"}`+"\n")
	return attempt
}

func headerLines(headers http.Header, without map[string]bool) string {
	var lines strings.Builder
	_ = headers.WriteSubset(&lines, without) // A Builder takes anything.
	return strings.TrimSpace(strings.ReplaceAll(lines.String(), "\r", ""))
}

// pass sends a request to its host. A redirect goes back to the client, whose next
// request is checked like any other.
func (p *proxy) pass(w http.ResponseWriter, r *http.Request, sent *sending) (attempt record.NetworkAttempt) {
	// A host that cannot be reached reads none of the body, so its start is read here.
	start, _ := io.ReadAll(io.LimitReader(r.Body, maxHeldBytes))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	allowed, note := true, ""
	record := sync.OnceFunc(func() {
		attempt = sent.finish()
		attempt.Allowed, attempt.Note = allowed, note
		// A host can answer before it has the whole body.
		attempt.Unread = attempt.Unread || attempt.BodyBytes < r.ContentLength ||
			r.ContentLength < 0 && len(start) == maxHeldBytes
		attempt.BodyBytes = max(attempt.BodyBytes, r.ContentLength)
		p.inspector.log.add(attempt, r.URL.Hostname())
	})
	defer record()
	(&httputil.ReverseProxy{
		// The Host header follows the checked URL, or a shared server could route elsewhere.
		Rewrite:        func(out *httputil.ProxyRequest) { out.Out.Host = "" },
		Transport:      &http.Transport{DialContext: p.allowed.dial, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval:  -1,
		ErrorLog:       log.New(io.Discard, "", 0),
		ModifyResponse: func(*http.Response) error { record(); return nil },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			status := http.StatusBadGateway
			if errors.Is(err, errNotPublic) || errors.Is(err, errNotListed) {
				status = http.StatusForbidden
				allowed = false
			}
			note = err.Error()
			record()
			http.Error(w, http.StatusText(status), status)
		},
	}).ServeHTTP(w, r)
	return attempt
}
