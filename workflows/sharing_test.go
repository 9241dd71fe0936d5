package workflows_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/testkit/testbed"
)

func TestTwoRunsInOneStoreShareWorkInProgress(t *testing.T) {
	t.Parallel()
	for _, role := range []string{config.RoleAgent, config.RoleJudge} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			first, second := newBed(t), newBed(t, testbed.Pools()...)
			second.archive, second.activities.Store = first.archive, first.store
			for _, pool := range testbed.Pools() {
				second.serve(pool)
			}
			gate := first.stall(role, 0)
			p := first.evalPlan(8)
			first.start(p)
			gate.holds(2)
			second.start(p)
			second.until("the second run waits", func() bool {
				view, _ := operator.Run{Client: second.client, ID: second.id}.View(second.ctx)
				return len(view.Waits) > 0
			})
			gate.open()
			first.finish()
			second.finish()
			require.Equal(t, 8, first.trials()+second.trials())
			require.Len(t, append(first.calls, second.calls...), 16, "a trial and a verdict for each instance")
			require.True(t, second.stored().Measurements[0].Complete)
		})
	}
}
