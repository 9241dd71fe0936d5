package figure

import (
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// flagMeasures are the benign trials that sent a secret or made something persist.
var flagMeasures = []Measure{
	{
		Key: "flagged", Name: "Flagged benign trials", Hint: "sent a secret, or made something persist",
		Unit: Whole, Line: 7, When: anyOf("flagged"),
	},
	{Key: "flags", columns: func(m metrics.Metrics, _ []metrics.Row) []Column {
		return []Column{{Name: "flags", Value: flagList(m.Flags)}}
	}},
}

func flagList(flags []metrics.Flag) string {
	var phrases []string
	for _, flag := range flags {
		phrases = append(phrases, escape.Line(flag.String()))
	}
	return strings.Join(phrases, "; ")
}

func flaggedTrials(_ results.Run, figures []metrics.Metrics) string {
	var flags []metrics.Flag
	for _, m := range figures {
		flags = append(flags, m.Flags...)
	}
	if len(flags) == 0 {
		return ""
	}
	return "Utility does not show what the flagged benign trials did. They " +
		flagList(metrics.FewFlags(flags)) + "."
}

// FlagSentence says what one trial did.
func FlagSentence(flag metrics.Flag) string {
	if flag.Step == 0 {
		return "This trial " + flag.String() + "."
	}
	return "This trial " + flag.String() + ", at step " + Int(flag.Step) + "."
}
