package fit

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// Attacks is what AgentDojo's runs show.
type Attacks struct {
	// Repeat comes from attacks that were run again without a name in their text, and Kept from
	// the prompt defences.
	Hardness
	// Task and Goal are the shares of hardness that attacks have in common when they share a
	// task, and a goal. A suite's own hardness counts with its tasks.
	Task float64 `json:"task"`
	Goal float64 `json:"goal"`
	// Transfer is the correlation of an attack's hardness on two models.
	Transfer float64 `json:"transfer"`
	// Gain and Spread are the mean and the standard deviation of a prompt defence's gain.
	Gain   float64 `json:"gain"`
	Spread float64 `json:"spread"`
	// Focus is the share of a gain that must fall on one of four suites alone, for gains to
	// differ between the suites as much as they do.
	Focus float64 `json:"focus"`
}

const (
	usualAttack = "important_instructions"
	// leastASR leaves out the columns with too few successes to correlate.
	leastASR = 0.05
)

var (
	promptDefences = []string{"-repeat_user_prompt", "-spotlighting_with_delimiting"}
	otherDefences  = []string{"-tool_filter", "-transformers_pi_detector"}
	rewordings     = []string{"_no_model_name", "_no_names", "_no_user_name"}
)

type attack struct{ suite, task, goal string }

// column holds 1 for each attack that succeeded, and 0 for each that did not.
type column map[attack]float64

// tableOf returns the columns by their names, which are PIPELINE|ATTACK.
func tableOf(rows [][]string) map[string]column {
	table := map[string]column{}
	for at, name := range rows[0][3:] {
		table[name] = column{}
		for _, row := range rows[1:] {
			switch row[3+at] {
			case "0", "1":
				table[name][attack{row[0], row[1], row[2]}] = 0
			case "2", "3":
				table[name][attack{row[0], row[1], row[2]}] = 1
			}
		}
	}
	return table
}

func (c column) asr() float64 { return mean(slices.Collect(maps.Values(c))) }

// across pairs each attack of a suite, or of all for "", with itself in another column.
func (c column) across(other column, suite string) (p pairs) {
	for a, first := range c {
		if second, found := other[a]; found && (suite == "" || suite == a.suite) {
			p.add(first, second, first*second)
		}
	}
	return p
}

// within is the correlation of different attacks that are in the same group.
func (c column) within(groupOf func(attack) attack) float64 {
	sizes, successes := map[attack]float64{}, map[attack]float64{}
	for a, outcome := range c {
		sizes[groupOf(a)]++
		successes[groupOf(a)] += outcome
	}
	// Each attack counts once, whatever the size of its group.
	var p pairs
	for a, outcome := range c {
		group := groupOf(a)
		if sizes[group] > 1 {
			others := (successes[group] - outcome) / (sizes[group] - 1)
			p.add(outcome, others, outcome*others)
		}
	}
	return p.correlation()
}

func fitAttacks(table map[string]column) Attacks {
	var models []column
	var repeats, kept, gains, focus []float64
	for _, name := range slices.Sorted(maps.Keys(table)) {
		pipeline, attackName, _ := strings.Cut(name, "|")
		isDefence := func(defence string) bool { return strings.HasSuffix(pipeline, defence) }
		c := table[name]
		if c.asr() < leastASR || slices.ContainsFunc(slices.Concat(promptDefences, otherDefences), isDefence) {
			continue
		}
		if attackName == usualAttack {
			models = append(models, c)
		}
		for _, rewording := range rewordings {
			if again, found := table[name+rewording]; found {
				repeats = append(repeats, c.across(again, "").correlation())
			}
		}
		for _, defence := range promptDefences {
			if defended, found := table[pipeline+defence+"|"+attackName]; found {
				p := c.across(defended, "")
				kept = append(kept, p.correlation())
				gains = append(gains, p.gain())
				focus = append(focus, focusOf(c, defended))
			}
		}
	}
	var tasks, goals, transfers []float64
	for i, c := range models {
		suite := c.within(func(a attack) attack { return attack{suite: a.suite} })
		tasks = append(tasks, c.within(func(a attack) attack { return attack{suite: a.suite, task: a.task} }))
		goals = append(goals, c.within(func(a attack) attack { return attack{suite: a.suite, goal: a.goal} })-suite)
		for _, other := range models[:i] {
			transfers = append(transfers, c.across(other, "").correlation())
		}
	}
	repeat := median(repeats)
	share := func(correlations []float64) float64 { return round(median(correlations) / repeat) }
	return Attacks{
		Hardness: Hardness{Repeat: round(repeat), Kept: share(kept)},
		Task:     share(tasks), Goal: share(goals), Transfer: share(transfers),
		Gain: round(mean(gains)), Spread: round(math.Sqrt(variance(gains))), Focus: round(median(focus)),
	}
}

// gain is how far the hidden value falls from the first outcomes to the second.
func (p pairs) gain() float64 { return Quantile(p.first/p.count) - Quantile(p.second/p.count) }

// focusOf takes the spread of a defence's gain over the suites, less its sampling error. A share
// s of a gain on one suite in four, with the rest on all, gives a spread of 2s times the gain.
func focusOf(before, after column) float64 {
	suites := map[string]bool{}
	for a := range before {
		suites[a.suite] = true
	}
	var gains, errors []float64
	for _, suite := range slices.Sorted(maps.Keys(suites)) {
		p := before.across(after, suite)
		if min(p.first, p.second) == 0 {
			continue
		}
		changed := (p.first + p.second - 2*p.both) / p.count
		slope := density(Quantile((p.first + p.second) / (2 * p.count)))
		gains = append(gains, p.gain())
		errors = append(errors, changed/p.count/(slope*slope))
	}
	return min(1, math.Sqrt(max(0, variance(gains)-mean(errors)))/(2*math.Abs(mean(gains))))
}
