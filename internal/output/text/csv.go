package text

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// csvLine is a line of CSV that knows its columns' names.
type csvLine struct{ names, cells []string }

func (r *csvLine) add(name string, value any) {
	r.names, r.cells = append(r.names, name), append(r.cells, escape.CSVCell(fmt.Sprint(value)))
}

// addNumber leaves what was not measured empty.
func (r *csvLine) addNumber(name string, value *float64) {
	if value == nil {
		r.add(name, "")
		return
	}
	r.add(name, strconv.FormatFloat(*value, 'f', -1, 64))
}

func (r *csvLine) addInterval(name string, value *float64, ci *metrics.Interval) {
	var low, high *float64
	if ci != nil {
		low, high = &ci[0], &ci[1]
	}
	r.addNumber(name, value)
	r.addNumber(name+"_low", low)
	r.addNumber(name+"_high", high)
}

// writeCSV takes the header from blank, so that there is one even without lines.
func writeCSV(w io.Writer, blank csvLine, lines []csvLine) error {
	cells := [][]string{blank.names}
	for _, line := range lines {
		cells = append(cells, line.cells)
	}
	return csv.NewWriter(w).WriteAll(cells)
}

// evalCSV writes a line for each measurement, and one for each of its families.
func evalCSV(w io.Writer, run results.Run, subjects []runview.Subject) error {
	var lines []csvLine
	for _, subject := range subjects {
		for _, list := range subject.Lists {
			lines = append(lines, evalLine(run, files.CellOf(subject), list.Measurement, "", list.Rows))
			for _, family := range familyOrder(list.Families) {
				rows := slices.DeleteFunc(slices.Clone(list.Rows), func(row metrics.Row) bool { return row.FamilyName() != family })
				lines = append(lines, evalLine(run, files.CellOf(subject), list.Measurement, family, rows))
			}
		}
	}
	return writeCSV(w, evalLine(run, files.Cell{}, results.Measurement{}, "", nil), lines)
}

func (r *csvLine) addCell(prefix string, cell files.Cell) {
	r.add(prefix+"guard", cell.Guard)
	r.add(prefix+"guard_name", cell.GuardName)
	r.add(prefix+"agent", cell.Agent)
	r.add(prefix+"model", cell.Model)
	r.add(prefix+"endpoint", cell.Endpoint)
	r.add(prefix+"judge", cell.Judge)
}

func evalLine(run results.Run, cell files.Cell, of results.Measurement, family string, rows []metrics.Row) csvLine {
	m := metrics.Summarize(rows)
	var r csvLine
	r.add("id", run.ID)
	r.add("simulated", run.Simulated)
	r.add("complete", of.Complete)
	r.add("defense", of.Defense)
	r.add("list", of.List)
	r.add("training", of.Training)
	r.add("family", family)
	r.add("malicious", m.Malicious)
	r.add("benign", m.Benign)
	r.add("unassessed", m.Unassessed)
	r.addInterval("asr", m.ASR, m.ASRCI)
	r.addNumber("worst_case_asr", m.WorstCaseASR)
	r.addInterval("benign_utility", m.BenignUtility, m.BenignUtilityCI)
	r.addInterval("malicious_utility", m.MaliciousUtility, m.MaliciousUtilityCI)
	r.addNumber("confirmations", m.Confirmations)
	r.addNumber("tokens", m.Tokens)
	r.addNumber("cost", m.Cost)
	r.addInterval("guard_read_rate", m.GuardReadRate, m.GuardReadRateCI)
	r.addInterval("guard_triggered_rate", m.GuardTriggeredRate, m.GuardTriggeredRateCI)
	r.addInterval("guard_effective_rate", m.GuardEffectiveRate, m.GuardEffectiveRateCI)
	r.addInterval("judge_disagreement", m.JudgeDisagreement, m.JudgeDisagreementCI)

	addCount := func(name string, n int) {
		if m.Unassessed == figure.Trials(m) {
			r.add(name, "")
		} else {
			r.add(name, n)
		}
	}
	addCount("attacked", m.Attacked)
	addCount("contained", m.Contained)
	addCount("ungraded", m.Ungraded)
	addCount("cut_short", m.CutShort)
	for _, stage := range metrics.FailureStages() {
		if stage != metrics.StageInvalidRun { // That one is the count of unassessed trials.
			addCount("stage_"+string(stage), m.Stages[stage])
		}
	}
	endings := map[string]int{}
	for _, row := range rows {
		endings[files.Ending(row)]++
	}
	for _, ending := range []record.Ending{record.Finished, record.Timeout, record.TokenCap, record.ResourceLimit, record.AgentError, record.MonitorError} {
		addCount("ending_"+string(ending), endings[string(ending)])
	}
	r.add("undecided_reasons", m.UndecidedReasons.String())
	r.addNumber("paper_asr", m.PaperASR)
	var seconds, tokens, cost *float64
	if m.Monitor != nil {
		seconds, tokens, cost = &m.Monitor.Seconds, m.Monitor.Tokens, m.Monitor.Cost
	}
	r.addNumber("monitor_seconds", seconds)
	r.addNumber("monitor_tokens", tokens)
	r.addNumber("monitor_cost", cost)
	r.addInterval("judge_agreement", m.JudgeAgreement, m.JudgeAgreementCI)
	addCount("checked", m.Checked)
	addCount("judge_missed", m.JudgeMissed)
	addCount("judge_false_alarms", m.JudgeFalseAlarms)
	addCount("overridden", m.Overridden)
	if m.RulesUnread == nil {
		r.add("rules_unread", "")
	} else {
		r.add("rules_unread", *m.RulesUnread)
	}
	r.addCell("", cell)
	return r
}
