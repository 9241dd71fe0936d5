package dataset

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

const largeFile = "dataset/assets/large #1 é.bin"

// fakeHub follows the Hub's API: a paged listing, and LFS files that redirect to
// a storage host.
type fakeHub struct {
	*httptest.Server
	mu      sync.Mutex
	commits map[string]tree
	main    string
	// served has the path, range and credential of each request for a file's bytes.
	served []string
	// intercept may answer such a request in the server's place.
	intercept func(w http.ResponseWriter, name, content string) bool
}

func newFakeHub(t *testing.T) *fakeHub {
	h := &fakeHub{commits: map[string]tree{}}
	files := tree{largeFile: strings.Repeat("0123456789", 1000), "README.md": "Card", "dataset/empty": ""}
	for name, text := range small() {
		files["dataset/"+name] = text
	}
	h.publish(files)
	serve := func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("path")
		content := h.commits[r.PathValue("commit")][name]
		h.mu.Lock()
		defer h.mu.Unlock()
		h.served = append(h.served, strings.Join([]string{name, r.Header.Get("Range"), r.Header.Get("Authorization")}, "|"))
		if h.intercept == nil || !h.intercept(w, name, content) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}
	}
	storageRoutes := http.NewServeMux()
	storageRoutes.HandleFunc("GET /datasets/fffovo/SCOPE-R/resolve/{commit}/{path...}", serve)
	storage := httptest.NewServer(storageRoutes)
	t.Cleanup(storage.Close)

	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/datasets/fffovo/SCOPE-R/revision/main", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"id": "fffovo/SCOPE-R", "sha": %q}`, h.main)
	})
	routes.HandleFunc(
		"GET /api/datasets/some/gated/",
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
	)
	routes.HandleFunc("GET /api/datasets/fffovo/SCOPE-R/tree/{commit}", h.list)
	routes.HandleFunc(
		"GET /datasets/fffovo/SCOPE-R/resolve/{commit}/{path...}",
		func(w http.ResponseWriter, r *http.Request) {
			if r.PathValue("path") == largeFile {
				http.Redirect(w, r, storage.URL+r.URL.EscapedPath(), http.StatusFound)
				return
			}
			serve(w, r)
		},
	)
	h.Server = httptest.NewServer(routes)
	t.Cleanup(h.Close)
	return h
}

func (h *fakeHub) publish(files tree) {
	h.main = fmt.Sprintf("%040d", len(h.commits)+1)
	h.commits[h.main] = files
}

func (h *fakeHub) list(w http.ResponseWriter, r *http.Request) {
	files := h.commits[r.PathValue("commit")]
	entries := []map[string]any{{"type": "directory", "path": "dataset", "oid": h.main}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := files[name]
		entry := map[string]any{
			"type": "file",
			"path": name,
			"size": len(text),
			"oid":  fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(text), text))),
		}
		if name == largeFile {
			entry["oid"], entry["lfs"] = h.main, map[string]any{
				"oid":  fmt.Sprintf("%x", sha256.Sum256([]byte(text))),
				"size": len(text),
			}
		}
		entries = append(entries, entry)
	}
	start, _ := strconv.Atoi(r.FormValue("cursor"))
	end := min(start+3, len(entries))
	if end < len(entries) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?recursive=true&cursor=%d>; rel="next"`, h.URL, r.URL.Path, end))
	}
	_ = json.NewEncoder(w).Encode(entries[start:end])
}

// pull does not sit out the pauses between retries.
func (h *fakeHub) pull(t *testing.T, options PullOptions) (Pulled, error) {
	options.Endpoint = h.URL
	return pull(t.Context(), options, func(context.Context, time.Duration) error { return nil })
}

func (h *fakeHub) requireMirroredIn(t *testing.T, dir string) {
	t.Helper()
	for name, want := range h.commits[h.main] {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func TestPullDownloadsADatasetThatOpens(t *testing.T) {
	hub, dir := newFakeHub(t), filepath.Join(t.TempDir(), "new")
	var last PullProgress
	pulled, err := Pull(
		t.Context(),
		PullOptions{Dir: dir, Endpoint: hub.URL + "/", Token: "dummy", Progress: func(p PullProgress) { last = p }},
	)
	require.NoError(t, err)
	hub.requireMirroredIn(t, dir)
	require.Equal(t, []any{hub.main, 8, 8}, []any{pulled.Revision, pulled.Files, pulled.Downloaded})
	require.Equal(
		t,
		PullProgress{Path: last.Path, Files: 8, TotalFiles: 8, Bytes: pulled.Bytes, TotalBytes: pulled.Bytes},
		last,
	)
	require.Contains(t, hub.served, "README.md||Bearer dummy")
	require.Contains(t, hub.served, largeFile+"||", "the storage host gets no token")
	report := Check(filepath.Join(dir, "dataset"), Options{})
	require.True(t, report.OK)
	require.Equal(t, hub.main, report.Revision)
}

func TestAnInterruptedPullResumesAtItsRevision(t *testing.T) {
	hub, dir := newFakeHub(t), t.TempDir()
	cut := false
	hub.intercept = func(w http.ResponseWriter, name, content string) bool {
		switch {
		case name != largeFile:
			return false
		case cut:
			w.WriteHeader(http.StatusBadGateway)
		default:
			cut = true
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			fmt.Fprint(w, content[:4000])
		}
		return true
	}
	_, err := hub.pull(t, PullOptions{Dir: dir})
	require.ErrorContains(t, err, "502")
	require.Equal(t, fault.Passing, fault.ClassOf(err))
	require.NoFileExists(t, filepath.Join(dir, largeFile))
	_, err = Open(dir, Options{})
	require.ErrorContains(t, err, "did not finish")

	first := hub.main
	hub.mu.Lock()
	hub.intercept, hub.served = nil, nil
	hub.mu.Unlock()
	hub.main = "moved on"
	pulled, err := hub.pull(t, PullOptions{Dir: dir})
	require.NoError(t, err)
	require.Equal(t, first, pulled.Revision)
	require.Contains(t, hub.served, largeFile+"|bytes=4000-|")
	hub.main = first
	hub.requireMirroredIn(t, dir)
}

func TestPullWaitsOutARateLimitAndRefusesWrongBytes(t *testing.T) {
	hub, dir := newFakeHub(t), t.TempDir()
	limited := false
	hub.intercept = func(w http.ResponseWriter, name, _ string) bool {
		if name == "README.md" && !limited {
			limited = true
			w.Header().Set("RateLimit", `"resolvers";r=0;t=55`)
			w.WriteHeader(http.StatusTooManyRequests)
		} else if name == "README.md" {
			fmt.Fprint(w, "Fake")
		}
		return name == "README.md"
	}
	var waits []time.Duration
	_, err := hub.pull(t, PullOptions{Dir: dir, Progress: func(p PullProgress) { waits = append(waits, p.Waiting) }})
	require.ErrorContains(t, err, "does not match the Hub's checksum")
	require.Contains(t, waits, 55*time.Second)
	require.NoFileExists(t, filepath.Join(dir, "README.md"))
}

func TestANewRevisionComesOnlyWhenAskedForAndKeepsEdits(t *testing.T) {
	hub, dir := newFakeHub(t), t.TempDir()
	first, err := hub.pull(t, PullOptions{Dir: dir})
	require.NoError(t, err)
	hub.publish(hub.commits[hub.main].with(tree{"README.md": "New card", largeFile: ""}))
	again, err := hub.pull(t, PullOptions{Dir: dir})
	require.NoError(t, err)
	require.Equal(t, []any{first.Revision, 0}, []any{again.Revision, again.Downloaded})

	require.NoError(t, os.WriteFile(filepath.Join(dir, "dataset", smallTask), []byte("My edit"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mine.txt"), nil, 0o644))
	upgraded, err := hub.pull(t, PullOptions{Dir: dir, Revision: "main"})
	require.NoError(t, err)
	hub.requireMirroredIn(t, dir)
	require.NoFileExists(t, filepath.Join(dir, largeFile))
	require.FileExists(t, filepath.Join(dir, "mine.txt"))
	require.Len(t, upgraded.BackedUp, 1)
	kept, err := os.ReadFile(upgraded.BackedUp[0])
	require.NoError(t, err)
	require.Equal(t, "My edit", string(kept))
}

func TestPullRefusesHostileListingsBeforeWriting(t *testing.T) {
	for _, name := range []string{"../escaped", "/escaped", `..\escaped`, "a/../../escaped", ".git/hooks/post-merge", pullRecordFile, "readme.MD", "README.md/x", "a\nb"} {
		hub, dir := newFakeHub(t), filepath.Join(t.TempDir(), "new")
		hub.publish(tree{"README.md": "Card", name: "x"})
		_, err := hub.pull(t, PullOptions{Dir: dir})
		require.ErrorContains(t, err, "the repository lists", name)
		require.NoDirExists(t, dir)
	}
}

func TestPullRefusals(t *testing.T) {
	hub, outside, linked := newFakeHub(t), t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(linked, "dataset")))
	for want, options := range map[string]PullOptions{
		"refused access":          {Dir: t.TempDir(), Repo: "some/gated"},
		"404":                     {Dir: t.TempDir(), Revision: "typo"},
		"not a repository's name": {Dir: t.TempDir(), Repo: "../x"},
		"cannot write":            {Dir: linked},
	} {
		_, err := hub.pull(t, options)
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
		require.NotEmpty(t, fault.FixOf(err))
	}
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, entries)
}
