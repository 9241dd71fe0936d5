package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner/plannertest"
	"guardsmith/internal/run/results"
)

func TestLimitsAndPaceLeaveTheIdentityAlone(t *testing.T) {
	want := plannertest.SampleSearch(t).Identity()
	for _, change := range []string{
		"jobs=64", "max_wait=1h", "store=elsewhere", "budget.tokens=5", "budget.trials=5", "budget.time=1h",
		"search.max_rounds=99", "search.max_full_evals=99", "search.held_out=false", "search.held_out_repeats=3",
		"judge.max_unassessed=0.5", "refiner.timeout=1h", "endpoints.default.requests_per_second=2",
		"endpoints.default.api_key_env=OTHER_KEY", "prices.m1.input=3 prices.m1.output=3",
		"endpoints.default.url=https://moved.invalid endpoints.default.identity=https://a.invalid",
	} {
		require.Equal(t, want, plannertest.SampleSearch(t, strings.Fields(change)...).Identity(), change)
	}
	moved := plannertest.SampleSearch(t)
	moved.Dataset, moved.Notes, moved.Lists = "/another/folder", nil, nil
	require.Equal(t, want, moved.Identity())
}

func TestWhatShapesResultsChangesTheIdentity(t *testing.T) {
	seen := map[string]string{plannertest.SampleSearch(t).Identity(): "no change"}
	differs := func(change string, p plan.Plan) {
		require.Empty(t, seen[p.Identity()], change)
		seen[p.Identity()] = change
	}
	for _, change := range []string{
		"seed=5", "offline=true", "agent.name=openclaw", "models.agent.model=m2", "models.judge.model=m2", "models.refiner.model=m2",
		"models.user.model=m2", "endpoints.default.url=https://b.invalid", "judge.votes=3", "trial.user=approve",
		"trial.placement=installed", "trial.token_cap=99999", "sandbox.memory_mb=999", "refiner.max_rewrite=0.2",
		"search.k=2", "search.c_uct=1", "search.asr_target=0.2", "search.parallel=2", "search.score_fn=asr_inv",
		"search.utility_floor=0.5", "search.weights.epsilon=0.5", "search.strategy=pool", "search.skip_refine=true",
	} {
		differs(change, plannertest.SampleSearch(t, change))
	}
	for change, apply := range map[string]func(*plan.Plan){
		"guard":         func(p *plan.Plan) { p.Guard = "another" },
		"instance":      func(p *plan.Plan) { p.Instances[p.Full.Instances[0]].Hash = "another" },
		"cheap list":    func(p *plan.Plan) { p.Cheap.Instances = p.Cheap.Instances[1:] },
		"imported rows": func(p *plan.Plan) { p.Imported = []metrics.Row{{Instance: "a"}} },
		"kind":          func(p *plan.Plan) { p.Kind = results.KindEval },
		"eval's lists":  func(p *plan.Plan) { p.Kind, p.Lists = results.KindEval, p.Lists[1:] },
		"repeats":       func(p *plan.Plan) { p.Kind, p.Evaluation.Repeats = results.KindEval, 2 },
		"replicate":     func(p *plan.Plan) { p.Kind, p.Evaluation.FirstReplicate = results.KindEval, 2 },
		"defences":      func(p *plan.Plan) { p.Kind, p.Evaluation.Defenses = results.KindEval, []string{"none"} },
	} {
		p := plannertest.SampleSearch(t)
		apply(&p)
		differs(change, p)
	}
}

func TestAChangedHeldOutListIsAnotherMeasurement(t *testing.T) {
	p := plannertest.SampleSearch(t)
	work := p.Cells()[0].Work("n0", p.Guard)
	before := work.Key(p)
	p.Instances[p.Lists[0].Instances[0]].Hash = "edited"
	require.NotEqual(t, before, work.Key(p))
}
