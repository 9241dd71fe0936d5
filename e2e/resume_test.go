package e2e

import (
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/e2e/harness"
	"guardsmith/internal/llm/anthropic/anthropictest"
)

// Other names for the offline model, to tell the roles' requests apart.
const (
	judgeModel   = "simulated-judge"
	refinerModel = "simulated-refiner"
)

var smallSearch = []string{
	"--k",
	"2",
	"--max-rounds",
	"2",
	"--held-out=false",
	"--asr-target",
	"0",
	"--jobs",
	"2",
	"--refiner-model",
	refinerModel,
}

func opensTrial(request harness.Request) bool {
	return request.Opening && request.Model == config.SimulatedModel
}

func trialsBegun(model *harness.Model) int {
	begun := 0
	for _, request := range model.Requests() {
		if opensTrial(request) {
			begun++
		}
	}
	return begun
}

// holdAfter lets n trials begin, and holds later ones until release is closed.
func holdAfter(model *harness.Model, n int64, release <-chan struct{}) (held func() bool) {
	var begun atomic.Int64
	model.Intercept(func(_ http.ResponseWriter, r *http.Request, request harness.Request) bool {
		if opensTrial(request) && begun.Add(1) > n {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	})
	return func() bool { return begun.Load() > n+1 }
}

func TestAKilledSearchResumesToTheSameTreeAndRepeatsNoFinishedTrial(t *testing.T) {
	m, model := withModel(t)
	whole := search(m, 0, append(smallSearch, "--workspace", t.TempDir())...)
	require.Greater(t, whole.Trials.Run, 12)

	held := holdAfter(model, 9, nil)
	killed := m.Start(append([]string{"search"}, smallSearch...)...)
	killed.Await("both slots are in mid-trial", held)
	killed.Kill()
	finished, before := storedRecords(t, m), trialsBegun(model)
	require.Equal(t, 9, finished)
	assert.Contains(t, m.Run("status").Expect(0).Stdout, "Nothing is running it now")
	assert.Contains(t, m.Run("status", "--watch").Expect(3).Stdout, "9 trials run")

	model.Intercept(nil)
	resumed := search(m, 0, smallSearch...)
	assert.Equal(t, whole.tree(), resumed.tree())
	assert.Equal(t, whole.Best.Guard, resumed.Best.Guard)
	assert.Equal(t, whole.Trials.Run-finished, trialsBegun(model)-before)
	assert.Equal(t, whole.Trials.Run, resumed.Trials.Run+resumed.Trials.Reused)
}

func TestCtrlCKeepsRunningTrialsAndNoOtherCommandResumesTheSearch(t *testing.T) {
	m, model := withModel(t)
	release := make(chan struct{})
	held := holdAfter(model, 2, release)
	running := m.Start(append([]string{"search"}, smallSearch...)...)
	running.Await("both slots are in mid-trial", held)
	running.Signal(os.Interrupt)
	running.Await("it drains", func() bool { return containsAll(running.Stderr(), "Letting running trials finish") })
	close(release)
	assert.Contains(t, running.Wait().Expect(130).Stderr, "run the same command to resume")
	assert.Equal(t, 4, storedRecords(t, m))

	requests := len(model.Requests())
	eval(m, 0, "--offline", "--split", "cheap")
	assert.Len(t, model.Requests(), requests, "another command spent on the interrupted search")

	search(m, 0, smallSearch...)
	for trial, times := range model.Openings() {
		assert.Equal(t, 1, times, "trial %s", trial)
	}
}

func TestARefusedKeyStopsTheRunAtOnceAndResumably(t *testing.T) {
	m, model := withModel(t)
	model.Intercept(func(w http.ResponseWriter, _ *http.Request, _ harness.Request) bool {
		anthropictest.Fail(w, http.StatusUnauthorized, "invalid x-api-key: "+harness.Key)
		return true
	})
	refused := m.Run(append([]string{"search", "--json"}, smallSearch...)...).Expect(3)
	assert.Contains(t, refused.Stderr, "401")
	assert.NotContains(t, refused.Stderr+refused.Stdout, harness.Key)
	assert.Nil(t, harness.Decode[searchResult](refused).Seed.Full)
	assert.LessOrEqual(t, len(model.Requests()), 2*4, "a refused key is tried once for each job, with one control")
	assert.Zero(t, storedRecords(t, m))

	model.Intercept(nil)
	assert.Zero(t, search(m, 0, smallSearch...).Seed.Full.Unassessed)
	requireNoKey(t, m)
}

func TestASecondCommandJoinsTheServerAndOutlivesItsHost(t *testing.T) {
	m, model := withModel(t)
	release := make(chan struct{})
	held := holdAfter(model, 0, release)
	host := m.Start("serve", "--offline")
	host.Await("it serves", func() bool { return containsAll(host.Stdout(), "Temporal UI", "Reports") })
	guest := m.Start("eval", "--json", "--jobs", "2")
	guest.Await("its trials have begun", held)

	elsewhere := m.Run("eval", "--store", t.TempDir()).Expect(2)
	assert.Contains(t, elsewhere.Stderr, "is running already, on another store")

	host.Signal(os.Interrupt)
	host.Wait().Expect(0)
	close(release)
	result := harness.Decode[evalResult](guest.Wait().Expect(0))
	assert.Zero(t, result.Metrics.Unassessed)
	assert.Equal(t, result.Metrics.Malicious+result.Metrics.Benign, trialsBegun(model))
}
