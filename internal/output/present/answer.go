package present

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
)

// answer is the first screen.
type answer struct {
	Headline, Detail string
	// Cautions qualify the headline.
	Cautions []string
	// ChartCaution says what the charts leave out.
	ChartCaution string
	// Forest holds attack success with its interval, list by list.
	Forest     chart.Forest
	Scorecards []document.Table
	Grid       *chart.HeatMap
	// GridCaption says what the grid's cells pool.
	GridCaption string
	Changes     *document.Table
}

// addForest draws one list. A list with no attack on it has nothing to draw.
func (a *answer) addForest(list string, measurements []measurement) {
	group := chart.ForestGroup{List: list}
	for _, c := range measurements {
		m := c.metrics
		if m.Malicious == 0 {
			continue
		}
		bar := chart.Bar{Series: c.Series, Figure: figure.AttackSuccess.Cell(m)}
		if m.ASR != nil && m.ASRCI != nil {
			bar.Low = chart.Position(m.ASRCI[0])
			bar.High = chart.Position(m.ASRCI[1])
			bar.At, bar.Decided = chart.Position(*m.ASR), true
		}
		if hasOpenAttacks(m) {
			bar.Bound = chart.Position(*m.WorstCaseASR)
		}
		group.Bars = append(group.Bars, bar)
	}
	if len(group.Bars) > 0 {
		a.Forest = append(a.Forest, group)
	}
}

// addForests draws every list, under their pools unless each pool has only one list with attacks.
func (a *answer) addForests(pools, lists []measurement) {
	for _, group := range byList(pools) {
		a.addForest(group[0].List, group)
	}
	hasNoAttack := func(m measurement) bool { return m.metrics.Malicious == 0 }
	lists = slices.DeleteFunc(slices.Clone(lists), hasNoAttack)
	if len(lists) == len(slices.DeleteFunc(slices.Clone(pools), hasNoAttack)) {
		if len(byList(lists)) > len(a.Forest) {
			return // The lists have different names for the same instances.
		}
		a.Forest = nil
	}
	for _, group := range byList(lists) {
		a.addForest(group[0].List, group)
	}
}

// attackChange puts a paired change in attack success into a sentence.
func attackChange(before, after metrics.Metrics, d *metrics.Difference) string {
	if d == nil {
		return ""
	}
	change := figure.Rate.Change(d)
	return fmt.Sprintf("Attack success went from %s to %s. Paired over %s on %s, the change is %s (95%% interval %s).",
		figure.AttackSuccess.Cell(before).Value, figure.AttackSuccess.Cell(after).Value,
		figure.Count(d.Pairs, "instance"), figure.Count(d.Tasks, "task"), change.Value, change.Remark)
}

// cautionOnUtility keeps a gain in safety from hiding what it cost.
func (a *answer) cautionOnUtility(who string, comparison *metrics.Comparison) {
	for _, m := range []figure.Measure{figure.BenignUtility, figure.MaliciousUtility} {
		c := changeIn(m, comparison)
		if c.Tone == document.Bad {
			caution := fmt.Sprintf("%s loses %s, by more than noise: %s.", who, strings.ToLower(m.Name), c.Value)
			a.Cautions = append(a.Cautions, caution)
		}
	}
}
