package workflows_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/testkit/testbed"
)

// countTrialsAtOnce makes each trial last a moment, and returns the most that were in flight together.
func (b *bed) countTrialsAtOnce() (most func() int) {
	var mu sync.Mutex
	var now, peak int
	add := func(n int) int {
		mu.Lock()
		defer mu.Unlock()
		now += n
		peak = max(peak, now)
		return peak
	}
	b.on(config.RoleAgent, func(context.Context, testbed.Call) error {
		add(1)
		time.Sleep(150 * time.Millisecond)
		add(-1)
		return nil
	})
	return func() int { return add(0) }
}

func TestJobsLimitsTheWholeRun(t *testing.T) {
	t.Parallel()
	for _, jobs := range []int{1, 3, 8} {
		t.Run(fmt.Sprint(jobs), func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			most := b.countTrialsAtOnce()
			sizes := testbed.Sizes{Cheap: 3, Full: 3, HeldOut: jobs + 1}
			b.complete(b.searchPlan(sizes, fmt.Sprint("jobs=", jobs), "search.k=3"))
			require.LessOrEqual(t, most(), jobs)
		})
	}
}

// twoLists is an evaluation of two lists of so many trials, with none in common.
func (b *bed) twoLists(size int, settings ...string) plan.Plan {
	p := b.evalPlan(2*size, settings...)
	all := p.Lists[0].Instances
	p.Lists = []plan.List{{Name: "first", Instances: all[:size]}, {Name: "second", Instances: all[size:]}}
	return p
}

func TestSlotsThatOneListCannotUseGoToTheNext(t *testing.T) {
	t.Parallel()
	b := newBedWithShortPages(t)
	gate := b.stall(config.RoleAgent, 0)
	b.start(b.twoLists(2, "jobs=3"))
	gate.holds(3)
	require.EqualValues(t, 3, gate.stalled.Load())
	gate.open()
	b.finish()
}

func TestTheTrialsOfAnEarlierStartKeepTheirSlots(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 1)
	p := b.twoLists(1, "jobs=2")
	b.start(p)
	gate.holds(1)
	b.until("the run is stored", b.isStored)
	require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id, "", "by an operator"))
	b.start(p)
	b.until("the wait", func() bool {
		view, _ := b.observer().View(b.ctx, b.id)
		require.Empty(t, view.Evaluations)
		return len(view.Waits) > 0
	})
	gate.open()
	b.finish()
}
