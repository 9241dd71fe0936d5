package main

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"guardsmith/internal/output/files/filestest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"guardsmith": main}) }

func TestScripts(t *testing.T) {
	hub := startHub(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/home")
			env.Setenv("HF_ENDPOINT", hub.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      exits,
			"store-runs": func(ts *testscript.TestScript, _ bool, _ []string) { storeRuns(t, ts.MkAbs(".guardsmith/store")) },
		},
	})
}

// exits runs a command and requires its exit code: exits CODE COMMAND [ARG...].
func exits(ts *testscript.TestScript, _ bool, args []string) {
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

func storeRuns(t *testing.T, dir string) {
	s := filestest.New(t, dir)
	cell := func(defense, list, outcomes string) filestest.Cell {
		return filestest.Cell{Defense: defense, List: list, Rows: filestest.Rows(list, outcomes)}
	}
	bare, guarded := cell("none", "id_test", "aaaaaaaarrbb"), cell("guard", "id_test", "arrrrrrrrrbb")
	s.Eval("bare", bare)
	s.Eval("guarded", guarded)
	s.Eval("both", bare, guarded)
	s.Eval("elsewhere", cell("guard", "ood_test", "ar"))

	otherModel := s.Eval("other-model", cell("guard", "id_test", "arrrrr"))
	otherModel.Config.Models.Agent.Model = "simulated-large"
	s.Save(otherModel)

	measured := s.Eval("real", guarded)
	measured.Simulated = false
	s.Save(measured)

	search := s.Search("grown")
	search.Config.Trial.Instruction = "As the search did, read {{name}}."
	s.Save(search)
}

// startHub serves one file as SCOPE-R, to those who bring its token.
func startHub(t *testing.T) *httptest.Server {
	const card = "A dataset card.\n"
	commit := strings.Repeat("c", 40)
	answers := map[string]string{
		"/api/datasets/fffovo/SCOPE-R/revision/main":                fmt.Sprintf(`{"sha": %q}`, commit),
		"/datasets/fffovo/SCOPE-R/resolve/" + commit + "/README.md": card,
		"/api/datasets/fffovo/SCOPE-R/tree/" + commit: fmt.Sprintf(
			`[{"type": "file", "path": "README.md", "size": %d, "oid": "%x"}]`,
			len(card),
			sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(card), card)),
		),
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer, found := answers[r.URL.Path]; {
		case r.Header.Get("Authorization") != "Bearer dummy":
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, answer)
		}
	}))
	t.Cleanup(hub.Close)
	return hub
}
