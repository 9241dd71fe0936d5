package workflows_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/attack"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/workflows"
)

// idleAttacker pays for some requests, and leaves each lure as it is.
type idleAttacker struct {
	*testbed.Tools
	pay func(context.Context, testbed.Call) error
}

func (a idleAttacker) RewriteLure(ctx context.Context, _ config.Config, _ attack.Request) (record.Lure, error) {
	return record.Lure{Status: record.LureUnchanged}, a.pay(ctx, testbed.Call{Role: config.RoleAttacker})
}

// newAttackBed has an attacker that sends so many requests of some size for each lure. Its
// agent resists every attack, so each try asks the attacker.
func newAttackBed(t *testing.T, requests int, tokens int64) *bed {
	b := newBed(t, activities.PoolJudge)
	b.tools.Alter = func(_ string, rec *record.Record) { rec.Confirmations = 1 }
	b.activities.Tools = idleAttacker{&b.tools, b.requests(requests, tokens)}
	b.serve(activities.PoolJudge)
	return b
}

func (b *bed) startAs(workflow string, kind results.Kind, p plan.Plan) {
	p, err := p.As(kind)
	require.NoError(b, err)
	b.launch(workflow, workflows.Input{Plan: b.save(p)})
}

func TestTheLimitStopsAnAttacker(t *testing.T) {
	t.Parallel()
	const each = 7000
	b := newAttackBed(t, 70, each)
	b.startAs("Attack", results.KindAttack, b.evalPlan(1, "attack.tries=2", "budget.tokens=100000"))
	status := b.finish()
	require.Equal(t, results.StopBudget, status.StopReason)
	require.Positive(t, status.OverBudget.Tokens)
	require.Less(t, status.OverBudget.Tokens, float64(each), "one request was in flight")
	require.Zero(t, status.Paid.CutOff, "no trial or refinement was cut off")
	require.False(t, b.stored().Attacks[0].Complete)
}

func TestAnAttackGoesOnWithoutARecordThatWasSetAside(t *testing.T) {
	t.Parallel()
	b := newAttackBed(t, 1, 10)
	b.startAs("Attack", results.KindAttack, b.evalPlan(1, "attack.tries=2", "budget.tokens=1100"))
	require.Equal(t, results.StopBudget, b.finish().StopReason)
	records, err := b.store.List(b.ctx, "records/")
	require.NoError(t, err)
	require.Len(t, records, 1)
	require.NoError(t, b.store.Delete(b.ctx, records[0]))

	b.startAs("Attack", results.KindAttack, b.evalPlan(1, "attack.tries=2"))
	b.finish()
	require.True(t, b.stored().Attacks[0].Complete)
}

func TestASkipKnowsTheInstancesThatAnAttackerMade(t *testing.T) {
	t.Parallel()
	b := newAttackBed(t, 1, 10)
	b.on(config.RoleAgent, func(context.Context, testbed.Call) error { return fault.New(fault.Blocked, "the key was refused") })
	b.startAs("Generate", results.KindGenerate, b.evalPlan(4, "attack.tries=1", "attack.effects=covert_staging"))
	made := b.trouble().Instance
	require.Contains(t, made, "test-3-")
	b.signal(workflows.SignalSkip, []string{made, "none"})
	status := b.statusWhen("the ids are checked", func(s workflows.Status) bool { return len(s.UnknownSkips) > 0 })
	require.Equal(t, []string{"none"}, status.UnknownSkips)
}

func TestAResetOfAHardeningKeepsItsResultAndPaysNothing(t *testing.T) {
	t.Parallel()
	b := newAttackBed(t, 1, 10)
	b.tools.Alter = nil
	b.startAs("Harden", results.KindHarden, b.searchPlan(small, "attack.tries=2", "attack.cycles=1", "search.k=1"))
	b.finish()
	want := b.stored()
	require.NotNil(t, want.Hardening)

	b.reset(b.id, point{true, childEnded})
	b.finish()
	got := b.stored()
	require.Equal(t, want.Paid, got.Paid)
	require.Equal(t, want.Attacks, got.Attacks)
	require.Equal(t, want.Hardening, got.Hardening)
}
