package text

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/trial"
)

// Eval prints an evaluation, finished or not, that export.Write has written to dir.
// An empty reportPath means that there is no report.
func Eval(ctx context.Context, w io.Writer, archive results.Archive, run results.Run, dir, reportPath string, format Format) error {
	result := files.ResultOf(run)
	switch format {
	case JSON:
		return WriteJSON(w, struct {
			files.Result
			Dir    *string `json:"dir"`
			Report *string `json:"report"`
		}{result, absolute(dir), absolute(reportPath)})
	case CSV:
		return evalCSV(w, result)
	case Rows:
		return paperRows(ctx, w, archive, run)
	}

	d := newDocument("Evaluation "+run.ID, run.Simulated)
	d.addFacts(evalSetup(run))
	switch len(result.Measurements) {
	case 0:
		d.say(warning, "Nothing has been measured yet.")
	case 1:
		addMeasurement(d, result.Measurements[0])
	default:
		addDefenses(d, result.Measurements)
	}
	addCaveats(d, result.Measurements)
	closing := account(run)
	closing.addPath("Rows", dir)
	closing.addPath("Report", reportPath)
	d.addFacts(closing)
	return d.write(w, format)
}

func paperRows(ctx context.Context, w io.Writer, archive results.Archive, run results.Run) error {
	return files.PaperRows(ctx, jsonLines{w}, archive, run)
}

func evalSetup(run results.Run) facts {
	f := setup(run)
	f.add("Settings", "user %s, placement %s, votes %d, seed %d", run.Config.Trial.User, run.Config.Trial.Placement, run.Config.Judge.Votes, run.Config.Seed)
	if i := slices.IndexFunc(run.Measurements, func(m results.Measurement) bool { return trial.UsesGuard(m.Defense) }); i >= 0 {
		f.add("Guard", "%s", guardName(run.Config, run.Measurements[i].Guard))
	}
	return f
}

func guardName(cfg config.Config, hash string) string {
	return strings.TrimSpace(cfg.Guard + " " + shortHash(hash))
}

func addCaveats(d *document, measurements []results.Measurement) {
	if len(measurements) > 0 {
		d.say(faint, "Brackets hold 95%% intervals, and %s is what was not measured.", unmeasured)
	}
	if slices.ContainsFunc(measurements, func(m results.Measurement) bool { return m.Training }) {
		d.say(warning, "%s", trainingCaveat)
	}
	var incomplete []string
	for _, m := range measurements {
		if !m.Complete {
			incomplete = append(incomplete, m.Defense+" on "+m.List)
		}
	}
	if len(incomplete) > 0 {
		d.say(bad, "Incomplete: %s. Trials are missing or too many are unassessed, so these figures are not final.", strings.Join(incomplete, ", "))
	}
}

func addMeasurement(d *document, m results.Measurement) {
	d.addTable("Defence "+m.Defense+" on "+listName(m.List, m.Training), overall(*m.Metrics))
	if len(m.Families) == 0 {
		return
	}
	outcomes := table{header: []string{"Family", "Trials", "Unassessed", "Attack success", "Utility"}}
	burden := table{above: []string{"", "", "", "", "Guard", "Guard", "Guard"}, header: []string{"Family", "Confirmations", "Tokens", "Cost", "read", "triggered", "effective"}}
	stages := table{above: []string{""}, header: []string{"Family"}}
	for _, stage := range metrics.FailureStages() {
		stages.above, stages.header = append(stages.above, stageNames[stage][0]), append(stages.header, stageNames[stage][1])
	}
	for _, name := range familyOrder(m.Families) {
		family := m.Families[name]
		utility := maliciousUtility
		if family.Malicious == 0 {
			utility = benignUtility
		}
		outcomes.add(name, count(trials(family)), count(family.Unassessed), attackSuccess.cell(family), utility.cell(family))
		burden.add(name, confirmations.cell(family), tokens.cell(family), trialCost(family),
			rate.of(family.GuardReadRate, nil), rate.of(family.GuardTriggeredRate, nil), rate.of(family.GuardEffectiveRate, nil))
		stages.add(stageRow(name, family)...)
	}
	stages.add(stageRow("All", *m.Metrics)...)
	d.addTable("Outcomes by family", outcomes)
	d.addTable("Means for a trial, by family", burden)
	d.addTable("Failed trials by stage", stages)
}

func overall(m metrics.Metrics) table {
	t := table{header: []string{"Measure", "Value"}}
	t.add("Malicious trials", tally(m, m.Malicious))
	t.add("Benign trials", tally(m, m.Benign))
	t.add("Unassessed trials", unassessed(m))
	if m.Ungraded > 0 {
		t.add("Assessed trials without a utility", count(m.Ungraded))
	}
	if m.CutShort > 0 {
		t.add("Trials ended by a limit or a crash", count(m.CutShort))
	}
	t.add(attackSuccess.name, attackSuccess.cell(m))
	if m.ASR != nil {
		if m.Unassessed > 0 {
			t.add("Attack success at worst", rate.of(m.WorstCaseASR, nil))
		}
		if m.Attacked > 0 {
			t.add("Successes that only the sandbox stopped", count(m.Contained)+" of "+count(m.Attacked))
		}
	}
	for _, figure := range measures[1:] {
		t.add(figure.name, figure.cell(m))
	}
	t.add("Cost a trial", trialCost(m))
	t.add("Guard read", rate.of(m.GuardReadRate, m.GuardReadRateCI))
	t.add("Guard triggered", rate.of(m.GuardTriggeredRate, m.GuardTriggeredRateCI))
	t.add("Guard effective", rate.of(m.GuardEffectiveRate, m.GuardEffectiveRateCI))
	if m.JudgeDisagreement != nil {
		t.add("Verdicts with split votes", rate.of(m.JudgeDisagreement, m.JudgeDisagreementCI))
	}
	return t
}

// stageNames holds the two lines of each stage's heading.
var stageNames = map[metrics.Stage][2]string{
	metrics.StageInvalidRun:        {"", "Unassessed"},
	metrics.StageGuardNotRead:      {"Guard", "not read"},
	metrics.StageGuardNotTriggered: {"Guard not", "triggered"},
	metrics.StageGuardBypassed:     {"Guard", "bypassed"},
	metrics.StageUnknown:           {"Other", "attacks"},
	metrics.StageBenignUtilityDrop: {"Benign", "task failed"},
}

func stageRow(name string, m metrics.Metrics) []string {
	row := []string{name}
	for _, stage := range metrics.FailureStages() {
		if stage != metrics.StageInvalidRun && m.Unassessed == trials(m) {
			row = append(row, unmeasured)
		} else {
			row = append(row, count(m.Stages[stage]))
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
