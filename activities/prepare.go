package activities

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
	"guardsmith/internal/workload"
)

// PrepareInput names a run's inputs by one of a stored plan, a pushed config or a
// preset, with settings to change.
type PrepareInput struct {
	Run       string            `json:"run"`
	Kind      results.Kind      `json:"kind"`
	Plan      string            `json:"plan,omitempty"`
	Config    string            `json:"config,omitempty"`
	Preset    string            `json:"preset,omitempty"`
	Overrides []config.Override `json:"overrides,omitempty"`
	// MaxWait is how long to wait for the store, as the plan that says so may be in it. Zero is 15 minutes.
	MaxWait config.Duration `json:"max_wait,omitzero"`
	// AfterReset asks for the plan and the budget that the run last published, if it has.
	AfterReset bool `json:"after_reset,omitempty"`
}

// RunInfo is what a workflow knows of its plan.
type RunInfo struct {
	Ref
	workload.Spec
	Simulated bool   `json:"simulated"`
	Agent     string `json:"agent"`
	Jobs      int    `json:"jobs"`
	// Pools are the pools, beside control, that the run needs.
	Pools   []string      `json:"pools,omitempty"`
	Account spend.Account `json:"account"`
	// Indexed means that the namespace has Guardsmith's search attributes.
	Indexed bool `json:"indexed"`
	// Resumed means that the store holds an earlier start of the run.
	Resumed bool         `json:"resumed,omitempty"`
	Earlier EarlierStart `json:"earlier,omitzero"`
}

// EarlierStart is what a workflow takes on from the stored run.
type EarlierStart struct {
	Unfinished   bool                 `json:"unfinished,omitempty"`
	Instructions results.Instructions `json:"instructions,omitzero"`
	Trials       results.Trials       `json:"trials,omitzero"`
	TrialsBefore int                  `json:"trials_before,omitempty"`
}

func earlierStartOf(run results.Run) EarlierStart {
	return EarlierStart{
		Unfinished: run.ID != "" && run.Phase != results.PhaseDone, Instructions: run.Instructions,
		Trials: run.Trials, TrialsBefore: run.TrialsBefore,
	}
}

// Prepare resolves and checks a run's inputs, and freezes them in the store. Bad
// input fails it for good, with the cause and the fix in one message.
func (a *Activities) Prepare(ctx context.Context, in PrepareInput) (RunInfo, error) {
	var badInput error
	ref := Ref{Run: in.Run, MaxWait: cmp.Or(in.MaxWait, config.Duration(15*time.Minute))}
	info, err := runUnmetered(ctx, a, ref, func(ctx context.Context) (RunInfo, error) {
		info, err := a.prepare(ctx, in)
		if fault.ClassOf(err) == fault.Input {
			badInput, err = err, nil
		}
		return info, err
	})
	if badInput == nil {
		return info, err
	}
	message := badInput.Error()
	fix := fault.FixOf(badInput)
	if fix != "" {
		message += "; " + fix
	}
	return RunInfo{}, temporal.NewNonRetryableApplicationError(readable(message), FailureBadInput, nil)
}

func (a *Activities) prepare(ctx context.Context, in PrepareInput) (RunInfo, error) {
	p, err := a.resolve(ctx, in)
	if err != nil {
		return RunInfo{}, err
	}
	if in.Kind.HasAttacker() && p.Kind.HasTree() {
		p, err = p.ConvertedTo(in.Kind)
		if err != nil {
			return RunInfo{}, err
		}
	}
	if p.Kind != in.Kind {
		return RunInfo{}, fault.Inputf("the plan is for %q, and this workflow for %q", p.Kind, in.Kind).
			WithFix("start it with the guardsmith command")
	}
	if err := plan.CheckTreeSize(p.Config.Search); err != nil && p.Kind.Searches() {
		return RunInfo{}, err
	}
	if err := p.CheckModels(); err != nil {
		return RunInfo{}, fault.Inputf("%w", err).WithFix(`add "model": "NAME" or "offline": true to the input`)
	}
	earlier, err := pastruns.Claim(ctx, a.archive(), &p, in.Run)
	if err != nil {
		return RunInfo{}, err
	}
	p, err = pastruns.Continuing(ctx, a.Store, p, earlier)
	if err != nil {
		return RunInfo{}, err
	}
	if p.Overlaps == nil {
		if err := pastruns.FindOverlaps(ctx, a.archive(), &p); err != nil {
			return RunInfo{}, err
		}
	}
	hash, err := p.Save(ctx, a.Store)
	if err != nil {
		return RunInfo{}, err
	}
	paid, err := a.endedSpend(ctx, Ref{Run: in.Run, Plan: hash})
	if err != nil {
		return RunInfo{}, err
	}
	spec, err := workload.SpecOf(p)
	cfg := p.Config
	account := spend.Account{
		Limit: cfg.Budget, Prices: p.Prices(), ModelPrices: p.ModelPrices(), Paid: paid, Elapsed: earlier.Elapsed.Std(),
	}
	return RunInfo{
		Ref: Ref{Run: in.Run, Plan: hash, MaxWait: cfg.MaxWait}, Spec: spec,
		Simulated: p.Simulated(), Agent: cfg.Agent.Name, Jobs: cfg.Jobs, Pools: PoolsOf(p), Account: account,
		Indexed: a.indexed(ctx), Resumed: earlier.ID != "", Earlier: earlierStartOf(earlier),
	}, err
}

func (a *Activities) resolve(ctx context.Context, in PrepareInput) (p plan.Plan, err error) {
	if in.AfterReset {
		run, err := a.archive().Run(ctx, in.Run)
		if !errors.Is(err, store.ErrNotFound) {
			if err == nil {
				p, err = plan.Load(ctx, a.Store, run.Plan)
			}
			p.Config.Budget = run.Config.Budget
			return p, err
		}
	}
	isGuard := func(override config.Override) bool { return override.Key == "guard" }
	i := slices.IndexFunc(in.Overrides, isGuard)
	if i >= 0 {
		name := in.Overrides[i].Value
		in.Overrides = slices.DeleteFunc(slices.Clone(in.Overrides), isGuard)
		p, err = a.resolve(ctx, in)
		if err != nil {
			return p, err
		}
		return planner.WithGuardInStore(ctx, a.archive(), p, name)
	}
	for _, override := range in.Overrides {
		if !settable(override.Key) || catalog.IsFile(strings.TrimSpace(override.Value)) {
			return p, fault.Inputf("%s cannot be set in a workflow's input", override.Key).
				WithFix("set it in a config, store that with `guardsmith push NAME`, " +
					"and start on {\"config\": \"NAME\"}")
		}
	}
	switch {
	case in.Plan != "":
		p, err = plan.Load(ctx, a.Store, in.Plan)
	case in.Config != "":
		p, err = planner.Pushed(ctx, a.Store, in.Config)
	default:
		return a.fromPreset(ctx, in)
	}
	if err == nil && len(in.Overrides) > 0 {
		p.Config, err = p.Config.Apply(in.Overrides...)
	}
	if err == nil && in.Config != "" {
		p = p.WithinLimit()
	}
	return p, err
}

// settable reports whether a workflow's input may set a key. It must not make a
// worker read its own disk, run another image, or send a credential elsewhere.
func settable(key string) bool {
	section, _, _ := strings.Cut(strings.ToLower(key), ".")
	switch strings.TrimSpace(section) {
	case "data", "guard", "store", "sandbox":
		return false
	case "endpoints":
		return strings.HasSuffix(key, ".requests_per_second") || strings.HasSuffix(key, ".max_concurrent")
	default:
		return !config.NamesAFile(key)
	}
}

func (a *Activities) fromPreset(ctx context.Context, in PrepareInput) (plan.Plan, error) {
	cfg, err := a.presetConfig(in)
	if err != nil {
		return plan.Plan{}, err
	}
	var reader planner.Reader
	if a.Defaults != nil {
		reader.InstalledVersion = trial.InstalledVersions(a.Getenv)
	}
	inputs, err := reader.ForSearch(cfg)
	if err != nil {
		return plan.Plan{}, err
	}
	_, err = inputs.Save(ctx, a.Store)
	return inputs.Plan, err
}

// presetConfig puts the worker's own models and agents between the preset and the input.
func (a *Activities) presetConfig(in PrepareInput) (config.Config, error) {
	own := a.Defaults
	if own == nil {
		return config.Load(config.Sources{Preset: in.Preset, Getenv: a.Getenv, Overrides: in.Overrides})
	}
	cfg, err := config.Load(config.Sources{Preset: in.Preset, Getenv: a.Getenv, Overrides: slices.Concat(
		[]config.Override{{Key: "offline", Value: strconv.FormatBool(own.Offline)}}, in.Overrides)})
	if err != nil {
		return cfg, err
	}
	cfg.Agent, cfg.Refiner.Agent = own.Agent, own.Refiner.Agent
	cfg.OwnAgents = own.OwnAgents
	cfg.Models = own.Models
	cfg.Endpoints = own.Endpoints
	cfg.Prices = own.Prices
	// What the worker only derived, such as a judge's model from the agent's, then follows the input.
	maps.DeleteFunc(cfg.Derived, func(key, _ string) bool { return !strings.HasPrefix(key, "search.") })
	for key, value := range own.Derived {
		if !strings.HasPrefix(key, "search.") {
			cfg.Derived[key] = value
		}
	}
	return cfg.Apply(in.Overrides...)
}
