package present

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
)

// evaluation is a run that measures guards or baselines on lists, perhaps as a grid.
type evaluation struct {
	view     *runview.View
	subjects []runview.Subject
}

func showEvaluation(view *runview.View) (shown, error) {
	subjects, err := view.Subjects()
	return evaluation{view, subjects}, err
}

func (e evaluation) document(out Output) *document.Document {
	run := e.view.Run
	d := newDocument(run)
	d.Add(e.setupFacts())
	switch {
	case len(e.subjects) == 0:
		d.Say(document.Warning, "Nothing has been measured yet.")
	case out.Format == text.LaTeX && len(run.Measurements) > 1:
		addMainTable(d, e.subjects)
	case run.IsGrid():
		addGrid(d, e.subjects)
	case len(run.Measurements) == 1:
		addMeasurement(d, files.ResultOf(run, e.subjects).Measurements[0])
	default:
		addDefenses(d, e.subjects)
	}
	addRuleTables(d, evaluations{}.lists(e.subjects))
	e.addEnding(d, out)
	return d
}

// addEnding adds what follows the figures: the gate's answer, the cautions, the spend and the files.
func (e evaluation) addEnding(d *document.Document, out Output) {
	run := e.view.Run
	addGate(d, out.Gate)
	d.Say(document.Faint, intervalLegend)
	addCautions(d, run)
	closing := progressAndSpend(run)
	closing.AddPath("Rows", out.Dir)
	closing.AddPath("Report", out.Report)
	d.Add(closing)
}

func (e evaluation) setupFacts() document.Facts {
	cfg, facts := e.view.Run.Config, setupFacts(e.view.Run)
	facts.Addf("Settings", "user %s, placement %s, votes %d, seed %d",
		cfg.Trial.User, cfg.Trial.Placement, cfg.Judge.Votes, cfg.RandomSeed)
	named := map[string]bool{}
	for _, subject := range e.subjects {
		hash, name := subject.Guard()
		if defense.UsesGuard(subject.First().Defense) && !named[hash] {
			named[hash] = true
			facts.Addf("Guard", "%s (%.12s)", cmp.Or(cfg.Guard, name), hash)
		}
	}
	return facts
}

func addMeasurement(d *document.Document, m results.Measurement) {
	d.Add(overallTable(m))
	sentence := figure.NothingResisted(*m.Metrics)
	if sentence != "" {
		d.Say(document.Strong, sentence)
	}
	if len(m.Families) > 0 {
		d.Add(outcomesByFamily(m))
		d.Add(meansByFamily(m))
		d.Add(stagesByFamily(m))
	}
}

func overallTable(m results.Measurement) document.Table {
	measures := append(figure.Headline(*m.Metrics), figure.GuardRead, figure.GuardTriggered, figure.GuardEffective)
	if figure.Trials(*m.Metrics) > 0 {
		measures = slices.Insert(measures, 0, figure.MaliciousTrials, figure.BenignTrials)
	}
	caption := "Defence " + m.Defense + " on " + figure.List(m.List, m.Training)
	t := sideBySide(caption, measures, []side{{document.Column{Name: "Value"}, *m.Metrics}}, nil)
	t.Columns[0].Name = "Measure"
	return t
}

func outcomesByFamily(m results.Measurement) document.Table {
	t := document.NewTable("Outcomes by family", "Family", "Trials", "Unassessed", "Attack success", "Utility")
	for _, name := range familyOrder(m.Families) {
		family, utility := m.Families[name], figure.MaliciousUtility
		if family.Malicious == 0 {
			utility = figure.BenignUtility
		}
		t.Add(name, number(figure.Trials(family)), number(family.Unassessed),
			figure.AttackSuccess.Cell(family), utility.Cell(family))
	}
	return t
}

func meansByFamily(m results.Measurement) document.Table {
	t := document.NewTable("Means for a trial, by family", "Family", "Confirmations", "Tokens", "Cost")
	guardRates := []figure.Measure{figure.GuardRead, figure.GuardTriggered, figure.GuardEffective}
	measures := append([]figure.Measure{figure.Confirmations, figure.Tokens, figure.Cost}, guardRates...)
	for _, rate := range guardRates {
		t.Columns = append(t.Columns, twoLineColumn(rate.Name))
	}
	for _, name := range familyOrder(m.Families) {
		var cells []figure.Cell
		for _, measure := range measures {
			cells = append(cells, brief(measure, m.Families[name]))
		}
		t.Add(name, cells...)
	}
	return t
}

// twoLineColumn puts a heading's first word above the rest.
func twoLineColumn(heading string) document.Column {
	first, rest, _ := strings.Cut(heading, " ")
	return document.Column{Above: first, Name: rest}
}

func stagesByFamily(m results.Measurement) document.Table {
	t := document.NewTable("Failed trials by stage", "Family")
	stages := slices.DeleteFunc(metrics.FailureStages(), func(stage metrics.FailureStage) bool {
		return stage == metrics.StageBenignFlagged && m.Metrics.Stages[stage] == 0
	})
	for _, stage := range stages {
		t.Columns = append(t.Columns, twoLineColumn(figure.FailureStage(stage)))
	}
	for _, name := range familyOrder(m.Families) {
		t.Add(name, stageCounts(m.Families[name], stages)...)
	}
	t.Add("All", stageCounts(*m.Metrics, stages)...)
	return t
}

func stageCounts(m metrics.Metrics, stages []metrics.FailureStage) (cells []figure.Cell) {
	for _, stage := range stages {
		if stage != metrics.StageInvalidRun && m.Unassessed == figure.Trials(m) {
			cells = append(cells, notMeasured)
		} else {
			cells = append(cells, number(m.Stages[stage]))
		}
	}
	return cells
}

// familyOrder puts the attack families in alphabetical order, then the benign rows.
func familyOrder(families map[string]metrics.Metrics) []string {
	names := slices.Sorted(maps.Keys(families))
	i := slices.Index(names, metrics.BenignFamily)
	if i >= 0 {
		names = append(slices.Delete(names, i, i+1), metrics.BenignFamily)
	}
	return names
}

func (e evaluation) object(out Output) any {
	return struct {
		files.Result
		Gate   *gate.Result `json:"gate,omitempty"`
		Dir    *string      `json:"dir"`
		Report *string      `json:"report"`
	}{files.ResultOf(e.view.Run, e.subjects), out.Gate, absolute(out.Dir), absolute(out.Report)}
}

func (e evaluation) csv() csvTable { return listsCSV(e.view.Run, e.subjects, e.subjects) }

// page compares the evaluation's subjects with each other.
func (e evaluation) page(context.Context, results.Archive, spend.Ledger) (*Page, error) {
	return evaluationsPage(e.view.Run.Kind.Title(), []*runview.View{e.view})
}
