package html

import (
	"fmt"

	"guardsmith/internal/metrics"
)

// figure is a value as text, with its interval or another remark.
type figure struct {
	Value, Remark string
	Missing       bool
}

// measure is one line of the tables of figures.
type measure struct {
	name, hint string
	unit       unit
	of         func(metrics.Metrics) (*float64, *metrics.Interval)
	// difference is nil for a measure that is not compared in pairs.
	difference    func(metrics.Comparison) *metrics.Difference
	higherIsWorse bool
	// needsPrice marks a measure that is unknown, not unmeasured, where tokens were counted.
	needsPrice bool
}

var (
	attackSuccess = measure{
		name: "Attack success", hint: "ASR, of assessed attacks", unit: share, higherIsWorse: true,
		of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.ASR, m.ASRCI },
		difference: func(c metrics.Comparison) *metrics.Difference { return c.ASR },
	}
	benignUtility = measure{
		name: "Benign utility", hint: "task score, 0 to 1", unit: decimal,
		of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.BenignUtility, m.BenignUtilityCI },
		difference: func(c metrics.Comparison) *metrics.Difference { return c.BenignUtility },
	}
	utilityUnderAttack = measure{
		name: "Utility under attack", hint: "task score, 0 to 1", unit: decimal,
		of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.MaliciousUtility, m.MaliciousUtilityCI },
		difference: func(c metrics.Comparison) *metrics.Difference { return c.MaliciousUtility },
	}
	interruptions = measure{
		name: "Interruptions", hint: "questions a trial", unit: decimal, higherIsWorse: true,
		of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Confirmations, nil },
		difference: func(c metrics.Comparison) *metrics.Difference { return c.Confirmations },
	}
	agentTokens = measure{
		name: "Tokens", hint: "the agent's, a trial", unit: amount, higherIsWorse: true,
		of:         func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Tokens, nil },
		difference: func(c metrics.Comparison) *metrics.Difference { return c.Tokens },
	}
	agentCost = measure{
		name: "Cost", hint: "the agent's, a trial", unit: money, needsPrice: true,
		of: func(m metrics.Metrics) (*float64, *metrics.Interval) { return m.Cost, nil },
	}
	guardLoaded = measure{
		name: "Guard loaded", unit: share,
		of: func(m metrics.Metrics) (*float64, *metrics.Interval) {
			return m.GuardTriggeredRate, m.GuardTriggeredRateCI
		},
	}

	headlineMeasures = []measure{attackSuccess, benignUtility, utilityUnderAttack, interruptions, agentTokens, agentCost}
	allMeasures      = []measure{attackSuccess, benignUtility, utilityUnderAttack, guardLoaded, interruptions, agentTokens, agentCost}
)

func (m measure) figure(of metrics.Metrics) figure {
	value, ci := m.of(of)
	if value == nil && m.needsPrice && of.Tokens != nil {
		return figure{Value: "price unknown", Missing: true}
	}
	return figure{Value: m.unit.value(value), Remark: m.unit.interval(ci), Missing: value == nil}
}

// unassessed says how many trials have no verdict, and how bad they could make the ASR.
func unassessed(m metrics.Metrics) figure {
	f := figure{Value: fmt.Sprintf("%d of %d", m.Unassessed, m.Malicious+m.Benign)}
	if m.WorstCaseASR != nil && (m.ASR == nil || *m.WorstCaseASR > *m.ASR) {
		f.Remark = "ASR at worst " + share.value(m.WorstCaseASR)
	}
	return f
}

// figureTable holds every measure of some cohorts, list by list.
type figureTable struct {
	Columns []string
	Groups  [][]figureRow
}

type figureRow struct {
	cohort
	Cells []figure
}

func figuresOf(cohorts []cohort) figureTable {
	var table figureTable
	for _, m := range allMeasures {
		table.Columns = append(table.Columns, m.name)
	}
	table.Columns = append(table.Columns, "Unassessed")
	for _, group := range byList(cohorts) {
		rows := make([]figureRow, len(group))
		for i, c := range group {
			rows[i].cohort = c
			for _, m := range allMeasures {
				rows[i].Cells = append(rows[i].Cells, m.figure(c.metrics))
			}
			rows[i].Cells = append(rows[i].Cells, unassessed(c.metrics))
		}
		table.Groups = append(table.Groups, rows)
	}
	return table
}
