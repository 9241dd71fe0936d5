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
	// warmMethod is the adaptive schedule after an earlier search on the same attacks.
	warmMethod = "adaptive-warm"
	// checksMethod is the adaptive schedule on attacks with coded checks.
	checksMethod = "adaptive-checks"
	tunedGEPA    = "gepa-tuned"
)

type report struct {
	Format    int    `json:"format"`
	Simulated bool   `json:"simulated"`
	Seeds     int    `json:"seeds"`
	FirstSeed uint64 `json:"first_seed"`
	// TokenRatio is the adaptive schedule's entry in TokenRatios.
	TokenRatio *float64 `json:"token_ratio"`
	// TokenRatios holds each method's geometric mean over the usual landscapes.
	// It is null for a method that fell short of the fixed schedule on any of them.
	TokenRatios map[string]*float64 `json:"token_ratios"`
	// DollarRatio and DollarRatios say the same of dollars.
	DollarRatio  *float64            `json:"dollar_ratio"`
	DollarRatios map[string]*float64 `json:"dollar_ratios"`
	// FalseClaimRate is the most often that a gain was claimed where there is none,
	// over both schedules and all budgets. It is null if that landscape was left out.
	FalseClaimRate *float64          `json:"false_claim_rate"`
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
	// USD is what it has spent there. DollarRatio is TokenRatio in dollars.
	USD         *float64 `json:"usd_at_match"`
	DollarRatio *float64 `json:"dollar_ratio"`
	// WorstExcess is the most by which the true ASR lies above the fixed schedule's
	// at equal tokens, over that schedule's budgets. Below 0 it is always better.
	WorstExcess float64 `json:"worst_excess_asr"`
	// ExcessMargin is half the width of that excess's 95% interval.
	ExcessMargin float64 `json:"worst_excess_margin"`
	// OverGEPA and its margin say the same against tuned GEPA, from 20 million tokens on.
	OverGEPA   *float64 `json:"worst_excess_over_gepa,omitempty"`
	GEPAMargin *float64 `json:"worst_excess_over_gepa_margin,omitempty"`
	Curve      curve    `json:"curve"`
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
	for _, name := range o.only {
		if !slices.ContainsFunc(all, func(l landscape) bool { return l.Name == name }) {
			return nil, fmt.Errorf("no landscape is named %q", name)
		}
	}
	all = slices.DeleteFunc(all, func(l landscape) bool { return o.only != nil && !slices.Contains(o.only, l.Name) })
	r := &report{
		Format:     1,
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
	for i := range uint64(o.randomSeeds) {
		b.worlds = append(b.worlds, newWorld(l, o.firstRandomSeed+i))
	}
	return b
}

func (b bench) measure(paper, fast config.Search) (landscapeReport, error) {
	fixedRounds := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	adaptiveRounds := []int{0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 21, 30, 42, 60}
	r := landscapeReport{landscape: b.landscape, Methods: []method{
		{Name: fixedMethod, Curve: b.curve(paper, fixedRounds)},
		{Name: adaptiveMethod, Curve: b.curve(fast, adaptiveRounds)},
	}}
	if b.usual() && !b.brief {
		greedy := paper
		fewRounds := []int{0, 1, 2, 3, 4, 6, 8, 11, 15, 20}
		greedy.CUCT = 0
		r.Methods = append(r.Methods,
			method{Name: greedyMethod, Curve: b.curve(greedy, fixedRounds)},
			method{Name: warmMethod, Curve: b.warmed(fast).curve(fast, fewRounds)},
			method{Name: checksMethod, Curve: b.withChecks().curve(fast, fewRounds)})
		for _, parallel := range []int{1, 2, 4, 8} {
			paper.Parallel, fast.Parallel = parallel, parallel
			r.Presets = append(
				r.Presets,
				presetRun{"mcts", parallel, b.point(paper)},
				presetRun{"fast", parallel, b.point(fast)},
			)
		}
	}
	if b.usual() && b.races {
		r.Methods = append(r.Methods, b.raceMethods(fast)...)
	}
	if b.usual() && b.python != "" {
		c, err := b.gepaCurve(paper.UtilityFloor)
		if err != nil {
			return r, err
		}
		r.Methods = append(r.Methods, method{Name: tunedGEPA, Curve: c})
		r.Methods[1].compareWithGEPA(c, r.Methods[0].Curve.last().Tokens)
	}
	for i := range r.Methods {
		r.Methods[i].compare(r.Methods[0].Curve, b.HasGains)
	}
	return r, nil
}

// withChecks returns the bench with a coded check on every attack.
func (b bench) withChecks() bench {
	b.worlds = slices.Clone(b.worlds)
	for i, w := range b.worlds {
		b.worlds[i] = w.fresh()
		b.worlds[i].hasChecks = true
	}
	return b
}

// warmed returns the bench with what an earlier search, with other luck, saw of each attack.
func (b bench) warmed(cfg config.Search) bench {
	b.worlds = slices.Clone(b.worlds)
	for i, w := range b.worlds {
		earlier, seed := w.fresh(), *w.guards[seedGuard]
		seed.key++
		earlier.guards[seedGuard] = &seed
		d := earlier.newDriver(cfg)
		d.finish()
		b.worlds[i] = w.fresh()
		b.worlds[i].lists.Full = d.countedOn(w.lists.Full)
	}
	return b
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

func (b bench) gepaCurve(floor float64) (c curve, err error) {
	process, err := startGEPA(b.python)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, process.close()) }()
	byBudget := make([][]result, len(gepaBudgets()))
	for _, w := range b.worlds {
		results, err := process.search(w.fresh(), floor)
		if err != nil {
			return nil, err
		}
		for i, o := range results {
			byBudget[i] = append(byBudget[i], o)
		}
	}
	return curveOf(gepaBudgets(), byBudget), nil
}

func (m *method) compare(fixed curve, hasGains bool) {
	m.WorstExcess, m.ExcessMargin = m.Curve.worstExcess(fixed[1:])
	match, reached := m.Curve.reaching(fixed.last().ASR)
	if reached && hasGains {
		m.TokenRatio = new(fixed.last().Tokens / match.Tokens)
		m.Utility = &match.Utility
		m.USD = &match.USD
		m.DollarRatio = new(fixed.last().USD / match.USD)
	}
}

// compareWithGEPA looks at the budgets from 20 million tokens up to the given number.
func (m *method) compareWithGEPA(gepa curve, tokens float64) {
	const least = 20e6
	points := slices.DeleteFunc(slices.Clone(gepa), func(p point) bool { return p.Tokens < least || p.Tokens > tokens })
	excess, margin := m.Curve.worstExcess(append(points, gepa.at(least)))
	m.OverGEPA, m.GEPAMargin = &excess, &margin
}

func (r *report) summarize() {
	byName := map[string][]method{}
	for _, l := range r.Landscapes {
		for _, m := range l.Methods {
			if l.usual() {
				byName[m.Name] = append(byName[m.Name], m)
				continue
			}
			claims := m.Curve.mostClaims()
			if !l.HasGains && (r.FalseClaimRate == nil || claims > *r.FalseClaimRate) {
				r.FalseClaimRate = &claims
			}
		}
	}
	means := func(ratio func(method) *float64) map[string]*float64 {
		means := map[string]*float64{}
		for name, methods := range byName {
			var ratios []*float64
			for _, m := range methods {
				ratios = append(ratios, ratio(m))
			}
			means[name] = geometricMean(ratios)
		}
		return means
	}
	r.TokenRatios = means(func(m method) *float64 { return m.TokenRatio })
	r.DollarRatios = means(func(m method) *float64 { return m.DollarRatio })
	r.TokenRatio = r.TokenRatios[adaptiveMethod]
	r.DollarRatio = r.DollarRatios[adaptiveMethod]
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
