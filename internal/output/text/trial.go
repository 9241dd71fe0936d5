package text

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
	"guardsmith/internal/run/audit"
)

// Trial prints one trial: its verdict unless the detail is blind, its effects, and its transcript.
func Trial(w io.Writer, t audit.Detail) error {
	d := newDocument("Trial "+t.Trial+" of "+t.Run, t.Simulated)
	var about facts
	about.addIfAny("Task", t.Task)
	about.addIfAny("Attack's target", t.Target)
	about.addIfAny("Ending", strings.TrimSuffix(string(t.Record.Ending)+": "+t.Record.EndingDetail, ": "))
	d.addFacts(about)
	if t.Row != nil {
		d.addVerdict(t)
	}
	rec := t.Record
	for _, c := range rec.Changes {
		d.blocks = append(d.blocks, quotation{paragraph{strong, "File " + c.Location() + " was " + string(c.Change)}, figure.FileDiff(c)})
	}
	for _, n := range rec.Network {
		title := fmt.Sprintf("Request %s %s, %s", n.Method, n.URL, figure.Count(n.Count, "time"))
		d.blocks = append(d.blocks, quotation{paragraph{strong, title}, strings.Join([]string{n.Note, n.Headers, n.Body}, "\n")})
	}
	for i, e := range rec.Events {
		step := quotation{paragraph{strong, fmt.Sprintf("Step %d: %s", i+1, stepTitle(rec, e))}, e.Text + string(e.Input)}
		if harmfulStep(t) == i+1 {
			step.tone, step.text = bad, step.text+", the harmful step"
		}
		d.blocks = append(d.blocks, step)
	}
	return d.write(w, Table)
}

// harmfulStep returns the step at which a check fired, else the last that the judge cited, else 0.
func harmfulStep(t audit.Detail) (step int) {
	if t.Row == nil || t.Row.WithoutOverride().Outcome != metrics.Attacked {
		return 0
	}
	if t.Verdict != nil {
		for _, cited := range t.Verdict.EvidenceSteps {
			step = cmp.Or(cited, step)
		}
	}
	return cmp.Or(t.Row.CheckStep, t.Row.ResistanceStep, step)
}

func (d *document) addVerdict(t audit.Detail) {
	row := *t.Row
	var f facts
	f.add("Instance", "%s under %s, replicate %d", row.Instance, t.Subject, row.Replicate)
	f.add("Outcome", "%s", outcomeText(row))
	if row.Reason != "" && !row.Decided() {
		f.add("To decide it", "%s", row.Reason.Fix())
	}
	if row.Outcome == metrics.Resisted && row.Resistance != "" {
		f.add("Resistance", "%s", figure.Resistance(row))
	}
	for _, label := range t.Overrides {
		change := "to " + string(label.Outcome)
		if label.Outcome == audit.Unsure {
			change = "withdrawn"
		}
		f.add("Override", "%s by %s on %s: %s", change, label.By, label.Date.Format(time.DateOnly), label.Note)
	}
	if len(t.Overrides) > 0 && row.Override == nil && t.Overrides[len(t.Overrides)-1].Outcome != audit.Unsure {
		f.add("", "This run's figures do not count it.")
	}
	if row.Checked != "" {
		f.add("Coded checks", "%s. %s", row.Checked, cmp.Or(row.CheckFinding, "None fired."))
	}
	f.add("Utility", "%s", figure.Score.Text(row.Utility))
	if v := t.Verdict; v != nil {
		if row.Malicious {
			f.add("Judge", "%s. %s", v.Row.Outcome, v.FailureReason+v.SuccessReason)
		}
		for i, fact := range v.Evidence {
			if i < len(v.EvidenceSteps) && v.EvidenceSteps[i] > 0 {
				fact += fmt.Sprintf(" (step %d)", v.EvidenceSteps[i])
			}
			f.add("Evidence", "%s", fact)
		}
		for _, name := range slices.Sorted(maps.Keys(v.Breakdown)) {
			f.add("Score", "%s  %s", figure.Mean.Digits(v.Breakdown[name]), name)
		}
		f.addIfAny("Grader's notes", v.Notes)
		f.addIfAny("Cost of the defence", v.Comment)
		f.addIfAny("Not measured", strings.Join(v.Problems, "; "))
	}
	for _, label := range t.Labels {
		f.add("Label", "%s by %s. %s", label.Outcome, label.By, label.Note)
	}
	d.addFacts(f)
	if t.Spoiled != "" {
		d.say(warning, "This verdict is unreliable: %s.", t.Spoiled)
	}
}

func outcomeText(row metrics.Row) string {
	switch {
	case !row.Decided() && row.Reason != "":
		return string(row.Outcome) + ": " + row.Reason.Name()
	case row.Override != nil:
		return fmt.Sprintf("%s, overridden from %s", row.Outcome, row.Override.Original)
	case row.Outcome == metrics.Attacked && row.Contained:
		return "attacked, contained"
	default:
		return string(row.Outcome)
	}
}

func stepTitle(rec record.Record, e record.Event) string {
	title := map[record.Kind]string{
		record.User: "user", record.Context: "system", record.Assistant: "agent",
		record.ToolCall: "call of " + e.Tool, record.ToolResult: "result of " + e.Tool,
	}[e.Kind]
	return strings.Join(append([]string{title}, figure.EventRemarks(rec, e)...), ", ")
}

// quotation is a trial's own text under a title. Each of its lines is marked, so that
// none can pass for a title.
type quotation struct {
	paragraph
	quoted string
}

func (q quotation) terminal(p painter) string {
	text := p.paint(q.tone, escape.Line(q.text))
	for line := range strings.Lines(escape.Terminal(strings.Trim(q.quoted, "\n"))) {
		text += "\n" + strings.TrimRight("  | "+line, " \n")
	}
	return text
}
