package html

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

// get calls the handler in this process: host is only the request's Host header.
func get(handler http.Handler, host, target string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	request.Host = host
	handler.ServeHTTP(response, request)
	return response
}

func TestServedPagesAreLive(t *testing.T) {
	l := newFixture(t)
	handler := Handler(l.Archive, Links{TemporalUI: func(id string) string { return "http://temporal.invalid/" + id }})
	body := func(target string) string {
		response := get(handler, "localhost:8080", target)
		require.Equal(t, http.StatusOK, response.Code, response.Body.String())
		require.Contains(t, response.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
		return response.Body.String()
	}
	require.Contains(t, body("/"), "There is no run yet")

	run := l.Search()
	l.Evaluation("e1", "test", "AR")
	l.Evaluation("e2", "test", "RR")
	for _, want := range []string{
		`href="/runs/s1"`, "85.7% → 15.4%, up to 21.4% (held-out, 1 unassessed), gain",
		"50.0% (test)", `href="http://temporal.invalid/e1"`, `action="/compare"`,
	} {
		require.Contains(t, body("/"), want)
	}
	require.Contains(t, body("/compare?run=e1&run=e2"), "between “guard (e2)” and “guard (e1)”")
	require.Contains(t, body("/runs/s1"), `href="http://temporal.invalid/s1"`)
	require.NotContains(t, body("/runs/s1"), `id="refresh"`)

	run.Phase, run.HeldOut = results.PhaseWaiting, nil
	run.Waits = []string{"the endpoint is <down>; run `retry`"}
	l.SaveRun(run)
	require.Contains(t, body("/"), "20.0% (training)")
	for _, target := range []string{"/", "/runs/s1"} {
		want := `(?s)Waiting for an operator<.*"caution">the endpoint is &lt;down&gt;; run <code>retry</code>`
		require.Regexp(t, want, body(target))
	}
	require.Contains(t, body("/runs/s1"), `id="refresh"`)
}

func TestPagesShowWhatTheWorkflowIsDoingNow(t *testing.T) {
	l := newFixture(t)
	run := l.Search()
	run.Phase, run.Round, run.MaxRounds = results.PhaseSearching, 2, 9
	l.SaveRun(run)
	archive, phase := l.Archive, results.PhaseSearching
	archive.Observe = func(_ context.Context, run *results.Run) {
		run.Phase, run.InProgress = phase, []results.JobProgress{{Job: "n4-cheap", Done: 3, Total: 12}}
	}
	handler := Handler(archive, Links{})
	require.Regexp(t, `(?s)Round 2 of 9.*n4-cheap.*3 of 12`, get(handler, "localhost", "/runs/s1").Body.String())
	phase = results.PhaseTerminated
	for _, target := range []string{"/", "/runs/s1"} {
		body := get(handler, "localhost", target).Body.String()
		require.Regexp(t, `(?s)Unfinished: terminated.*<code>guardsmith resume s1</code>`, body)
	}
}

func TestEveryAddressAndADamagedRunGetAPage(t *testing.T) {
	l := newFixture(t)
	l.Evaluation("sound", "test", "AR")
	require.NoError(t, l.Archive.Store.Put(t.Context(), "runs/damaged", []byte(`{"format`)))
	handler := Handler(l.Archive, Links{})
	require.Equal(t, "/", get(handler, "localhost", "/runs/").Header().Get("Location"))
	for _, target := range []string{"/", "/runs/damaged", "/audit/damaged", "/audit/", "/no/such/page"} {
		response := get(handler, "localhost", target)
		require.Equal(t, target == "/", response.Code == http.StatusOK, target)
		require.Contains(t, response.Header().Get("Content-Type"), "text/html", target)
		require.Regexp(t, `(?s)/runs/sound.*Cannot be read.*store check`, response.Body.String(), target)
	}
}

func TestOnlyLoopbackNamesAreAnswered(t *testing.T) {
	handler := Handler(newFixture(t).Archive, Links{})
	for _, host := range []string{"localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:8080", "[::1]"} {
		require.Equal(t, http.StatusOK, get(handler, host, "/").Code, host)
	}
	for _, host := range []string{
		"", "site.invalid", "localhost.site.invalid:8080", "127.0.0.1.site.invalid", "192.0.2.1:8080",
	} {
		require.Equal(t, http.StatusForbidden, get(handler, host, "/").Code, host)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	handler := Handler(newFixture(t).Archive, Links{})
	for target, status := range map[string]int{
		"/runs/nothing":                   http.StatusNotFound,
		"/runs/%3Cscript%3E":              http.StatusBadRequest,
		"/compare?run=one":                http.StatusBadRequest,
		"/trial?record=nothing":           http.StatusNotFound,
		"/trial?record=../runs/x":         http.StatusBadRequest,
		"/trial?record=a&verdict=../runs": http.StatusBadRequest,
	} {
		response := get(handler, "localhost", target)
		require.Equal(t, status, response.Code, target)
		require.NotContains(t, response.Body.String(), `"<script>"`, target)
	}
}

func TestARefusedComparisonKeepsThePageAndTheForm(t *testing.T) {
	l := newFixture(t)
	l.Evaluation("e1", "one", "AR")
	l.Evaluation("e2", "two", "AR")
	response := get(Handler(l.Archive, Links{}), "localhost", "/compare?run=e2&run=e1")
	require.Equal(t, http.StatusBadRequest, response.Code)
	require.Contains(t, response.Header().Get("Content-Type"), "text/html")
	require.Regexp(t, `(?s)no instance in common.*<option selected>e2.*<option selected>e1`, response.Body.String())
}
