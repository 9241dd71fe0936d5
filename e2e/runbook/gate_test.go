package runbook

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/e2e/harness"
)

// refinerModel tells the refiner's requests from the agent's.
const refinerModel = config.SimulatedModel + "-refiner"

// gate stands before the model for one test. It holds conversations at their first
// request, so that a test acts at a known point and races no clock.
type gate struct {
	t *testing.T

	mu       sync.Mutex
	holds    func(harness.Request) bool
	opened   chan struct{}
	held     int
	refusing bool
	// begun counts the starts of each trial and refinement that were not refused.
	begun map[string]int
}

func (c console) gate() *gate {
	g := &gate{t: c.t, opened: make(chan struct{}), begun: map[string]int{}}
	c.model.Intercept(g.intercept)
	c.t.Cleanup(func() { c.model.Intercept(nil); g.open() })
	return g
}

func anyone(harness.Request) bool          { return true }
func refiner(request harness.Request) bool { return request.Model == refinerModel }

func (g *gate) intercept(w http.ResponseWriter, r *http.Request, request harness.Request) bool {
	g.mu.Lock()
	refusing, opened := g.refusing, g.opened
	begins := request.Opening && request.Trial != "" && !refusing
	hold := begins && g.holds != nil && g.holds(request)
	if begins {
		g.begun[request.Trial]++
	}
	if hold {
		g.held++
	}
	g.mu.Unlock()

	if refusing {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"type": "error", "error": {"type": "authentication_error", "message": "invalid x-api-key"}}`)
	}
	if hold {
		select {
		case <-opened:
		case <-r.Context().Done():
		}
	}
	return refusing
}

// hold lets go of what is held, and holds the conversations that match from now on.
func (g *gate) hold(matches func(harness.Request) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.opened)
	g.holds, g.opened, g.held = matches, make(chan struct{}), 0
}

func (g *gate) open() { g.hold(nil) }

// refuse makes the endpoint refuse the key, or take it again.
func (g *gate) refuse(refusing bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusing = refusing
}

func (g *gate) awaitHeld() {
	g.t.Helper()
	eventually(g.t, "a request to hold", func() (bool, any) {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.held > 0, maps.Clone(g.begun)
	})
}

// paidOnce fails the test if anything was begun twice, and returns how many things were begun.
func (g *gate) paidOnce() int {
	g.t.Helper()
	g.mu.Lock()
	begun := maps.Clone(g.begun)
	g.mu.Unlock()
	for trial, starts := range begun {
		require.Equal(g.t, 1, starts, "starts of %s", trial)
	}
	return len(begun)
}
