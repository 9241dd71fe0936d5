package dataset

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

func TestTheTokenIsFoundWhereALoginSavesIt(t *testing.T) {
	home := t.TempDir()
	for file, token := range map[string]string{
		".cache/huggingface/token": "usual", "xdg/huggingface/token": "xdg", "hf/token": "hf", "own": "own",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, file), []byte(token+"\r\n"), 0o600))
	}
	env := map[string]string{"HOME": home}
	for _, step := range [][3]string{
		{"HF_ENDPOINT", "", "usual"}, {"XDG_CACHE_HOME", home + "/xdg", "xdg"}, {"HF_HOME", "~/hf", "hf"},
		{"HF_TOKEN_PATH", home + "/own", "own"}, {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", ""}, {"HF_TOKEN", "set", "set"},
	} {
		env[step[0]] = step[1]
		require.Equal(t, step[2], HubToken(func(name string) string { return env[name] }), step[0])
	}
}

func TestAGatedRepositoryWithMaskedChecksums(t *testing.T) {
	const content = "large"
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"of-the-storage"`)
		fmt.Fprint(w, content)
	}))
	defer storage.Close()
	gated := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "/revision/"):
			fmt.Fprintf(w, `{"sha": "%040d", "gated": "manual"}`, 1)
		case strings.Contains(r.URL.Path, "/tree/"):
			fmt.Fprintf(w, `[{"type": "file", "path": "a.bin", "size": 5, "oid": "%040d", "lfs": {"oid": %q}}]`,
				2, strings.Repeat("*", 64))
		case r.Header.Get("Authorization") != "Bearer accepted":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
			http.Redirect(w, r, storage.URL, http.StatusFound)
		}
	}))
	defer gated.Close()

	options := PullOptions{Dir: filepath.Join(t.TempDir(), "data"), Endpoint: gated.URL}
	_, err := Pull(t.Context(), options)
	require.ErrorContains(t, err, "refused access")
	require.Contains(t, fault.FixOf(err), "accept its terms")
	require.NoDirExists(t, options.Dir)

	options.Token = "accepted"
	pulled, err := Pull(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, 1, pulled.Downloaded)
}
