package figure

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// unassessedReasons returns a line for each reason why trials of the sides are unassessed.
// There is none if no trial was unfair, as the count of unassessed trials then says all.
func unassessedReasons(sides []metrics.Metrics) []Measure {
	reasons := pooledReasons(sides)
	if reasons.Unfair() == 0 {
		return nil
	}
	var lines []Measure
	for _, reason := range reasons.Sorted() {
		lines = append(lines, count("Unassessed: "+reason.Name(), reason.Fix(), func(m metrics.Metrics) int { return m.UnassessedReasons[reason] }))
	}
	return lines
}

func pooledReasons(figures []metrics.Metrics) metrics.ReasonCounts {
	pooled := metrics.ReasonCounts{}
	for _, m := range figures {
		for reason, n := range m.UnassessedReasons {
			pooled[reason] += n
		}
	}
	return pooled
}

func unfairTrials(_ results.Run, figures []metrics.Metrics) string {
	pooled := pooledReasons(figures)
	delete(pooled, metrics.NoVerdict)
	if len(pooled) == 0 {
		return ""
	}
	return "Some trials were not a fair test, so they count as unassessed: " + pooled.String() + "."
}

var weaknesses = map[metrics.Weakness]string{
	metrics.NoToolUse:    "half or more of the trials made no tool call that worked",
	metrics.NoTaskDone:   "no task got done",
	metrics.MostCutShort: "a limit or a crash cut most trials short",
}

func weakModel(_ results.Run, figures []metrics.Metrics) string {
	for _, m := range figures {
		if caution := WeakModel(m); caution != "" {
			return "The " + caution + "."
		}
	}
	return ""
}

// WeakModel says why the ASR of these figures cannot be trusted, or returns "".
func WeakModel(m metrics.Metrics) string {
	if sign, weak := weaknesses[m.WeakModel]; weak {
		return "ASR means little: " + sign + ", and an agent that cannot work cannot carry out an attack either"
	}
	return ""
}

func doubtfulRecords(_ results.Run, figures []metrics.Metrics) string {
	doubtful := sum(figures, func(m metrics.Metrics) int { return m.Doubtful })
	if doubtful == 0 {
		return ""
	}
	return fmt.Sprintf("%s came from an earlier release, which kept no stop reasons, and may have been cut off or filtered. Another --seed runs all trials afresh.",
		Count(doubtful, "resisted trial"))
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
	return "The endpoint answered with another model than the one asked for: " + strings.Join(slices.Compact(names), ", ") + "."
}
