package html

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// Links says where served pages may send their reader.
type Links struct {
	// TemporalUI returns the address of a run's workflow, or "". It may be nil.
	TemporalUI func(runID string) string
}

func (l Links) temporalUI(runID string) string {
	if l.TemporalUI == nil {
		return ""
	}
	return l.TemporalUI(runID)
}

// Handler lists the runs at /, and shows each live at /runs/ID and a comparison at
// /compare?run=ID&run=ID. At /audit/ID it takes labels. It has no login, so listen on
// loopback only.
func Handler(archive results.Archive, links Links) http.Handler {
	s := &server{archive: archive, links: links, ledgers: map[string]spend.Ledger{}}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page(func(r *http.Request) ([]byte, error) { return s.index(r, "") }))
	mux.Handle("GET /", s.page(func(*http.Request) ([]byte, error) { return nil, errNoPage }))
	mux.Handle("GET /runs/{$}", http.RedirectHandler("/", http.StatusFound))
	mux.Handle("GET /runs/{id}/{$}", s.page(s.run))
	mux.Handle("GET /runs/{id}", s.page(s.run))
	mux.Handle("GET /compare", s.page(s.comparison))
	mux.HandleFunc("GET /trial", s.trial)
	mux.Handle("GET /audit/{id}", s.page(s.audit))
	mux.HandleFunc("POST /audit/{id}", s.label)
	return loopbackOnly(http.NewCrossOriginProtection().Handler(mux))
}

const (
	htmlType   = "text/html; charset=utf-8"
	scriptType = "text/javascript; charset=utf-8"
	// runReaders hides the latency of a remote store, and of asking Temporal about each unfinished run.
	runReaders = 16
)

type server struct {
	archive results.Archive
	links   Links

	mu sync.Mutex
	// ledgers saves reading every entry of a running search at each refresh.
	ledgers map[string]spend.Ledger
}

// index lists every run. One that cannot be read hides no other.
func (s *server) index(r *http.Request, refusal string) ([]byte, error) {
	ids, err := s.archive.RunIDs(r.Context())
	if err != nil {
		return nil, err
	}
	runs, errs := make([]results.Run, len(ids)), make([]error, len(ids))
	var readers errgroup.Group
	readers.SetLimit(runReaders)
	for i, id := range ids {
		readers.Go(func() error {
			runs[i], errs[i] = runview.Run(r.Context(), s.archive, id)
			return nil
		})
	}
	_ = readers.Wait() // Each error is in errs.
	var readable []results.Run
	unreadable := map[string]error{}
	for i, id := range ids {
		if errs[i] != nil {
			unreadable[id] = errs[i]
		} else {
			readable = append(readable, runs[i])
		}
	}
	slices.SortStableFunc(readable, func(a, b results.Run) int { return b.Updated.Compare(a.Updated) })
	return renderIndex(readable, unreadable, s.links, r.URL.Query()["run"], refusal)
}

// page serves a page or, if it cannot, the reason, above the list of runs if that can be read.
func (s *server) page(body func(*http.Request) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		data, failure := body(r)
		if failure == nil {
			respond(w, htmlType, data, nil)
			return
		}
		refusal := "This cannot be shown: " + withFix(failure)
		data, err := s.index(r, refusal)
		if err != nil {
			data, err = renderIndex(nil, nil, s.links, nil, refusal)
		}
		if err == nil {
			w.Header().Set("Content-Type", htmlType)
			w.WriteHeader(statusOf(failure))
		}
		respond(w, htmlType, data, err)
	}
}

func withFix(err error) string {
	text := strings.TrimSuffix(err.Error(), ".") + "."
	fix := fault.FixOf(err)
	if fix != "" {
		text += " To do: " + strings.TrimSuffix(fix, ".") + "."
	}
	return text
}

var errNoPage = errors.New("there is no page at this address")

func (s *server) run(r *http.Request) ([]byte, error) {
	id, ledger := r.PathValue("id"), spend.Ledger{}
	s.mu.Lock()
	maps.Copy(ledger, s.ledgers[id])
	s.mu.Unlock()
	p, err := present.RunPage(r.Context(), s.archive, id, ledger)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.ledgers[id] = ledger
	s.mu.Unlock()
	p.Served, p.TemporalUI = true, s.links.temporalUI(id)
	return renderReport(p, detailURL)
}

func (s *server) comparison(r *http.Request) ([]byte, error) {
	p, err := present.ComparisonPage(r.Context(), s.archive, r.URL.Query()["run"])
	if err != nil {
		return nil, err
	}
	p.Served = true
	return renderReport(p, detailURL)
}

func detailURL(row metrics.Row) string {
	return "/trial?" + url.Values{"record": {row.Record}, "verdict": {row.Verdict}}.Encode()
}

func (s *server) trial(w http.ResponseWriter, r *http.Request) {
	record, verdict := r.URL.Query().Get("record"), r.URL.Query().Get("verdict")
	var script []byte
	err := cmp.Or(
		results.CheckName("key of a record", record),
		results.CheckName("key of a verdict", cmp.Or(verdict, record)))
	if err == nil {
		script, err = detailScript(r.Context(), s.archive, record, verdict)
	}
	respond(w, scriptType, script, err)
}

func respond(w http.ResponseWriter, contentType string, data []byte, err error) {
	if err != nil {
		http.Error(w, escape.Terminal(strings.TrimSpace(err.Error()+"\n"+fault.FixOf(err))), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(data) // The reader has left.
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, errNoPage):
		return http.StatusNotFound
	case fault.ClassOf(err) == fault.Input:
		return http.StatusBadRequest
	default:
		return http.StatusInternalServerError
	}
}

// loopbackOnly keeps other sites from reading results through the user's browser,
// whether by pointing a name of their own at loopback or by embedding a response.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback(r.Host) {
			http.Error(w, "Guardsmith answers only at localhost. From another machine, use an SSH tunnel.",
				http.StatusForbidden)
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy()+"; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func isLoopback(host string) bool {
	name, _, err := net.SplitHostPort(host)
	if err == nil {
		host = name
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
