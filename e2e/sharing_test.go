package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

// A hardening pays for every kind of work: trials, verdicts, lures and a refinement.
func TestTwoCommandsAtOnceInOneStorePayOnce(t *testing.T) {
	model, store := harness.NewModel(t), t.TempDir()
	// Whichever command comes second then finds the work still in progress.
	model.Intercept(func(http.ResponseWriter, *http.Request, harness.Request) bool {
		time.Sleep(50 * time.Millisecond)
		return false
	})
	var commands []*harness.Process
	for _, id := range []string{"first", "second"} {
		m := harness.NewMachine(t, binary, model.Env()...)
		m.Write("guardsmith.yaml", "data:\n  limit: 3\nsearch:\n  k: 1\n")
		commands = append(commands, m.Start("harden", "--preset", "smoke", "--tries", "2", "--store", store, "--id", id))
	}
	for _, command := range commands {
		command.Wait().Expect(0)
	}

	begun, tools := map[harness.Request]int{}, map[string]bool{}
	for _, request := range model.Requests() {
		// The checks at a command's start belong to no work, and the simulated user speaks within a trial.
		if request.Trial != "" && (request.Opening || request.Tool != "" && request.Tool != "report_turn") {
			begun[request]++
			tools[request.Tool] = true
		}
	}
	require.True(t, tools[""] && tools["report_lure"] && tools["report_review"], "%v", tools)
	for request, times := range begun {
		require.Equal(t, 1, times, "%+v", request)
	}
}
