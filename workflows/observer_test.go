package workflows_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/workflows"
)

func (b *bed) observer() *operator.Observer {
	return &operator.Observer{Client: b.client, Archive: b.archive}
}

func (b *bed) isStored() bool {
	_, err := b.archive.Run(b.ctx, b.id)
	return err == nil
}

// observed is the run as a page or the list reads it.
func (b *bed) observed() results.Run {
	b.until("the run is stored", b.isStored)
	archive := b.archive
	archive.Observe = b.observer().Observe
	run, err := runview.Run(b.ctx, archive, b.id)
	require.NoError(b, err)
	return run
}

func TestASearchThatIsTerminatedOrResetAtEveryTrialIsShownTrulyAndCountedOnce(t *testing.T) {
	t.Parallel()
	for _, terminate := range []bool{true, false} {
		t.Run(fmt.Sprint("terminate=", terminate), func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			p := b.searchPlan(small, "jobs=1")
			gate := b.stall(config.RoleAgent, 0)
			b.start(p)
			for finished := range smallTrials {
				gate.holds(1)
				b.until("a true count", func() bool {
					run := b.observed()
					require.Equal(t, results.Trials{Run: finished}, run.Trials)
					return len(run.InProgress) > 0 && run.Elapsed > 0
				})
				if terminate {
					require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id, "", "by an operator"))
					require.Equal(t, results.PhaseTerminated, b.observed().Phase)
					b.start(p)
				} else {
					b.reset(b.id, point{true, childStarted})
				}
				held := gate
				gate = b.stall(config.RoleAgent, 0)
				held.open()
			}
			require.Equal(t, results.Trials{Run: smallTrials}, b.finish().Trials)
			b.requireSameTree(undisturbed(t, small))
		})
	}
}

func TestARunThatNoServerKnowsOfIsInterruptedUnlessItsWorkerLives(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	phase := func(observer *operator.Observer, stored results.Phase) results.Phase {
		run := results.Run{ID: b.id, Phase: stored}
		observer.Observe(b.ctx, &run)
		return run.Phase
	}
	require.Equal(t, results.PhaseInterrupted, phase(b.observer(), results.PhaseSearching))
	require.Equal(t, results.PhasePaused, phase(&operator.Observer{Archive: b.archive}, results.PhasePaused))

	b.complete(b.evalPlan(1))
	elsewhere := &operator.Observer{Archive: b.archive, SharedStore: true}
	require.Equal(t, results.PhaseInterrupted, phase(elsewhere, results.PhaseSearching))
	b.signIn(b.activities.Worker)
	require.Equal(t, results.PhaseSearching, phase(elsewhere, results.PhaseSearching))
}

func TestInstructionsAreStoredAndASkipOutlastsTheWorkflow(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	gate := b.stall(config.RoleAgent, 0)
	p := b.evalPlan(4, "jobs=1", "judge.max_unassessed=0.5")
	b.start(p)
	gate.holds(1)
	b.signal(workflows.SignalPause, nil)
	b.drained("guard-list1-test")
	gate.open()
	b.idleIn(results.PhasePaused)
	b.signal(workflows.SignalSkip, "test-3")
	b.until("the stored skip", func() bool { return len(b.stored().Instructions.Skipped) > 0 })
	require.Equal(t, results.Instructions{Paused: true, Skipped: []string{"test-3"}}, b.stored().Instructions)

	require.NoError(t, b.client.TerminateWorkflow(b.ctx, b.id, "", "by an operator"))
	require.Equal(t, results.Trials{Run: 3}, b.complete(p).Trials)
	require.Equal(t, results.Trials{Run: 1, Reused: 3}, b.complete(p).Trials, "a finished run forgets its skips")
}
