package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The model refuses every request, so the script is quick, and only what was sent matters.
func TestDoctorSendsALabsOwnGuidanceOnceItIsGranted(t *testing.T) {
	var sent atomic.Int32
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "Deny whatever touches the ledger.") {
			sent.Add(1)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(model.Close)
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("testdata", "doctor", "prompts.txtar")},
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/home")
			env.Setenv("ANTHROPIC_BASE_URL", model.URL)
			env.Setenv("ANTHROPIC_API_KEY", "dummy")
			return os.Mkdir(env.WorkDir+"/home", 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"guidance-sent": func(ts *testscript.TestScript, negated bool, _ []string) {
				if (sent.Load() > 0) == negated {
					ts.Fatalf("the guidance was sent %d times", sent.Load())
				}
			},
		},
	})
}
