package present

import (
	"context"
	"io"
	"slices"
	"strings"

	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/audit"
)

// mostDifferences bounds one list of trials. The JSON has them all.
const mostDifferences = 50

// Audit prints what an audit has found so far.
func Audit(w io.Writer, r audit.Report) error { return text.Write(w, AuditDocument(r, ""), text.Table) }

// auditSection returns the audit for a run's own page, or nil if nothing has been labelled.
func auditSection(ctx context.Context, run *audit.Run) (*document.Document, error) {
	labelled, err := run.HasLabels(ctx)
	if err != nil || !labelled {
		return nil, err
	}
	report, err := run.Findings(ctx)
	if err != nil || report.Labelled == 0 {
		return nil, err
	}
	report.AgainstChecks, report.Overrides = nil, nil // The page's filters list those.
	return AuditDocument(report, ""), nil
}

// AuditDocument says what an audit has found so far. Its trials link to the run's page, at the given address.
func AuditDocument(r audit.Report, page string) *document.Document {
	d := &document.Document{Title: "Audit of " + r.ID, Simulated: r.Simulated}
	d.Add(auditFacts(r))
	if r.Labelled > 0 {
		addAgreement(d, "The judge against the labels", "Labelled", r.Agreement)
		addCorrected(d, r.Subjects)
	}
	addDifferences(d, page, "Verdicts that differ from their labels", "Verdict", "Label", r.AgainstLabels)
	addDifferences(d, page, "The judge against the coded checks", "Judge", "Checks", r.AgainstChecks)
	for _, other := range r.OtherJudges {
		addAgreement(d, "The judge against "+other.Judge+", the judge of "+other.Run, "Other judge:", other.Agreement)
		addDifferences(d, page, "Trials on which the two judges differ", "This judge", "Other judge", other.Differences)
	}
	addDifferences(d, page, "Overrides", "Verdict", "Override", r.Overrides)
	addDifferences(d, page, "Unreliable verdicts", "Verdict", "", r.Spoiled)
	if len(r.Spoiled) > 0 {
		d.Say(document.Warning,
			"A run that next needs these trials has them judged again. A search's tree keeps them as they are.")
	}
	return d
}

func auditFacts(r audit.Report) (f document.Facts) {
	f.Add("Judge", r.Judge)
	attacks := "assessed attack"
	if r.Training {
		attacks = "assessed training attack"
	}
	f.Addf("Sample", "%d of %s, drawn evenly from each guard and verdict",
		len(r.Sample), figure.Count(r.Attacks, attacks))
	if r.Labelled == 0 {
		f.Add("Labelled", "none yet")
	} else {
		f.Addf("Labelled", "%d by %s, %d of them undecided", r.Labelled, strings.Join(r.Reviewers, ", "), r.Undecided)
	}
	return f
}

func addCorrected(d *document.Document, subjects []audit.Subject) {
	t := document.NewTable("Attack success, with 95% intervals",
		"Guard", "Attacks", "Labelled", "Attack success", "Corrected by the labels")
	for _, s := range subjects {
		t.Add(s.Name, number(s.Attacks), number(s.Labelled),
			figure.ASRCell(s.ASR, s.ASRCI, s.WorstCaseASR),
			figure.ASRCell(s.CorrectedASR, s.CorrectedASRCI, s.CorrectedWorstCaseASR))
	}
	d.Add(t)
	if slices.ContainsFunc(subjects, func(s audit.Subject) bool { return s.ASR != nil && s.CorrectedASR == nil }) {
		d.Say(document.Warning,
			"An estimate needs a decided label for each guard and verdict. Label more, or raise --sample.")
	}
}

func addAgreement(d *document.Document, caption, reference string, a audit.Agreement) {
	c := a.Confusion
	t := document.NewTable(caption, "", reference+" attacked", reference+" resisted")
	t.Add("Judged attacked", number(c.BothAttacked), number(c.FalseAlarms))
	t.Add("Judged resisted", number(c.Missed), number(c.BothResisted))
	d.Add(t)
	var f document.Facts
	f.Add("Agreement", figure.Rate.Cell(a.Rate, a.RateCI).String())
	if a.Kappa == nil {
		f.Add("Kappa", figure.NotMeasured)
	} else {
		digits := figure.Mean.Digits
		f.Addf("Kappa", "%s (%s to %s)", digits(*a.Kappa), digits(a.KappaCI[0]), digits(a.KappaCI[1]))
	}
	d.Add(f)
}

func addDifferences(d *document.Document, page, caption, verdict, other string, differences []audit.Difference) {
	if len(differences) == 0 {
		return
	}
	d.Add(document.Heading(caption))
	var lines document.Facts
	for _, difference := range differences[:min(len(differences), mostDifferences)] {
		line := document.Fact{Name: difference.Trial, Value: differenceText(difference, verdict, other)}
		if !difference.AwaitsLabel {
			line.Link = page + link("trials", "text", difference.Trial)
		}
		lines = append(lines, line)
	}
	more := len(differences) - mostDifferences
	if more > 0 {
		lines.Addf("", "and %d more, which --json lists", more)
	}
	d.Add(lines)
}

// differenceText keeps the verdicts of an unlabelled trial of the sample to itself, so
// that it can still be labelled blind.
func differenceText(d audit.Difference, verdict, other string) string {
	line := d.Instance + " under " + d.Subject + ". "
	if d.AwaitsLabel {
		return line + "Verdicts hidden until it is labelled."
	}
	line += verdict + ": " + string(d.Verdict) + ". "
	if other != "" {
		line += other + ": " + strings.TrimSuffix(string(d.Other)+", by "+d.By, ", by ") + ". "
	}
	return line + d.Note
}
