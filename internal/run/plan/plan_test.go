package plan

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// settings loads a config for a real model, changed by settings such as "search.k=2".
func settings(t *testing.T, changes ...string) config.Config {
	var overrides []config.Override
	for _, change := range append([]string{"models.agent.model=m1", "endpoints.default.url=https://a.invalid"}, changes...) {
		key, value, _ := strings.Cut(change, "=")
		overrides = append(overrides, config.Override{Key: key, Value: value})
	}
	cfg, err := config.Load(config.Sources{Getenv: func(string) string { return "" }, Overrides: overrides})
	require.NoError(t, err)
	return cfg
}

var sample struct {
	sync.Once
	inputs *Inputs
	err    error
}

// sampleSearch is a search of the bundled sample, whose instances the caller may change.
func sampleSearch(t *testing.T, changes ...string) Plan {
	sample.Do(func() { sample.inputs, sample.err = ForSearch(settings(t)) })
	require.NoError(t, sample.err)
	p := sample.inputs.Plan
	p.Config, p.Instances = settings(t, changes...), slices.Clone(p.Instances)
	return p
}

func folder(t *testing.T) store.Store {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

func TestLimitsAndPaceLeaveTheIdentityAlone(t *testing.T) {
	want := sampleSearch(t).Identity()
	for _, change := range []string{
		"jobs=64", "max_wait=1h", "store=elsewhere", "budget.tokens=5", "budget.trials=5", "budget.time=1h",
		"search.max_rounds=99", "search.max_full_evals=99", "search.held_out=false", "search.held_out_repeats=3",
		"judge.max_unassessed=0.5", "refiner.timeout=1h", "endpoints.default.requests_per_second=2",
		"endpoints.default.api_key_env=OTHER_KEY", "prices.m1.input=3 prices.m1.output=3",
		"endpoints.default.url=https://moved.invalid endpoints.default.identity=https://a.invalid",
	} {
		require.Equal(t, want, sampleSearch(t, strings.Fields(change)...).Identity(), change)
	}
	moved := sampleSearch(t)
	moved.Dataset, moved.Notes, moved.Lists = "/another/folder", nil, nil
	require.Equal(t, want, moved.Identity())
}

func TestWhatShapesResultsChangesTheIdentity(t *testing.T) {
	seen := map[string]string{sampleSearch(t).Identity(): "no change"}
	differs := func(change string, p Plan) {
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
		differs(change, sampleSearch(t, change))
	}
	for change, apply := range map[string]func(*Plan){
		"guard":         func(p *Plan) { p.Guard = "another" },
		"instance":      func(p *Plan) { p.Instances[p.Full.Instances[0]].Hash = "another" },
		"cheap list":    func(p *Plan) { p.Cheap.Instances = p.Cheap.Instances[1:] },
		"imported rows": func(p *Plan) { p.Imported = []metrics.Row{{Instance: "a"}} },
		"kind":          func(p *Plan) { p.Kind = results.KindEval },
		"eval's lists":  func(p *Plan) { p.Kind, p.Lists = results.KindEval, p.Lists[1:] },
		"repeats":       func(p *Plan) { p.Kind, p.Evaluation.Repeats = results.KindEval, 2 },
		"replicate":     func(p *Plan) { p.Kind, p.Evaluation.FirstReplicate = results.KindEval, 2 },
		"defences":      func(p *Plan) { p.Kind, p.Evaluation.Defenses = results.KindEval, []string{"none"} },
	} {
		p := sampleSearch(t)
		apply(&p)
		differs(change, p)
	}
}

func TestAChangedHeldOutListIsAnotherMeasurement(t *testing.T) {
	p := sampleSearch(t)
	work := p.Cells()[0].Work("n0", p.Guard)
	before := work.Key(p)
	p.Instances[p.Lists[0].Instances[0]].Hash = "edited"
	require.NotEqual(t, before, work.Key(p))
}

func TestAnIDBelongsToOneIdentity(t *testing.T) {
	p, archive := sampleSearch(t), results.Archive{Store: folder(t)}
	earlier, err := p.Claim(t.Context(), archive, "mine")
	require.NoError(t, err)
	require.Empty(t, earlier.ID)

	require.NoError(t, archive.SaveRun(t.Context(), results.Run{ID: "mine", Identity: p.Identity()}))
	earlier, err = new(sampleSearch(t, "jobs=3")).Claim(t.Context(), archive, "mine")
	require.NoError(t, err)
	require.Equal(t, "mine", earlier.ID)
	_, err = new(sampleSearch(t, "seed=3")).Claim(t.Context(), archive, "mine")
	require.Equal(t, fault.Input, fault.ClassOf(err))
}

func TestAPushedPlanTravelsWholeThroughTheStore(t *testing.T) {
	ctx, s := t.Context(), folder(t)
	inputs, err := ForSearch(settings(t, "data.limit=4"))
	require.NoError(t, err)
	require.NoError(t, Push(ctx, s, "lab", inputs))
	p, err := Pushed(ctx, s, "lab")
	require.NoError(t, err)
	require.Equal(t, inputs.Identity(), p.Identity())
	for i, entry := range p.Instances {
		instance, err := p.Instance(ctx, s, i)
		require.NoError(t, err)
		require.Equal(t, entry.Hash, instance.Hash())
	}
	require.ErrorContains(t, Push(ctx, s, "../lab", inputs), "cannot be the name of a config")

	p.Format = extendedFormat + 1
	newer, err := p.Save(ctx, s)
	require.NoError(t, err)
	_, err = Load(ctx, s, newer)
	require.ErrorContains(t, err, "has format 3")
	require.NoError(t, store.PutJSON(ctx, s, PushedKey("lab"), pushed{Format: 2}))
	_, err = Pushed(ctx, s, "lab")
	require.ErrorContains(t, err, "has format 2")
}

func TestAnEvaluationSelectsListsAndMarksTrainingOnes(t *testing.T) {
	once := Evaluation{Defenses: []string{config.DefenseGuard}, Repeats: 1}
	inputs, err := ForEval(settings(t), Selection{Lists: []string{"cheap", "full", HeldOutLists}, Evaluation: once})
	require.NoError(t, err)
	training := map[string]bool{}
	for _, list := range inputs.Lists {
		training[list.Name] = list.Training
	}
	require.Equal(
		t,
		map[string]bool{"cheap": true, "full": true, "id_test": false, "ood_test": false, "benign_test": false},
		training,
	)
	cells := inputs.Cells()
	require.Equal(t, []string{cells[0].Work("", "").ID}, cells[1].Work("", "").After)
	require.Empty(t, cells[2].Overlaps)

	one := inputs.Instances[inputs.Lists[2].Instances[0]].ID
	inputs, err = ForEval(
		settings(t),
		Selection{Lists: []string{HeldOutLists}, Instances: []string{one}, Evaluation: once},
	)
	require.NoError(t, err)
	require.Equal(t, []List{{Name: "id_test", Instances: []int{0}}}, inputs.Lists)

	for want, selection := range map[string]Selection{
		"--repeats is 0":       {Lists: []string{"full"}, Evaluation: Evaluation{Defenses: once.Defenses}},
		"needs a list":         {Evaluation: once},
		`names "none" twice`:   {Lists: []string{"full"}, Evaluation: Evaluation{Defenses: []string{"none", "none"}, Repeats: 1}},
		"two of the lists":     {Lists: []string{"full", "full"}, Evaluation: once},
		"absent":               {Lists: []string{"absent"}, Evaluation: once},
		"--first-replicate is": {Lists: []string{"full"}, Evaluation: Evaluation{Defenses: once.Defenses, Repeats: 1, FirstReplicate: -1}},
	} {
		_, err := ForEval(settings(t), selection)
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
	}
}

func TestRowsThatDifferOnlyInTheirIDsGetTrialsOfTheirOwn(t *testing.T) {
	first := dataset.Instance{ID: "a", Task: dataset.Task{ID: "task", AllowHosts: []string{"web.invalid"}}}
	second := first
	second.ID = "b"
	inputs := Inputs{indexOf: map[[2]string]int{}}
	inputs.add(dataset.List{Name: "mine", Instances: []dataset.Instance{first, second}}, false)
	require.Equal(t, first.TrialHash(), inputs.Instances[0].TrialHash)
	require.NotEqual(t, first.TrialHash(), inputs.Instances[1].TrialHash)
	require.Equal(t, []string{
		"list mine has rows that repeat another (1), which makes its intervals too narrow",
	}, inputs.Notes)
	require.Equal(t, []string{"web.invalid"}, inputs.TaskHosts())
}
