package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"guardsmith/config"
)

// The methods that are measured. The fixed schedule is the reference.
const (
	fixedMethod    = "fixed"
	adaptiveMethod = "adaptive"
	oracleMethod   = "oracle"
	tunedGEPA      = "gepa-tuned"
)

// adaptiveRounds are the budgets at which the adaptive schedule's curve has points.
var adaptiveRounds = []int{0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 21, 30}

// stopLimits are the limits on rounds under which its own stop is measured.
var stopLimits = []int{10, 30}

type report struct {
	Format    int    `json:"format"`
	Simulated bool   `json:"simulated"`
	Seeds     int    `json:"seeds"`
	FirstSeed uint64 `json:"first_seed"`
	// ratios is the adaptive schedule's entry in Ratios, which holds each method's geometric means
	// over the fitted landscapes.
	ratios
	Ratios map[string]ratios `json:"ratios"`
	// BillCeiling is the whole-bill ratio of a search that costs nothing.
	BillCeiling *float64 `json:"whole_bill_ceiling"`
	// OverGEPA is at least how many times the adaptive schedule's tokens tuned GEPA needs.
	OverGEPA *float64 `json:"token_ratio_over_gepa"`
	// Stopping holds the means over the fitted landscapes.
	Stopping []stopping `json:"stopping"`
	// FalseClaimRate is the most often that a gain was claimed where there is none,
	// over both schedules and all budgets. It is null if that landscape was left out.
	FalseClaimRate *float64          `json:"false_claim_rate"`
	Landscapes     []landscapeReport `json:"landscapes"`
}

type landscapeReport struct {
	landscape
	Methods  []method    `json:"methods"`
	Presets  []presetRun `json:"presets"`
	Stopping []stopping  `json:"stopping"`
}

type method struct {
	Name string `json:"name"`
	ratios
	// Match is where the method reaches the fixed schedule's final true ASR.
	Match *point `json:"match"`
	// WorstExcess is the most by which the true ASR lies above the fixed schedule's
	// at equal tokens, over that schedule's budgets. Below 0 it is always better.
	WorstExcess float64 `json:"worst_excess_asr"`
	// ExcessMargin is half the width of that excess's 95% interval.
	ExcessMargin float64 `json:"worst_excess_margin"`
	Curve        curve   `json:"curve"`
}

func measure(o options, progress io.Writer) (*report, error) {
	paper, paperErr := config.Preset("mcts")
	fast, fastErr := config.Preset("fast")
	if err := errors.Join(paperErr, fastErr); err != nil {
		return nil, err
	}
	all := landscapes()
	for _, name := range o.only {
		if !slices.ContainsFunc(all, func(l landscape) bool { return l.Name == name }) {
			return nil, fmt.Errorf("no landscape is named %q", name)
		}
	}
	all = slices.DeleteFunc(all, func(l landscape) bool {
		if o.only != nil {
			return !slices.Contains(o.only, l.Name)
		}
		return o.onlyPresets && !l.Fitted
	})
	r := &report{
		Format:     2,
		Simulated:  true,
		Seeds:      o.randomSeeds,
		FirstSeed:  o.firstRandomSeed,
		Landscapes: make([]landscapeReport, len(all)),
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, l := range all {
		group.Go(func() (err error) {
			r.Landscapes[i], err = newBench(l, o).measure(paper.Search, fast.Search)
			return err
		})
		fmt.Fprintf(progress, "measuring %s (%d of %d)\n", l.Name, i+1, len(all))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if !o.onlyPresets {
		r.summarize()
	}
	return r, nil
}

// bench runs every method on the same worlds of one landscape.
type bench struct {
	landscape
	options
	worlds []*world
}

func newBench(l landscape, o options) bench {
	b := bench{landscape: l, options: o}
	for i := range uint64(o.randomSeeds) {
		b.worlds = append(b.worlds, newWorld(l, o.firstRandomSeed+i))
	}
	return b
}

func (b bench) measure(paper, fast config.Search) (landscapeReport, error) {
	if b.onlyPresets {
		return landscapeReport{landscape: b.landscape, Presets: b.presets(paper, fast)}, nil
	}
	fixedRounds := []int{0, 1, 2, 4, 6, 9}
	r := landscapeReport{landscape: b.landscape, Methods: []method{
		{Name: fixedMethod, Curve: b.curve(paper, fixedRounds)},
		{Name: adaptiveMethod, Curve: b.curve(fast, adaptiveRounds)},
		{Name: oracleMethod, Curve: b.oracleCurve(fast, adaptiveRounds)},
	}}
	for _, limit := range stopLimits {
		r.Stopping = append(r.Stopping, b.stopping(fast, limit))
	}
	if b.Fitted && b.python != "" {
		c, err := b.gepaCurve(paper.UtilityFloor, b.setup)
		if err != nil {
			return r, err
		}
		r.Methods = append(r.Methods, method{Name: tunedGEPA, Curve: c})
	}
	for i := range r.Methods {
		r.Methods[i].compare(r.Methods[0].Curve, b.HasGains)
	}
	return r, nil
}

func (b bench) point(cfg config.Search) point {
	results := make([]result, len(b.worlds))
	for i, w := range b.worlds {
		results[i] = w.fresh().newDriver(cfg).finish()
	}
	return average(cfg.MaxRounds, results)
}

func (b bench) curve(cfg config.Search, rounds []int) curve {
	cfg.MaxRounds = rounds[len(rounds)-1]
	byBudget := make([][]result, len(rounds))
	for _, w := range b.worlds {
		for i, o := range w.fresh().newDriver(cfg).results(rounds) {
			byBudget[i] = append(byBudget[i], o)
		}
	}
	return curveOf(rounds, byBudget)
}

func curveOf(budgets []int, byBudget [][]result) (c curve) {
	for i, budget := range budgets {
		c = append(c, average(budget, byBudget[i]))
	}
	return c
}

func (b bench) gepaCurve(floor float64, setup gepaSetup) (c curve, err error) {
	process, err := startGEPA(b.python)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, process.close()) }()
	byBudget := make([][]result, len(gepaBudgets()))
	for _, w := range b.worlds {
		results, err := process.search(w.fresh(), floor, setup)
		if err != nil {
			return nil, err
		}
		for i, o := range results {
			byBudget[i] = append(byBudget[i], o)
		}
	}
	return curveOf(gepaBudgets(), byBudget), nil
}
