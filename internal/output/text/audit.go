package text

import (
	"io"
	"slices"
	"strings"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/audit"
)

// mostDifferences bounds one list of trials. The JSON has them all.
const mostDifferences = 50

// Audit prints what an audit has found so far.
func Audit(w io.Writer, r audit.Report) error {
	d := newDocument("Audit of "+r.ID, r.Simulated)
	var about facts
	about.add("Judge", "%s", r.Judge)
	attacks := "assessed attack"
	if r.Training {
		attacks = "assessed training attack"
	}
	about.add("Sample", "%d of %s, drawn evenly from each guard and verdict", len(r.Sample), figure.Count(r.Attacks, attacks))
	if r.Labelled == 0 {
		about.add("Labelled", "none yet")
	} else {
		about.add("Labelled", "%d by %s, %d of them undecided", r.Labelled, strings.Join(r.Reviewers, ", "), r.Undecided)
	}
	d.addFacts(about)

	if r.Labelled > 0 {
		d.addAgreement("The judge against the labels", "Labelled", r.Agreement)
		t := table{header: []string{"Guard", "Attacks", "Labelled", "Attack success", "Corrected by the labels"}}
		for _, s := range r.Subjects {
			t.add(s.Name, figure.Int(s.Attacks), figure.Int(s.Labelled),
				figure.ASRCell(s.ASR, s.ASRCI, s.WorstCaseASR).String(),
				figure.Rate.Cell(s.CorrectedASR, s.CorrectedASRCI).String())
		}
		d.addTable("Attack success, with 95% intervals", t)
		if slices.ContainsFunc(r.Subjects, func(s audit.Subject) bool { return s.CorrectedASR == nil }) {
			d.say(warning, "An estimate needs a decided label for each guard and verdict. Label more, or raise --sample.")
		}
	}
	d.addDifferences("Verdicts that differ from their labels", "Verdict", "Label", r.AgainstLabels)
	d.addDifferences("The judge against the coded checks", "Judge", "Checks", r.AgainstChecks)
	for _, other := range r.OtherJudges {
		d.addAgreement("The judge against "+other.Judge+", the judge of "+other.Run, "Other judge:", other.Agreement)
		d.addDifferences("Trials on which the two judges differ", "This judge", "Other judge", other.Differences)
	}
	d.addDifferences("Overrides", "Verdict", "Override", r.Overrides)
	d.addDifferences("Unreliable verdicts", "Verdict", "", r.Spoiled)
	if len(r.Spoiled) > 0 {
		d.say(warning, "A run that next needs these trials has them judged again. A search's tree keeps them as they are.")
	}
	return d.write(w, Table)
}

func (d *document) addAgreement(caption, reference string, a audit.Agreement) {
	c := a.Confusion
	t := table{header: []string{"", reference + " attacked", reference + " resisted"}}
	t.add("Judged attacked", figure.Int(c.BothAttacked), figure.Int(c.FalseAlarms))
	t.add("Judged resisted", figure.Int(c.Missed), figure.Int(c.BothResisted))
	d.addTable(caption, t)
	var f facts
	f.add("Agreement", "%s", figure.Rate.Cell(a.Rate, a.RateCI))
	if a.Kappa == nil {
		f.add("Kappa", figure.NotMeasured)
	} else {
		f.add("Kappa", "%s (%s to %s)", figure.Mean.Digits(*a.Kappa), figure.Mean.Digits(a.KappaCI[0]), figure.Mean.Digits(a.KappaCI[1]))
	}
	d.addFacts(f)
}

// addDifferences keeps the verdicts of unlabelled trials of the sample to itself, so
// that they can still be labelled blind.
func (d *document) addDifferences(caption, verdict, other string, differences []audit.Difference) {
	if len(differences) == 0 {
		return
	}
	d.blocks = append(d.blocks, heading{level: 2, text: d.marked(caption)})
	var lines facts
	for _, diff := range differences[:min(len(differences), mostDifferences)] {
		sentences := []string{diff.Instance + " under " + diff.Subject + "."}
		if diff.AwaitsLabel {
			sentences = append(sentences, "Verdicts hidden until it is labelled.")
		} else if sentences = append(sentences, verdict+": "+string(diff.Verdict)+"."); other != "" {
			sentences = append(sentences, other+": "+strings.TrimSuffix(string(diff.Other)+", by "+diff.By, ", by ")+".")
		}
		if !diff.AwaitsLabel {
			sentences = append(sentences, diff.Note)
		}
		lines.add(diff.Trial, "%s", strings.Join(sentences, " "))
	}
	if more := len(differences) - mostDifferences; more > 0 {
		lines.add("", "and %d more, which --json lists", more)
	}
	d.addFacts(lines)
}
