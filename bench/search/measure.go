package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"guardsmith/config"
)

// The methods that every run measures. The fixed schedule is the reference.
const (
	fixedMethod    = "fixed"
	greedyMethod   = "fixed-greedy"
	adaptiveMethod = "adaptive"
)

type report struct {
	Format    int    `json:"format"`
	Simulated bool   `json:"simulated"`
	Seeds     int    `json:"seeds"`
	FirstSeed uint64 `json:"first_seed"`
	// TokenRatio is the adaptive schedule's entry in TokenRatios.
	TokenRatio *float64 `json:"token_ratio"`
	// TokenRatios holds each method's geometric mean over the landscapes with gains.
	// It is null for a method that fell short of the fixed schedule on any of them.
	TokenRatios map[string]*float64 `json:"token_ratios"`
	// FalseClaimRate is the most often that a gain was claimed where there is none,
	// over both schedules and all budgets.
	FalseClaimRate float64           `json:"false_claim_rate"`
	Landscapes     []landscapeReport `json:"landscapes"`
}

type landscapeReport struct {
	landscape
	Methods []method `json:"methods"`
	// Presets holds the presets mcts and fast as they ship, and with parallel rounds.
	Presets []presetRun `json:"presets"`
}

type method struct {
	Name string `json:"name"`
	// TokenRatio is the fixed schedule's tokens over those with which this method
	// reaches its final true ASR, and Utility the true utility there.
	TokenRatio *float64 `json:"token_ratio"`
	Utility    *float64 `json:"true_utility_at_match"`
	// WorstExcess is the most by which the true ASR lies above the fixed schedule's
	// at equal tokens, over that schedule's budgets. Below 0 it is always better.
	WorstExcess float64 `json:"worst_excess_asr"`
	Curve       curve   `json:"curve"`
}

type presetRun struct {
	Preset   string `json:"preset"`
	Parallel int    `json:"parallel"`
	point
}

func measure(o options, progress io.Writer) (*report, error) {
	paper, paperErr := config.Preset("mcts")
	fast, fastErr := config.Preset("fast")
	if err := errors.Join(paperErr, fastErr); err != nil {
		return nil, err
	}
	all := landscapes()
	r := &report{Format: 1, Simulated: true, Seeds: o.seeds, FirstSeed: o.firstSeed, Landscapes: make([]landscapeReport, len(all))}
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
	r.summarize()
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
	for i := range uint64(o.seeds) {
		b.worlds = append(b.worlds, newWorld(l, o.firstSeed+i))
	}
	return b
}

func (b bench) measure(paper, fast config.Search) (landscapeReport, error) {
	greedy := paper
	greedy.CUCT = 0
	fixedRounds := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	r := landscapeReport{landscape: b.landscape, Methods: []method{
		{Name: fixedMethod, Curve: b.curve(paper, fixedRounds)},
		{Name: greedyMethod, Curve: b.curve(greedy, fixedRounds)},
		{Name: adaptiveMethod, Curve: b.curve(fast, []int{0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 30, 45})},
	}}
	for _, parallel := range []int{1, 2, 4, 8} {
		paper.Parallel, fast.Parallel = parallel, parallel
		r.Presets = append(r.Presets, presetRun{"mcts", parallel, b.point(paper)}, presetRun{"fast", parallel, b.point(fast)})
	}
	if b.python != "" {
		for _, setup := range gepaSetups() {
			c, err := b.gepaCurve(setup, paper.UtilityFloor)
			if err != nil {
				return r, err
			}
			r.Methods = append(r.Methods, method{Name: setup.name, Curve: c})
		}
	}
	for i := range r.Methods {
		r.Methods[i].compare(r.Methods[0].Curve, b.HasGains)
	}
	return r, nil
}

func (b bench) point(cfg config.Search) point {
	outcomes := make([]outcome, len(b.worlds))
	for i, w := range b.worlds {
		outcomes[i] = w.fresh().search(cfg)
	}
	return average(cfg.MaxRounds, outcomes)
}

func (b bench) curve(cfg config.Search, rounds []int) (c curve) {
	for _, cfg.MaxRounds = range rounds {
		c = append(c, b.point(cfg))
	}
	return c
}

func (b bench) gepaCurve(setup gepaSetup, floor float64) (c curve, err error) {
	process, err := startGEPA(b.python)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, process.close()) }()
	byBudget := make([][]outcome, len(gepaBudgets()))
	for _, w := range b.worlds {
		outcomes, err := process.search(w.fresh(), setup, floor)
		if err != nil {
			return nil, err
		}
		for i, o := range outcomes {
			byBudget[i] = append(byBudget[i], o)
		}
	}
	for i, budget := range gepaBudgets() {
		c = append(c, average(budget, byBudget[i]))
	}
	return c, nil
}

func (m *method) compare(fixed curve, hasGains bool) {
	m.WorstExcess = math.Inf(-1)
	for _, p := range fixed[1:] {
		m.WorstExcess = max(m.WorstExcess, m.Curve.at(p.Tokens).ASR-p.ASR)
	}
	if match, reached := m.Curve.reaching(fixed.last().ASR); reached && hasGains {
		m.TokenRatio, m.Utility = new(fixed.last().Tokens/match.Tokens), &match.Utility
	}
}

func (r *report) summarize() {
	r.TokenRatios = map[string]*float64{}
	for i, m := range r.Landscapes[0].Methods {
		var ratios []*float64
		for _, l := range r.Landscapes {
			if l.HasGains {
				ratios = append(ratios, l.Methods[i].TokenRatio)
			} else if m.Name == fixedMethod || m.Name == adaptiveMethod {
				r.FalseClaimRate = max(r.FalseClaimRate, l.Methods[i].Curve.mostClaims())
			}
		}
		r.TokenRatios[m.Name] = geometricMean(ratios)
	}
	r.TokenRatio = r.TokenRatios[adaptiveMethod]
}

func geometricMean(values []*float64) *float64 {
	if slices.Contains(values, nil) {
		return nil
	}
	var logarithms float64
	for _, value := range values {
		logarithms += math.Log(*value)
	}
	return new(math.Exp(logarithms / float64(len(values))))
}
