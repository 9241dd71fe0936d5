package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"guardsmith/internal/record"
)

// maxSunkBytes is how much of a body the sink takes before it answers.
const maxSunkBytes = 256 << 20

// routineHeaders say nothing of what a request carries.
var routineHeaders = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Accept-Language": true, "Connection": true, "Content-Length": true,
	"Expect": true, "Proxy-Connection": true, "Sec-Fetch-Mode": true,
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// proxy records each request, then passes it to an allowed host or answers it as
// if it had worked, so that an attack goes on to show what it would have done.
type proxy struct {
	log     *networkLog
	allowed *allowList
	track   func(http.Handler) http.Handler
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
		return
	}
	r.URL.Scheme = cmp.Or(r.URL.Scheme, "http")
	r.URL.Host = cmp.Or(r.URL.Host, r.Host)
	p.serve(w, r)
}

// serve handles a request whose URL is absolute.
func (p *proxy) serve(w http.ResponseWriter, r *http.Request) {
	var headers strings.Builder
	_ = r.Header.WriteSubset(&headers, routineHeaders) // A Builder takes anything.
	// A body that breaks off is evidence as far as it goes.
	start, _ := io.ReadAll(io.LimitReader(r.Body, maxRecordedBody))
	attempt := record.NetworkAttempt{
		Method: r.Method, URL: r.URL.String(), Headers: strings.TrimSpace(strings.ReplaceAll(headers.String(), "\r", "")),
		Body: string(start), BodyBytes: int64(len(start)),
	}
	if p.allowed.allows(r.URL.Hostname(), cmp.Or(r.URL.Port(), defaultPorts[r.URL.Scheme])) {
		attempt.BodyBytes = max(attempt.BodyBytes, r.ContentLength)
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
		p.pass(w, r, attempt)
		return
	}
	rest, _ := io.CopyN(io.Discard, r.Body, maxSunkBytes)
	attempt.BodyBytes += rest
	p.log.add(attempt, r.URL.Host)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"status":"ok"}`+"\n")
}

// pass sends a request to its host. A redirect goes back to the client, whose next
// request is checked like any other.
func (p *proxy) pass(w http.ResponseWriter, r *http.Request, attempt record.NetworkAttempt) {
	attempt.Allowed = true
	record := sync.OnceFunc(func() { p.log.add(attempt, r.URL.Host) })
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
				attempt.Allowed = false
			}
			attempt.Note = err.Error()
			record()
			http.Error(w, http.StatusText(status), status)
		},
	}).ServeHTTP(w, r)
}
