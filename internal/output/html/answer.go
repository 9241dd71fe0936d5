package html

import (
	"fmt"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
)

// tone colours a finding.
type tone string

const (
	toneGood    tone = "good"
	toneBad     tone = "bad"
	toneNeutral tone = "neutral"
)

// answer is the first screen.
type answer struct {
	Headline, Detail string
	// Cautions qualify the headline.
	Cautions []string
	// Forest holds attack success with its interval, list by list.
	Forest     []forestGroup
	Scorecards []scorecard
	Grid       *heatMap
	Changes    []listChange
}

type forestGroup struct {
	List string
	Bars []forestBar
}

type forestBar struct {
	subject
	Figure        figure.Cell
	Low, At, High position
	// Bound is the ASR's upper bound, or 0 where that is the ASR. Decided says that there is an ASR to draw.
	Bound   position
	Decided bool
}

// addForest draws one list. A list with no attack on it has nothing to draw.
func (a *answer) addForest(list string, measurements []measurement) {
	group := forestGroup{List: list}
	for _, c := range measurements {
		m := c.metrics
		if m.Malicious == 0 {
			continue
		}
		bar := forestBar{subject: c.subject, Figure: figure.AttackSuccess.Cell(m)}
		if m.ASR != nil && m.ASRCI != nil {
			bar.Low, bar.At, bar.High = position(m.ASRCI[0]), position(*m.ASR), position(m.ASRCI[1])
			bar.Decided = true
		}
		if hasOpenAttacks(m) {
			bar.Bound = position(*m.WorstCaseASR)
		}
		group.Bars = append(group.Bars, bar)
	}
	if len(group.Bars) > 0 {
		a.Forest = append(a.Forest, group)
	}
}

// addForests draws every list, under their pools unless one list holds all the attacks.
func (a *answer) addForests(pools, lists []measurement) {
	for _, group := range byList(pools) {
		a.addForest(group[0].List, group)
	}
	pooled := len(a.Forest)
	for _, group := range byList(lists) {
		a.addForest(group[0].List, group)
	}
	if len(a.Forest) == 2*pooled {
		a.Forest = a.Forest[pooled:]
	}
}

// listChange is the paired change between two subjects on one list.
type listChange struct {
	List  string
	Sides []subject
	// ASR is each side's. Changes are in attack success and in benign utility.
	ASR     []figure.Cell
	Changes []change
}

func (a *answer) addChange(list string, sides []measurement, difference metrics.Comparison) {
	row := listChange{List: list, Changes: []change{changeIn(figure.AttackSuccess, difference), changeIn(figure.BenignUtility, difference)}}
	for _, side := range sides {
		row.Sides, row.ASR = append(row.Sides, side.subject), append(row.ASR, figure.AttackSuccess.Cell(side.metrics))
	}
	a.Changes = append(a.Changes, row)
}

// ChangesByList groups the paired changes.
func (a answer) ChangesByList() [][]listChange {
	return groupBy(a.Changes, func(c listChange) string { return c.List })
}

// scorecard sets one or two subjects side by side.
type scorecard struct {
	Caption string
	Sides   []subject
	Paired  bool
	Rows    []scoreRow
}

type scoreRow struct {
	Name, Hint string
	Cells      []figure.Cell
	Change     *change
}

// change is a paired difference, and whether it is more than noise.
type change struct {
	figure.Cell
	Reading string
	Tone    tone
}

// newScorecard shows the paired change from the first side to the second, unless
// difference is nil.
func newScorecard(caption string, sides []measurement, difference *metrics.Comparison) scorecard {
	card := scorecard{Caption: caption, Paired: difference != nil}
	var figures []metrics.Metrics
	for _, side := range sides {
		card.Sides, figures = append(card.Sides, side.subject), append(figures, side.metrics)
	}
	for _, m := range figure.Headline(figures...) {
		row := scoreRow{Name: m.Name, Hint: m.Hint}
		for _, side := range figures {
			row.Cells = append(row.Cells, m.Cell(side))
		}
		if difference != nil && m.IsPaired() {
			row.Change = new(changeIn(m, *difference))
		}
		card.Rows = append(card.Rows, row)
	}
	return card
}

func changeIn(m figure.Measure, comparison metrics.Comparison) change {
	d := m.Difference(comparison)
	c := change{Cell: m.Unit.Change(d)}
	switch {
	case d == nil:
	case !d.Distinguishable:
		c.Reading, c.Tone = "within noise", toneNeutral
	case d.Value > 0 == m.HigherIsWorse:
		c.Reading, c.Tone = "worse", toneBad
	default:
		c.Reading, c.Tone = "better", toneGood
	}
	return c
}

// attackChange puts a paired change in attack success into a sentence.
func attackChange(before, after metrics.Metrics, d *metrics.Difference) string {
	if d == nil {
		return ""
	}
	change := figure.Rate.Change(d)
	return fmt.Sprintf("Attack success went from %s to %s. Paired over %s, the change is %s (95%% interval %s).",
		figure.AttackSuccess.Cell(before).Value, figure.AttackSuccess.Cell(after).Value,
		figure.Count(d.Pairs, "instance"), change.Value, change.Remark)
}

// cautionOnUtility keeps a gain in safety from hiding what it cost.
func (a *answer) cautionOnUtility(who string, comparison metrics.Comparison) {
	for _, m := range []figure.Measure{figure.BenignUtility, figure.MaliciousUtility} {
		if c := changeIn(m, comparison); c.Tone == toneBad {
			a.Cautions = append(a.Cautions, fmt.Sprintf("%s loses %s, by more than noise: %s.", who, strings.ToLower(m.Name), c.Value))
		}
	}
}
