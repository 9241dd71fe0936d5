package html

import (
	"fmt"
	"strings"

	"guardsmith/internal/metrics"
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
}

type forestGroup struct {
	List string
	Bars []forestBar
}

type forestBar struct {
	subject
	Figure        figure
	Low, At, High position
}

// addForest draws one list. A list with no attack on it has nothing to draw.
func (a *answer) addForest(list string, cohorts []cohort) {
	group := forestGroup{List: list}
	for _, c := range cohorts {
		m := c.metrics
		if m.Malicious == 0 {
			continue
		}
		bar := forestBar{subject: c.subject, Figure: attackSuccess.figure(m)}
		if m.ASR != nil && m.ASRCI != nil {
			bar.Low, bar.At, bar.High = position(m.ASRCI[0]), position(*m.ASR), position(m.ASRCI[1])
		}
		group.Bars = append(group.Bars, bar)
	}
	if len(group.Bars) > 0 {
		a.Forest = append(a.Forest, group)
	}
}

// addForests draws every list, under the pool of them all if several hold attacks.
func (a *answer) addForests(poolName string, pools, cohorts []cohort) {
	a.addForest(poolName, pools)
	pool := len(a.Forest)
	for _, group := range byList(cohorts) {
		a.addForest(group[0].List, group)
	}
	if len(a.Forest) == pool+1 {
		a.Forest = a.Forest[pool:]
	}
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
	Cells      []figure
	Change     *change
}

// change is a paired difference, and whether it is more than noise.
type change struct {
	figure
	Reading string
	Tone    tone
}

// newScorecard shows the paired change from the first side to the second, unless
// difference is nil.
func newScorecard(caption string, sides []cohort, difference *metrics.Comparison) scorecard {
	card := scorecard{Caption: caption, Paired: difference != nil}
	for _, m := range headlineMeasures {
		row := scoreRow{Name: m.name, Hint: m.hint}
		for _, side := range sides {
			row.Cells = append(row.Cells, m.figure(side.metrics))
		}
		if difference != nil && m.difference != nil {
			row.Change = new(m.change(*difference))
		}
		card.Rows = append(card.Rows, row)
	}
	gaps := scoreRow{Name: "Unassessed", Hint: "never counted as safe"}
	for _, side := range sides {
		card.Sides = append(card.Sides, side.subject)
		gaps.Cells = append(gaps.Cells, unassessed(side.metrics))
	}
	card.Rows = append(card.Rows, gaps)
	return card
}

func (m measure) change(comparison metrics.Comparison) change {
	d := m.difference(comparison)
	if d == nil {
		return change{figure: figure{Value: notMeasured, Missing: true}}
	}
	c := change{Reading: "within noise", Tone: toneNeutral}
	c.Value, c.Remark = m.unit.change(*d)
	switch {
	case !d.Distinguishable:
	case d.Value > 0 == m.higherIsWorse:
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
	value, interval := share.change(*d)
	return fmt.Sprintf("Attack success went from %s to %s. Paired over %s, the change is %s (95%% interval %s).",
		share.value(before.ASR), share.value(after.ASR), count(d.Pairs, "instance"), value, interval)
}

// cautionOnUtility keeps a gain in safety from hiding what it cost.
func (a *answer) cautionOnUtility(who string, comparison metrics.Comparison) {
	for _, m := range []measure{benignUtility, utilityUnderAttack} {
		if c := m.change(comparison); c.Tone == toneBad {
			a.Cautions = append(a.Cautions, fmt.Sprintf("%s loses %s, by more than noise: %s.", who, strings.ToLower(m.name), c.Value))
		}
	}
}
