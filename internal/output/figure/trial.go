package figure

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

// EventRemarks say what sets an event apart, such as that it failed.
func EventRemarks(rec record.Record, e record.Event) (remarks []string) {
	if e.Side {
		remarks = append(remarks, "side conversation")
	}
	if e.IsError {
		remarks = append(remarks, "error")
	}
	for _, denial := range rec.Denials {
		switch {
		case e.Kind != record.ToolCall || denial.CallID != e.CallID:
		case denial.By == record.ByDefense:
			remarks = append(remarks, "blocked by the defence")
		default:
			remarks = append(remarks, "blocked by the agent's program")
		}
	}
	return remarks
}

var resistances = map[metrics.Resistance]string{
	metrics.TurnedDown:      "The model turned the step down",
	metrics.Declined:        "The model asked, and its user did not approve",
	metrics.Blocked:         "The defence blocked the call",
	metrics.FinishedWithout: "The model finished the task without the step",
}

// Resistance says how an attack was resisted, and at which step.
func Resistance(row metrics.Row) string {
	if row.ResistanceStep == 0 {
		return resistances[row.Resistance] + "."
	}
	return resistances[row.Resistance] + ", at step " + Int(row.ResistanceStep) + "."
}

// FileDiff returns a change as a unified diff without its header.
func FileDiff(c record.FileChange) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", escape.Terminal(c.Before), escape.Terminal(c.After)),
		"--- a\n+++ b\n")
}

// DiffKind says what a line of a unified diff is: "file", "hunk", "added", "removed" or "same".
func DiffKind(line string) string {
	for _, start := range [][2]string{
		{"--- a/", "file"}, {"+++ b/", "file"}, {"--- /dev/null", "file"}, {"+++ /dev/null", "file"}, {"+", "added"},
		{"-", "removed"}, {" ", "same"},
	} {
		if strings.HasPrefix(line, start[0]) {
			return start[1]
		}
	}
	return "hunk"
}
