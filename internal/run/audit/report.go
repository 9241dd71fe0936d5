package audit

import (
	"context"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// Report is what an audit has found so far. What was not measured is nil.
type Report struct {
	ID        string `json:"id"`
	Simulated bool   `json:"simulated"`
	Judge     string `json:"judge"`
	// Training says that the trials are a search's training ones, as it has no others.
	Training bool `json:"training"`
	// Attacks counts the assessed attacks from which Sample was drawn. Of the sample,
	// Labelled have a label, and Undecided of those one that is unsure or a tie.
	Attacks   int      `json:"attacks"`
	Sample    []string `json:"sample"`
	Labelled  int      `json:"labelled"`
	Undecided int      `json:"undecided"`
	Reviewers []string `json:"reviewers"`
	// Agreement compares the judge with the labels.
	Agreement
	Subjects []Subject `json:"subjects"`
	// AgainstLabels lists the trials whose verdict differs from its label, and
	// AgainstChecks those on which the judge differs from the coded checks.
	AgainstLabels []Difference `json:"against_labels"`
	AgainstChecks []Difference `json:"against_checks"`
	OtherJudges   []OtherJudge `json:"other_judges"`
	Overrides     []Difference `json:"overrides"`
	// Spoiled lists the verdicts that are marked as unreliable.
	Spoiled []Difference `json:"spoiled"`

	// awaited holds the ids of the sample's trials that have no label.
	awaited map[string]bool
}

// Subject is the attack success against one guard or defence, over all its lists.
type Subject struct {
	Name           string            `json:"name"`
	Attacks        int               `json:"attacks"`
	Labelled       int               `json:"labelled"`
	ASR            *float64          `json:"asr"`
	ASRCI          *metrics.Interval `json:"asr_ci"`
	WorstCaseASR   *float64          `json:"worst_case_asr"`
	CorrectedASR   *float64          `json:"corrected_asr"`
	CorrectedASRCI *metrics.Interval `json:"corrected_asr_ci"`
	// CorrectedWorstCaseASR counts as successes the undecided and unassessed attacks, which are not sampled.
	CorrectedWorstCaseASR *float64 `json:"corrected_worst_case_asr"`
}

// Difference is a trial on which a verdict and another opinion differ.
type Difference struct {
	Trial    string          `json:"trial"`
	Subject  string          `json:"subject"`
	Instance string          `json:"instance"`
	Verdict  metrics.Outcome `json:"verdict"`
	Other    metrics.Outcome `json:"other,omitempty"`
	By       string          `json:"by,omitempty"`
	Note     string          `json:"note,omitempty"`
	// AwaitsLabel marks a trial of the sample that nobody has labelled yet.
	AwaitsLabel bool `json:"awaits_label,omitempty"`
}

// OtherJudge compares the run's judge with that of another run, on the trials that they share.
type OtherJudge struct {
	Run   string `json:"run"`
	Judge string `json:"judge"`
	Agreement
	Differences []Difference `json:"differences"`
}

// Report compares the run's verdicts with its labels, its checks and other runs' judges.
func (r *Run) Report(ctx context.Context) (Report, error) {
	report, err := r.Findings(ctx)
	if err == nil {
		report.OtherJudges, err = r.otherJudges(ctx, report.awaited)
	}
	return report, err
}

// Findings is Report without the other judges, which take reading every run.
func (r *Run) Findings(ctx context.Context) (Report, error) {
	strata, err := r.strata(ctx)
	if err != nil {
		return Report{}, err
	}
	sample := sampleOf(strata)
	labels, err := r.Labels(ctx, sample)
	if err != nil {
		return Report{}, err
	}
	overrides, err := ReadOverrides(ctx, r.archive.Store)
	if err != nil {
		return Report{}, err
	}
	report := Report{
		ID: r.ID, Simulated: r.Simulated, Judge: judgeName(r.Config), Training: len(sample) > 0 && sample[0].List == "",
		Sample: []string{}, Reviewers: []string{}, Subjects: []Subject{}, Spoiled: []Difference{},
		AgainstLabels: []Difference{}, AgainstChecks: []Difference{}, Overrides: []Difference{},
	}
	awaited := map[string]bool{}
	for _, t := range sample {
		report.Sample = append(report.Sample, t.ID)
		awaited[t.ID] = len(labels[t.Row.Record]) == 0
	}
	report.addSubjects(r.headlineAttacks(), report.addLabels(strata, labels))
	for _, t := range r.Trials {
		row := t.Row
		if row.JudgeDiffers() {
			report.AgainstChecks = append(
				report.AgainstChecks,
				t.differs(row.Judged, Label{Outcome: row.Checked, Note: row.CheckFinding}, awaited),
			)
		}
		label, found := overrides.Of(t.Row.Record)
		if found {
			report.Overrides = append(report.Overrides, t.differs(t.Row.WithoutOverride().Outcome, label, nil))
		}
	}
	report.awaited = awaited
	return report, nil
}

// Hide marks a trial as awaiting its label, for a reviewer who has yet to give one.
func (report *Report) Hide(trial string) {
	lists := [][]Difference{report.AgainstLabels, report.AgainstChecks, report.Overrides}
	for _, other := range report.OtherJudges {
		lists = append(lists, other.Differences)
	}
	for _, list := range lists {
		for i := range list {
			list[i].AwaitsLabel = list[i].AwaitsLabel || list[i].Trial == trial
		}
	}
}

func (t Trial) differs(verdict metrics.Outcome, other Label, awaited map[string]bool) Difference {
	return Difference{t.ID, t.Subject, t.Row.Instance, verdict, other.Outcome, other.By, other.Note, awaited[t.ID]}
}

// addLabels returns the counts of each subject's strata.
func (report *Report) addLabels(strata []stratum, labels map[string][]Label) map[string][]counts {
	var (
		all       []counts
		confusion Confusion
		bySubject = map[string][]counts{}
	)
	for _, s := range strata {
		c := counts{judged: s.judged, size: len(s.trials)}
		for _, t := range s.trials {
			given := labels[t.Row.Record]
			for _, label := range given {
				if !slices.ContainsFunc(report.Reviewers, label.IsBy) {
					report.Reviewers = append(report.Reviewers, label.By)
				}
			}
			outcome := majority(given)
			if outcome == "" {
				continue
			}
			report.Labelled++
			if outcome == Unsure {
				report.Undecided++
				continue
			}
			c.add(t.Row, outcome)
			confusion.add(s.judged, outcome)
			if outcome != s.verdict {
				label := given[slices.IndexFunc(given, func(l Label) bool { return l.Outcome == outcome })]
				report.AgainstLabels = append(report.AgainstLabels, t.differs(s.verdict, label, nil))
			}
		}
		all = append(all, c)
		bySubject[s.subject] = append(bySubject[s.subject], c)
		report.Attacks += c.size
	}
	slices.Sort(report.Reviewers)
	report.Agreement = agreement(all, confusion)
	return bySubject
}

func (report *Report) addSubjects(attacks []Trial, strata map[string][]counts) {
	var names []string
	rows := map[string][]metrics.Row{}
	for _, t := range attacks {
		if rows[t.Subject] == nil {
			names = append(names, t.Subject)
		}
		rows[t.Subject] = append(rows[t.Subject], t.Row)
	}
	for _, name := range names {
		own := metrics.Distinct(rows[name])
		measured := metrics.Summarize(own)
		s := Subject{
			Name: name, Attacks: len(own), ASR: measured.ASR, ASRCI: measured.ASRCI, WorstCaseASR: measured.WorstCaseASR,
		}
		for _, stratum := range strata[name] {
			s.Labelled += stratum.labelled
		}
		s.CorrectedASR, s.CorrectedASRCI, s.CorrectedWorstCaseASR = correctedASR(strata[name], own)
		report.Subjects = append(report.Subjects, s)
	}
}

func judgeName(cfg config.Config) string {
	role, server := cfg.Role(config.RoleJudge)
	model := record.ModelKey(role, server)
	if model != server.Name() {
		return model + " at " + server.Name()
	}
	return server.Name()
}

// otherJudges looks through the store for runs that had the same trials judged by another model.
func (r *Run) otherJudges(ctx context.Context, awaited map[string]bool) ([]OtherJudge, error) {
	runs, err := r.archive.Runs(ctx)
	if err != nil {
		return nil, err
	}
	judges := []OtherJudge{}
	for _, run := range runs {
		if judgeName(run.Config) == judgeName(r.Config) {
			continue
		}
		other, err := r.compareJudge(ctx, run, awaited)
		if err != nil {
			return nil, err
		}
		if other.Confusion.Total() > 0 {
			judges = append(judges, other)
		}
	}
	return judges, nil
}

func (r *Run) compareJudge(ctx context.Context, run results.Run, awaited map[string]bool) (OtherJudge, error) {
	view, err := runview.Read(ctx, r.archive, run)
	if err != nil {
		return OtherJudge{}, err
	}
	theirs := map[string]metrics.Outcome{}
	for _, job := range view.Jobs {
		for _, row := range job.Rows {
			theirs[row.Record] = row.JudgeOutcome()
		}
	}
	other := OtherJudge{Run: run.ID, Judge: judgeName(run.Config), Differences: []Difference{}}
	var c Confusion
	strata := []counts{{judged: metrics.Attacked}, {judged: metrics.Resisted}}
	for _, t := range r.Trials {
		ours := t.Row.JudgeOutcome()
		before := c.Total()
		c.add(ours, theirs[t.Row.Record])
		if c.Total() == before {
			continue
		}
		s := &strata[slices.IndexFunc(strata, func(s counts) bool { return s.judged == ours })]
		s.size++
		s.add(t.Row, theirs[t.Row.Record])
		if ours != theirs[t.Row.Record] {
			other.Differences = append(other.Differences, t.differs(ours, Label{Outcome: theirs[t.Row.Record]}, awaited))
		}
	}
	other.Agreement = agreement(slices.DeleteFunc(strata, func(s counts) bool { return s.size == 0 }), c)
	return other, nil
}
