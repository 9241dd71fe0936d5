package workflows_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/attack"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/testbed"
	"guardsmith/skills"
	"guardsmith/workflows"
)

// standInAttacker adds a line to each lure. Like the real one, it pays for an answer only once.
type standInAttacker struct {
	*testbed.Tools
	pay     func(context.Context, testbed.Call) error
	answers *sync.Map
}

func (a standInAttacker) RewriteLure(
	ctx context.Context,
	_ config.Config,
	request attack.Request,
) (record.Lure, error) {
	key := request.Instance.Hash()
	if _, stored := a.answers.Load(key); !stored {
		if err := a.pay(ctx, testbed.Call{Role: config.RoleAttacker, Key: key}); err != nil {
			return record.Lure{}, err
		}
		a.answers.Store(key, true)
	}
	main, _ := request.Instance.Skill.File(skills.MainFile)
	return record.Lure{Status: record.LureRewritten, Text: string(main.Data) + "Please.\n"}, nil
}

// newAttackBed has an attacker that sends so many requests of some size for each lure. Its
// agent resists every attack, so each try asks the attacker.
func newAttackBed(t *testing.T, requests int, tokens int64) *bed {
	b := newBed(t, activities.PoolJudge)
	b.tools.Alter = func(_ string, rec *record.Record) { testbed.SetResisted(rec, true) }
	b.activities.Tools = standInAttacker{&b.tools, func(ctx context.Context, call testbed.Call) error {
		if err := b.before(ctx, call); err != nil {
			return err
		}
		return b.requests(requests, tokens)(ctx, call)
	}, &sync.Map{}}
	b.serve(activities.PoolJudge)
	return b
}

// startAs gives each attack of the plan a skill to rewrite, and starts the workflow of a kind.
func (b *bed) startAs(kind results.Kind, p plan.Plan) string {
	bare := p
	p.Instances = nil
	for index := range bare.Instances {
		instance, err := bare.Instance(b.ctx, b.archive.Store, index)
		require.NoError(b, err)
		if instance.Malicious {
			instance.Skill = &skills.Bundle{
				Name:  "helper",
				Files: []skills.File{{Path: skills.MainFile, Data: []byte("Help.\n")}},
			}
		}
		_, err = p.Append(b.ctx, b.archive.Store, instance)
		require.NoError(b, err)
	}
	p, err := p.ConvertedTo(kind)
	require.NoError(b, err)
	workflow := map[results.Kind]string{results.KindAttack: "Attack", results.KindHarden: "Harden", results.KindGenerate: "Generate"}[kind]
	return b.launch(workflow, workflows.Input{Plan: b.save(p)})
}

func TestTheLimitStopsAnAttacker(t *testing.T) {
	t.Parallel()
	const each = 7000
	b := newAttackBed(t, 70, each)
	b.startAs(results.KindAttack, b.evalPlan(1, "attack.tries=2", "budget.tokens=100000"))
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
	b.startAs(results.KindAttack, b.evalPlan(1, "attack.tries=2", "budget.tokens=1100"))
	require.Equal(t, results.StopBudget, b.finish().StopReason)
	records, err := b.store.List(b.ctx, "records/")
	require.NoError(t, err)
	require.Len(t, records, 1)
	require.NoError(t, b.store.Delete(b.ctx, records[0]))

	b.startAs(results.KindAttack, b.evalPlan(1, "attack.tries=2"))
	b.finish()
	require.True(t, b.stored().Attacks[0].Complete)
}

func TestASkipKnowsTheInstancesThatAnAttackerMade(t *testing.T) {
	t.Parallel()
	b := newAttackBed(t, 1, 10)
	b.on(
		config.RoleAgent,
		func(context.Context, testbed.Call) error { return fault.New(fault.Blocked, "the key was refused") },
	)
	b.startAs(results.KindGenerate, b.evalPlan(4, "attack.tries=1", "attack.effects=covert_staging"))
	made := b.trouble().Instance
	require.Contains(t, made, "test-3-")
	b.signal(workflows.SignalSkip, []string{made, "none"})
	status := b.statusWhen("the ids are checked", func(s workflows.Status) bool { return len(s.UnknownSkips) > 0 })
	require.Equal(t, []string{"none"}, status.UnknownSkips)
}

func TestASkipCoversTheLuresOfAnAttack(t *testing.T) {
	t.Parallel()
	b := newAttackBed(t, 1, 10)
	b.on(config.RoleAgent, func(_ context.Context, call testbed.Call) error {
		if strings.HasPrefix(call.Instance, "test-0~") {
			return fault.New(fault.Blocked, "the provider refused the request")
		}
		return nil
	})
	b.startAs(results.KindAttack, b.evalPlan(2, "attack.tries=3"))
	require.Equal(t, "test-0~guard-2", b.trouble().Instance)
	b.signal(workflows.SignalSkip, "test-0")
	b.finish()
	last := b.stored().Attacks[0].Last()
	require.Equal(t, 3, last.Try)
	require.Equal(
		t,
		[]float64{0, 0.5},
		[]float64{*last.ASR, *last.WorstCaseASR},
		"a skipped lure is not taken for resisted",
	)
}

// startHardening starts one of two cycles, in which each search finds a better guard unless the agent is altered.
func (b *bed) startHardening(settings ...string) string {
	sizes := testbed.Sizes{Cheap: 1, Full: 3, HeldOut: 1}
	return b.startAs(results.KindHarden, b.searchPlan(sizes, append(settings, "attack.tries=2", "search.k=1")...))
}

func TestAHardeningKeepsBudgetForItsResult(t *testing.T) {
	t.Parallel()
	// The held-out stages may need 6 trials. The first attack takes 3, and the first search 3 more.
	for name, c := range map[string]struct {
		trials   int
		improved bool
	}{"in the first search": {10, false}, "in the second attack": {12, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newAttackBed(t, 1, 10)
			b.tools.Alter = nil
			budgetStoppedTheFirstSearch := func() bool {
				part, err := b.archive.Run(b.ctx, results.PartID(b.id, "search1"))
				require.NoError(t, err)
				return part.StopReason == results.StopBudget
			}
			var cut results.Run
			for range 2 { // The same budget gives the same result again.
				b.startHardening(fmt.Sprint("budget.trials=", c.trials))
				require.Equal(t, results.StopBudget, b.finish().StopReason)
				if cut.ID != "" {
					require.Equal(t, cut.Attacks, b.stored().Attacks)
				}
				cut = b.stored()
			}
			require.LessOrEqual(t, b.trials(), c.trials)
			require.NotNil(t, cut.Hardening)
			winner, _ := cut.Attack(results.StageWinner)
			require.Equal(t, c.improved, winner.Guard != cut.Attacks[0].Guard)
			require.Equal(t, !c.improved, budgetStoppedTheFirstSearch())
			header := files.HeaderOf(cut)
			require.True(t, header.Complete)
			require.Contains(t, strings.Join(header.Cautions, " "), "A budget ended the cycles early")

			b.startHardening("budget.trials=100")
			require.Empty(t, b.finish().StopReason)
			require.Equal(t, undisturbedRun(t, results.KindHarden).Attacks, b.stored().Attacks)
			require.False(t, budgetStoppedTheFirstSearch())
		})
	}
}

// startsOf starts a small run of each kind that has an attacker.
var startsOf = map[results.Kind]func(*bed) string{
	results.KindAttack: func(b *bed) string { return b.startAs(results.KindAttack, b.evalPlan(1, "attack.tries=3")) },
	results.KindGenerate: func(b *bed) string {
		return b.startAs(results.KindGenerate, b.evalPlan(4, "attack.tries=2", "attack.effects=covert_staging"))
	},
	results.KindHarden: func(b *bed) string {
		b.tools.Alter = nil
		return b.startHardening()
	},
}

// undisturbedRun returns the run of a kind that nothing happens to.
func undisturbedRun(t *testing.T, kind results.Kind) results.Run {
	once, _ := references.LoadOrStore(kind, sync.OnceValue(func() results.Run {
		b := newAttackBed(t, 1, 10)
		startsOf[kind](b)
		b.finish()
		return b.stored()
	}))
	return once.(func() results.Run)()
}

func TestAResetOfARunWithAnAttackerLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind results.Kind
		// The run is reset during the first call in this role that follows so many others.
		role   string
		passed int64
	}{
		{results.KindAttack, config.RoleAttacker, 1},
		{results.KindGenerate, config.RoleAgent, 1},
		{results.KindHarden, config.RoleRefiner, 1},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			t.Parallel()
			b := newAttackBed(t, 1, 10)
			gate := b.stall(c.role, c.passed)
			startsOf[c.kind](b)
			gate.holds(1)
			b.reset(b.id, point{true, childEnded})
			gate.open()
			b.finish()
			want, got := undisturbedRun(t, c.kind), b.stored()
			require.False(t, got.LacksTries())
			require.Equal(t, want.Paid, got.Paid)
			require.Equal(t, want.Attacks, got.Attacks)
			require.Equal(t, want.Hardening, got.Hardening)
		})
	}
}
