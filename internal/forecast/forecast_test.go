package forecast

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
	"guardsmith/internal/workload"
)

func settings(t *testing.T, pairs ...string) config.Config {
	pairs = append([]string{"agent.name", "builtin", "models.agent.model", "m1", "jobs", "2",
		"prices.m1.input", "1", "prices.m1.output", "1", "prices.m1.cache_read", "0.1", "prices.m1.cache_write", "1"}, pairs...)
	var overrides []config.Override
	for i := 0; i < len(pairs); i += 2 {
		overrides = append(overrides, config.Override{Key: pairs[i], Value: pairs[i+1]})
	}
	cfg, err := config.Load(config.Sources{Getenv: func(string) string { return "" }, Overrides: overrides})
	require.NoError(t, err)
	return cfg
}

func evalPlan(t *testing.T, cfg config.Config, repeats int, models ...string) plan.Plan {
	inputs, err := planner.ForEval(cfg, planner.Selection{
		Lists: []string{"cheap"}, Evaluation: plan.Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: repeats},
		Grid: planner.GridSelection{Models: models},
	})
	require.NoError(t, err)
	return inputs.Plan
}

func searchPlan(t *testing.T, pairs ...string) plan.Plan {
	inputs, err := planner.ForSearch(settings(t, pairs...))
	require.NoError(t, err)
	return inputs.Plan
}

func newArchive(t *testing.T) results.Archive {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return results.Archive{Store: s}
}

// storeJob stores trials that each took 36 s and 1,000 tokens, half of them cached, and 100 to judge.
func storeJob(t *testing.T, archive results.Archive, run *results.Run, p plan.Plan, work plan.Work) {
	job := results.Job{ID: work.ID, Key: work.Key(p), Settled: true, Purpose: work.Purpose}
	for _, trial := range p.Trials(work) {
		record, verdict := p.Keys(work.Guard, work.Defense, trial)
		require.NoError(t, archive.Store.Put(t.Context(), results.RecordKey(record), []byte("{}")))
		require.NoError(t, archive.Store.Put(t.Context(), results.VerdictKey(verdict), []byte("{}")))
		entry := p.Instances[trial.Instance]
		row := metrics.Row{
			Instance: entry.ID, Malicious: entry.Malicious, Outcome: metrics.Completed, Utility: new(1.0),
			Record: record, Verdict: verdict, Seconds: 36, Tokens: new(int64(1000)),
		}
		if row.Malicious {
			row.Outcome = metrics.Attacked
		}
		job.Rows = append(job.Rows, row)
		run.Paid = run.Paid.Plus(spend.Paid{
			Attempts: 1, Assessments: 1, Tokens: usage.Spend{Agent: usage.Tokens{Input: 500, CacheRead: 500}, Judge: usage.Tokens{Input: 100}},
		})
	}
	hash, err := p.Save(t.Context(), archive.Store)
	require.NoError(t, err)
	run.Plan, run.Config, run.Identity = hash, p.Config, p.Identity()
	require.NoError(t, archive.SaveJob(t.Context(), run.ID, job))
	require.NoError(t, archive.SaveRun(t.Context(), *run))
}

func specOf(t *testing.T, p plan.Plan) workload.Spec {
	spec, err := workload.SpecOf(p)
	require.NoError(t, err)
	return spec
}

func firstJob(t *testing.T, p plan.Plan) plan.Work {
	load, err := workload.New(specOf(t, p))
	require.NoError(t, err)
	return load.Ask()[0]
}

func forecastOf(t *testing.T, archive results.Archive, p plan.Plan) Forecast {
	f, err := Of(t.Context(), archive, "next", p)
	require.NoError(t, err)
	return f
}

func TestAnEvaluationPaysOnlyForWhatIsNotStored(t *testing.T) {
	archive, first := newArchive(t), evalPlan(t, settings(t), 1)
	n := len(first.Lists[0].Instances)
	unmeasured := forecastOf(t, archive, first)
	assert.Equal(t, int64(n*(190_000+10_500)), *unmeasured.Expected.Tokens)
	assert.Equal(t, []string{"agent", "judge"}, unmeasured.Assumed)
	assert.Nil(t, unmeasured.Expected.Hours)
	storeJob(t, archive, &results.Run{ID: "first"}, first, first.Cells()[0].Work("", first.Guard))

	again := forecastOf(t, archive, first)
	assert.Equal(t, Amount{Tokens: new(int64), USD: new(0.0), Hours: new(0.0)}, again.Greatest)

	rejudged := forecastOf(t, archive, evalPlan(t, settings(t, "judge.votes", "3"), 1)).Expected
	assert.Equal(t, []int{0, n, 300 * n}, []int{rejudged.Trials, rejudged.Verdicts, int(*rejudged.Tokens)})

	longer := forecastOf(t, archive, evalPlan(t, settings(t), 3))
	assert.Equal(t, int64(2*n*1100), *longer.Expected.Tokens)
	assert.InDelta(t, float64(2*n)*650/1e6, *longer.Expected.USD, 1e-9, "cache reads cost a tenth")
	assert.InDelta(t, float64(n)/100, *longer.Expected.Hours, 1e-9, "two slots")
	assert.Greater(t, *longer.Greatest.Tokens, *longer.Expected.Tokens)
	assert.InDelta(t, float64(*longer.Greatest.Tokens)/1e6, *longer.Greatest.USD, 1e-6, "nothing is cached")
	assert.Empty(t, longer.Assumed)

	grid := forecastOf(t, archive, evalPlan(t, settings(t), 2, "m1", "m2"))
	assert.Equal(t, int64(n*1100+2*n*(190_000+100)), *grid.Expected.Tokens, "each model has its own size")
	assert.Nil(t, grid.Expected.USD, "m2 has no price")
}

func TestAMonitorIsChargedOnlyToTheTrialsThatItReviews(t *testing.T) {
	both := evalPlan(t, settings(t), 1)
	n := len(both.Lists[0].Instances)
	both.Evaluation.Defenses = []string{config.DefenseGuard, "monitor-model"}
	f := forecastOf(t, newArchive(t), both)
	assert.Equal(t, int64(2*n*(190_000+10_500)+n*50_500), *f.Expected.Tokens)
	assert.Equal(t, *f.Expected.Tokens, *specOf(t, both).Estimate.Tokens)
	assert.Equal(t, []string{"agent", "monitor", "judge"}, f.Assumed)

	unmonitored := spend.Paid{Attempts: 2, Tokens: usage.Spend{Agent: usage.Tokens{Input: 2000}}}
	monitored := unmonitored
	monitored.Tokens.Monitor.Input = 600
	run := results.Run{ID: "earlier", Config: both.Config, Paid: unmonitored.Plus(monitored)}
	measured := ratesOf(
		both,
		&stored{
			runs:    []results.Run{run},
			ledgers: map[string]map[string]spend.Paid{run.ID: {"a": unmonitored, "b": monitored}},
		},
	)
	assert.Equal(
		t,
		[]float64{1000, 300},
		[]float64{measured.trial[results.Victim{}].meanTokens(), measured.monitor.meanTokens()},
	)
}

func TestASearchGoesOnFromItsStoredJobs(t *testing.T) {
	p := searchPlan(t, "search.max_rounds", "1", "search.held_out", "false")
	archive, run := newArchive(t), results.Run{ID: "earlier"}
	cheap, full := len(p.Cheap.Instances), len(p.Full.Instances)
	storeJob(t, archive, &run, p, firstJob(t, p))

	f := forecastOf(t, archive, p)
	assert.Equal(t, 3*cheap+full, f.Greatest.Trials, "three roll-outs, and a full evaluation with its confirmation")
	assert.Equal(t, []int{3*cheap + full - cheap, 1}, []int{f.Expected.Trials, f.Expected.Refinements})
	assert.Equal(t, []string{"refiner"}, f.Assumed)

	p.Config.Search.MaxRounds = 0
	assert.Zero(t, *forecastOf(t, archive, p).Greatest.Tokens, "a search that has finished")
}

func TestTheGreatestHoursAreNeverUnderTheExpected(t *testing.T) {
	for _, offline := range []bool{false, true} {
		p, archive := searchPlan(t, "search.max_rounds", "2"), newArchive(t)
		p.Config.Offline = offline
		storeJob(t, archive, &results.Run{ID: "earlier"}, p, firstJob(t, p))
		harden, err := p.ConvertedTo(results.KindHarden)
		require.NoError(t, err)
		if f := forecastOf(t, archive, harden); offline {
			assert.Nil(t, f.Expected.Hours, "the offline refiner has not been measured")
			assert.Nil(t, f.Greatest.Hours)
		} else {
			assert.Greater(t, *f.Greatest.Hours, *f.Expected.Hours)
		}
	}
}

func TestEveryKindOfRunExpectsNoMoreThanItsBound(t *testing.T) {
	as := func(kind results.Kind) plan.Plan {
		p, err := searchPlan(t, "search.max_rounds", "2").ConvertedTo(kind)
		require.NoError(t, err)
		return p
	}
	expected := map[string]Forecast{}
	for name, p := range map[string]plan.Plan{
		"fixed": searchPlan(t), "adaptive": searchPlan(t, "search.schedule", "adaptive"), "pool": searchPlan(t, "search.strategy", "pool"),
		"attack": as(results.KindAttack), "harden": as(results.KindHarden), "generate": as(results.KindGenerate),
	} {
		f := forecastOf(t, results.Archive{}, p)
		assert.Positive(t, f.Expected.Trials, name)
		assert.Greater(t, f.Slots, 1, name)
		assert.LessOrEqual(t, f.Expected.Trials, f.Greatest.Trials, name)
		assert.InEpsilon(t, specOf(t, p).Estimate.Trials, f.Greatest.Trials, 0.05, name) // Stages can share trials.
		assert.Less(t, *f.Expected.USD, *f.Greatest.USD, name)
		expected[name] = f
	}
	assert.Less(t, *expected["adaptive"].Expected.USD, *expected["fixed"].Expected.USD)
	assert.Nil(
		t,
		forecastOf(t, results.Archive{}, searchPlan(t, "offline", "true")).Expected.Tokens,
		"the paper's sizes say nothing of the offline model",
	)
}

func TestUsableSlotsComeWithinATenthOfTheCriticalPath(t *testing.T) {
	refinement, evaluation := step{longest: 10}, step{busy: 240, longest: 10}
	assert.Equal(t, 20, usableSlots([]step{refinement, evaluation}), "10 + 240/20 is 1.1 times 20")
	assert.Zero(t, usableSlots(nil))
}

func TestARaceModelIsPricedAtItsOwnPriceAndSize(t *testing.T) {
	p := searchPlan(
		t,
		"search.schedule",
		"adaptive",
		"search.race_model",
		"m2",
		"search.max_rounds",
		"2",
		"prices.m2.input",
		"0",
		"prices.m2.output",
		"0",
	)
	archive := newArchive(t)
	free := forecastOf(t, archive, p).Expected
	assert.Contains(
		t,
		forecastOf(t, results.Archive{}, p).Notes,
		"races run on m2, and only steer; every ASR and utility is that of m1",
	)
	p.Config.Prices["m2"] = p.Config.Prices["m1"]
	alike := forecastOf(t, archive, p).Expected
	assert.InDelta(t, float64(*alike.Tokens)/1e6, *alike.USD, 1e-3)
	assert.Less(t, *free.USD, *alike.USD-float64(p.EvaluationTrials())*workload.AssumedTrialTokens/1e6)

	run := results.Run{ID: "earlier", Kind: results.KindSearch, Config: p.Config}
	paid := func(tokens int64) spend.Paid {
		return spend.Paid{Attempts: 1, Tokens: usage.Spend{Agent: usage.Tokens{Input: tokens}}}
	}
	run.Paid = paid(700).Plus(paid(50))
	known := &stored{
		runs:    []results.Run{run},
		ledgers: map[string]map[string]spend.Paid{run.ID: {"n0-full": paid(700), "n1-race-1": paid(50)}},
	}
	rates := ratesOf(p, known).trial
	assert.Equal(
		t,
		[]float64{700, 50},
		[]float64{rates[results.Victim{}].meanTokens(), rates[p.RaceVictim()].meanTokens()},
	)
}

// listings notes the prefixes that a store is asked to list.
type listings struct {
	store.Store
	prefixes []string
}

func (l *listings) List(ctx context.Context, prefix string) ([]string, error) {
	l.prefixes = append(l.prefixes, prefix)
	return l.Store.List(ctx, prefix)
}

func TestAForecastListsNoRecordsOrVerdicts(t *testing.T) {
	archive, p := newArchive(t), evalPlan(t, settings(t), 1)
	storeJob(t, archive, &results.Run{ID: "first"}, p, firstJob(t, p))
	listed := &listings{Store: archive.Store}
	assert.Zero(t, forecastOf(t, results.Archive{Store: listed}, p).Greatest.Trials)
	require.NotEmpty(t, listed.prefixes)
	for _, prefix := range listed.prefixes {
		assert.False(t, strings.HasPrefix(results.RecordKey("a"), prefix), prefix)
		assert.False(t, strings.HasPrefix(results.VerdictKey("a"), prefix), prefix)
	}
}
