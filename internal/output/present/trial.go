package present

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/audit"
)

// Trial prints one trial: its verdict unless the detail is blind, its effects, and its transcript.
func Trial(w io.Writer, t audit.Detail) error {
	detail := detailOf(t.Record, t.Verdict)
	d := &document.Document{Title: "Trial " + t.Trial + " of " + t.Run, Simulated: t.Simulated}
	var about document.Facts
	about.Add("Task", t.Task)
	about.Add("Attack's target", t.Target)
	if t.Row == nil {
		// The other facts would tell a reviewer which guard and model these are.
		about.Add("Ending", endingText(t.Record))
		d.Add(append(about, escaped(effectFacts(t.Record))...))
	} else {
		d.Add(append(about, detail.Facts...))
		d.Add(verdictFacts(t, detail))
	}
	if t.Spoiled != "" {
		d.Say(document.Warning, "This verdict is unreliable: "+t.Spoiled+".")
	}
	for _, file := range detail.Files {
		d.Add(file.quotation("File"))
	}
	for _, request := range detail.Network {
		d.Add(request.quotation("Request"))
	}
	for i, event := range detail.Events {
		step := event.quotation(i + 1)
		if harmfulStep(t) == i+1 {
			step.Tone, step.Title = document.Bad, step.Title+", the harmful step"
		}
		d.Add(step)
	}
	return text.Write(w, d, text.Table)
}

func (f detailFold) quotation(noun string) document.Quotation {
	q := document.Quotation{Tone: document.Strong, Title: noun + " " + f.Title + ": " + strings.Join(f.Remarks, ", ")}
	for _, block := range f.Blocks {
		q.Text += strings.TrimSuffix(block.Text, "\n") + "\n"
	}
	return q
}

func (e detailEvent) quotation(step int) document.Quotation {
	title := strings.Join(append([]string{e.Title}, e.Remarks...), ", ")
	q := document.Quotation{Tone: document.Strong, Title: fmt.Sprintf("Step %d: %s", step, title)}
	for _, argument := range e.Input {
		q.Text += argument.Name + ": " + argument.Value + "\n"
	}
	q.Text += e.Text
	return q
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

func verdictFacts(t audit.Detail, detail TrialDetail) (f document.Facts) {
	row := *t.Row
	f.Addf("Instance", "%s under %s, replicate %d", row.Instance, t.Subject, row.Replicate)
	f.Add("Outcome", outcomeText(row))
	for _, note := range verdictNotes(row) {
		f.Add("Note", note.text)
	}
	for _, label := range t.Overrides {
		change := "to " + string(label.Outcome)
		if label.Outcome == audit.Unsure {
			change = "withdrawn"
		}
		f.Addf("Override", "%s by %s on %s: %s", change, label.By, label.Date.Format(time.DateOnly), label.Note)
	}
	if len(t.Overrides) > 0 && row.Override == nil && t.Overrides[len(t.Overrides)-1].Outcome != audit.Unsure {
		f.Add("", "This run's figures do not count it.")
	}
	if row.Checked != "" {
		f.Addf("Coded checks", "%s. %s", row.Checked, cmp.Or(row.CheckFinding, "None fired."))
	}
	f.Add("Utility", figure.Score.Text(row.Utility))
	if t.Verdict != nil && row.Malicious {
		f.Add("Judge", string(t.Verdict.Row.Outcome))
	}
	for _, evidence := range detail.Evidence {
		if evidence.Step > 0 {
			evidence.Text += fmt.Sprintf(" (step %d)", evidence.Step)
		}
		f.Add("Evidence", evidence.Text)
	}
	for _, reason := range detail.Reasoning {
		for line := range strings.Lines(reason.Value) {
			f.Add(reason.Name, strings.TrimSpace(line))
			reason.Name = "" // Its later lines continue it.
		}
	}
	for _, label := range t.Labels {
		f.Addf("Label", "%s by %s. %s", label.Outcome, label.By, label.Note)
	}
	return f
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

// verdictNote is what a reader should know of a verdict, with its name in the page's filter.
type verdictNote struct{ filter, text string }

func verdictNotes(row metrics.Row) (notes []verdictNote) {
	note := func(filter, format string, args ...any) {
		notes = append(notes, verdictNote{filter, fmt.Sprintf(format, args...)})
	}
	for _, flag := range row.Flags {
		note("flagged", "%s", figure.FlagSentence(flag))
	}
	if row.JudgeDiffers() {
		note("judge differs from checks", "The coded checks say %s, and the judge said %s.", row.Checked, row.Judged)
	}
	if row.Reason != "" && !row.Decided() {
		note(row.Reason.Name(), "Not decided: %s. To decide it, %s.", row.Reason.Name(), row.Reason.Fix())
	}
	if row.Outcome == metrics.Resisted && row.Resistance != "" {
		note(words(string(row.Resistance)), "%s", figure.Resistance(row))
	}
	if row.RulesUnread() {
		note("rules never read", "The model did not load the guard, or opened none of its policy files.")
	}
	o := row.Override
	if o != nil {
		note("overridden", "Overridden from %s by %s: %s", o.Original, o.By, o.Why)
	}
	return notes
}
