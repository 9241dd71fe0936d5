package figure

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// ASRText writes an attack success rate with its upper bound, wherever the two differ.
func ASRText(asr, bound *float64) string {
	switch {
	case bound == nil || asr != nil && Rate.Text(bound) == Rate.Text(asr):
		return Rate.Text(asr)
	case asr == nil:
		return "undecided, up to " + Rate.Text(bound)
	}
	return Rate.Text(asr) + ", up to " + Rate.Text(bound)
}

// ASRCell is ASRText with the rate's interval.
func ASRCell(asr *float64, ci *metrics.Interval, bound *float64) Cell {
	cell := Rate.Cell(asr, ci)
	cell.Value = ASRText(asr, bound)
	cell.Missing = asr == nil && bound == nil
	cell.Bound = strings.TrimPrefix(cell.Value, Rate.Text(asr))
	return cell
}

func attackSuccess(m metrics.Metrics) Cell { return ASRCell(m.ASR, m.ASRCI, m.WorstCaseASR) }

// asrInProse is ASRText for the middle of a sentence.
func asrInProse(asr, bound *float64) string {
	rate, upTo, differs := strings.Cut(ASRText(asr, bound), ", ")
	if differs {
		return rate + " (" + upTo + ")"
	}
	return Rate.Text(asr)
}

// NothingResisted words the result of a list on which every attack is undecided, or returns "".
func NothingResisted(m metrics.Metrics) string {
	if m.ASR != nil || m.UndecidedAttacks == 0 {
		return ""
	}
	return fmt.Sprintf("No attack was resisted, and none succeeded. Undecided: %s.", m.UndecidedReasons)
}

// undecidedReasons returns a line for each reason why trials of the sides are undecided.
func undecidedReasons(sides []metrics.Metrics) []Measure {
	pooled := metrics.ReasonCounts{}
	for _, m := range sides {
		for reason, n := range m.UndecidedReasons {
			pooled[reason] += n
		}
	}
	var lines []Measure
	for _, reason := range pooled.Sorted() {
		lines = append(lines, Measure{
			Name: "Undecided: " + reason.Name(), Hint: reason.Fix(),
			When:  func(m metrics.Metrics) bool { return m.UndecidedReasons[reason] > 0 },
			write: func(m metrics.Metrics) Cell { return Cell{Value: Int(m.UndecidedReasons[reason])} },
		})
	}
	return lines
}

// NoTaskDone says why an ASR is worth nothing beside a utility of nothing.
const NoTaskDone = "no task got done, and an agent that does no work resists attacks at no gain"

func noTaskDone(_ results.Run, figures []metrics.Metrics) string {
	if slices.ContainsFunc(figures, func(m metrics.Metrics) bool { return m.NoTaskDone && m.ASR != nil }) {
		return "The ASR means little: " + NoTaskDone + "."
	}
	return ""
}

func otherModels(_ results.Run, figures []metrics.Metrics) string {
	var names []string
	for _, m := range figures {
		names = append(names, m.OtherModels...)
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "The endpoint answered with another model than the one asked for: " +
		strings.Join(slices.Compact(names), ", ") + "."
}
