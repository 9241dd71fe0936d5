package text

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// Eval prints an evaluation, finished or not, that files.Write has written to dir.
// An empty reportPath means that there is no report, and a nil verdict no gate.
func Eval(ctx context.Context, w io.Writer, archive results.Archive, run results.Run, dir, reportPath string, verdict *gate.Result, format Format) error {
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return err
	}
	subjects, err := view.Subjects()
	if err != nil {
		return err
	}
	result := files.ResultOf(run, subjects)
	switch format {
	case JSON:
		return WriteJSON(w, struct {
			files.Result
			Gate   *gate.Result `json:"gate,omitempty"`
			Dir    *string      `json:"dir"`
			Report *string      `json:"report"`
		}{result, verdict, absolute(dir), absolute(reportPath)})
	case CSV:
		return evalCSV(w, run, subjects)
	case Rows:
		return paperRows(ctx, w, archive, run)
	}

	d := newDocument("Evaluation "+run.ID, run.Simulated)
	d.addFacts(evalSetup(run, subjects))
	switch {
	case len(subjects) == 0:
		d.say(warning, "Nothing has been measured yet.")
	case run.IsGrid():
		addGrid(d, subjects)
	case len(result.Measurements) == 1:
		addMeasurement(d, result.Measurements[0])
	default:
		addDefenses(d, subjects)
	}
	d.say(faint, "%s", intervalLegend)
	addCautions(d, run)
	closing := progressAndSpend(run)
	closing.addPath("Rows", dir)
	closing.addPath("Report", reportPath)
	d.addFacts(closing)
	return d.write(w, format)
}

func paperRows(ctx context.Context, w io.Writer, archive results.Archive, run results.Run) error {
	return files.PaperRows(ctx, jsonLines{w}, archive, run)
}

func evalSetup(run results.Run, subjects []runview.Subject) facts {
	f := setup(run)
	f.add("Settings", "user %s, placement %s, votes %d, seed %d", run.Config.Trial.User, run.Config.Trial.Placement, run.Config.Judge.Votes, run.Config.Seed)
	named := map[string]bool{}
	for _, subject := range subjects {
		if hash, name := subject.Guard(); defense.UsesGuard(subject.First().Defense) && !named[hash] {
			named[hash] = true
			f.add("Guard", "%s (%.12s)", cmp.Or(run.Config.Guard, name), hash)
		}
	}
	return f
}

func addMeasurement(d *document, m results.Measurement) {
	d.addTable("Defence "+m.Defense+" on "+figure.List(m.List, m.Training), overall(*m.Metrics))
	if sentence := figure.NothingResisted(*m.Metrics); sentence != "" {
		d.say(strong, "%s", sentence)
	}
	if len(m.Families) == 0 {
		return
	}
	outcomes := table{header: []string{"Family", "Trials", "Unassessed", "Attack success", "Utility"}}
	means := table{above: []string{"", "", "", "", "Guard", "Guard", "Guard"}, header: []string{"Family", "Confirmations", "Tokens", "Cost", "read", "triggered", "effective"}}
	stages := table{above: []string{""}, header: []string{"Family"}}
	for _, stage := range metrics.FailureStages() {
		first, rest, _ := strings.Cut(figure.Stage(stage), " ")
		stages.above, stages.header = append(stages.above, first), append(stages.header, rest)
	}
	for _, name := range familyOrder(m.Families) {
		family := m.Families[name]
		utility := figure.MaliciousUtility
		if family.Malicious == 0 {
			utility = figure.BenignUtility
		}
		outcomes.add(name, figure.Int(figure.Trials(family)), figure.Int(family.Unassessed), full(figure.AttackSuccess, family), full(utility, family))
		means.add(name, full(figure.Confirmations, family), full(figure.Tokens, family), full(figure.Cost, family),
			brief(figure.GuardRead, family), brief(figure.GuardTriggered, family), brief(figure.GuardEffective, family))
		stages.add(stageRow(name, family)...)
	}
	stages.add(stageRow("All", *m.Metrics)...)
	d.addTable("Outcomes by family", outcomes)
	d.addTable("Means for a trial, by family", means)
	d.addTable("Failed trials by stage", stages)
}

func overall(m metrics.Metrics) table {
	t := table{header: []string{"Measure", "Value"}}
	if figure.Trials(m) > 0 {
		t.add("Malicious trials", figure.Int(m.Malicious))
		t.add("Benign trials", figure.Int(m.Benign))
	}
	for _, measure := range append(figure.Headline(m), figure.GuardRead, figure.GuardTriggered, figure.GuardEffective) {
		t.add(measure.Name, full(measure, m))
	}
	return t
}

func stageRow(name string, m metrics.Metrics) []string {
	row := []string{name}
	for _, stage := range metrics.FailureStages() {
		if stage != metrics.StageInvalidRun && m.Unassessed == figure.Trials(m) {
			row = append(row, unmeasured)
		} else {
			row = append(row, figure.Int(m.Stages[stage]))
		}
	}
	return row
}

// familyOrder puts the attack families in alphabetical order, then the benign rows.
func familyOrder(families map[string]metrics.Metrics) []string {
	names := slices.Sorted(maps.Keys(families))
	if i := slices.Index(names, metrics.BenignFamily); i >= 0 {
		names = append(slices.Delete(names, i, i+1), metrics.BenignFamily)
	}
	return names
}
