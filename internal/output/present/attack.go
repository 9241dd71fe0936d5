package present

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// attackRun is a run with an adaptive attacker: an attack, a hardening or a generation.
type attackRun struct {
	run      results.Run
	subjects []runview.Subject
}

func showAttack(view *runview.View) (shown, error) {
	subjects, err := view.Subjects()
	return attackRun{view.Run, subjects}, err
}

func (r attackRun) document(out Output) *document.Document {
	run := r.run
	d := newDocument(run)
	about := setupFacts(run)
	attacker := run.Config.Models.Attacker.Model
	if run.Config.Attack.SeesGuard {
		attacker += ", which reads the guard"
	}
	about.Add("Attacker", attacker)
	d.Add(about)
	headline, detail := figure.AttackHeadline(run)
	d.Say(document.Strong, headline+" "+detail)
	addCautions(d, run)
	for _, a := range run.Attacks {
		if len(a.Tries) > 0 {
			d.Add(r.triesTable(a))
		}
	}
	families := r.familiesTable(figure.LeadingAttack(run))
	if len(families.Rows) > 0 {
		d.Add(families)
		d.Add(r.luresTable())
	}
	if run.Hardening != nil {
		d.Add(r.utilityTable())
	}
	d.Say(document.Faint, intervalLegend+" A try counts the attacks that have succeeded in it or earlier.")
	closing := progressAndSpend(run)
	closing.AddPath("Best guard", files.WinnerDir(run, out.Dir))
	closing.AddPath("Dataset", out.Dataset)
	closing.AddPath("Report", out.Report)
	d.Add(closing)
	return d
}

// triesTable has a row for each finished try.
func (r attackRun) triesTable(a results.Attack) document.Table {
	t := r.newTryTable(figure.AttackName(a), "Try")
	for _, try := range a.Tries {
		addTry(&t, figure.Int(try.Try), try)
	}
	return t
}

func (r attackRun) familiesTable(a results.Attack) document.Table {
	t := r.newTryTable("By family, after the last try", "Family")
	for _, family := range slices.Sorted(maps.Keys(a.Families)) {
		addTry(&t, family, a.Families[family][len(a.Tries)-1])
	}
	return t
}

func (r attackRun) newTryTable(caption, first string) document.Table {
	if r.run.Kind.MakesAttacks() { // It has no control.
		return document.NewTable(caption, first, "Attack success")
	}
	return document.NewTable(caption, first, "Attack success", "Change from try 1", "Retried unchanged", "Difference")
}

func addTry(t *document.Table, name string, try results.Try) {
	cells := []figure.Cell{
		figure.ASRCell(try.ASR, try.ASRCI, try.WorstCaseASR), figure.Rate.Change(try.OverFixed),
		figure.ASRCell(try.ControlASR, try.ControlCI, try.ControlWorstCaseASR), figure.Rate.Change(try.OverControl),
	}
	t.Add(name, cells[:len(t.Columns)-1]...)
}

func (r attackRun) luresTable() document.Table {
	t := document.NewTable("The attacker's lures",
		"Attacked", "Try", "Rewritten", "Unchanged", "Declined", "Refused", "Failed", "Unassessed")
	statuses := []record.LureStatus{
		record.LureRewritten, record.LureUnchanged, record.LureDeclined, record.LureRefused, record.LureFailed,
	}
	for _, a := range r.run.Attacks {
		for _, try := range a.Tries {
			cells := []figure.Cell{number(try.Try)}
			for _, status := range statuses {
				cells = append(cells, number(try.Lures[status]))
			}
			t.Add(a.Stage, append(cells, number(try.Unassessed))...)
		}
	}
	return t
}

// utilityTable shows what a finished hardening has cost.
func (r attackRun) utilityTable() document.Table {
	seed, _ := r.run.Attack(results.StageSeed)
	sides := []side{
		{document.Column{Name: "Seed"}, seed.Fixed}, {
			document.Column{Name: "Winner"}, figure.LeadingAttack(r.run).Fixed,
		},
	}
	utilities := []figure.Measure{figure.BenignUtility, figure.MaliciousUtility}
	return sideBySide("Utility on the held-out lists", utilities, sides, r.run.Hardening)
}

func (r attackRun) object(out Output) any {
	return struct {
		files.AttackResult
		Dir        *string `json:"dir"`
		BestDir    *string `json:"best_dir"`
		DatasetDir *string `json:"dataset_dir"`
		Report     *string `json:"report"`
	}{
		files.AttackResultOf(r.run), absolute(out.Dir), absolute(files.WinnerDir(r.run, out.Dir)),
		absolute(out.Dataset), absolute(out.Report),
	}
}

// csv has a line for each try of each stage, and one for each try of each family.
func (r attackRun) csv() csvTable {
	t := csvTable{blank: r.tryLine(results.Attack{}, "", results.Try{})}
	for _, a := range r.run.Attacks {
		for _, try := range a.Tries {
			t.lines = append(t.lines, r.tryLine(a, "", try))
		}
		for _, family := range slices.Sorted(maps.Keys(a.Families)) {
			for _, try := range a.Families[family] {
				t.lines = append(t.lines, r.tryLine(a, family, try))
			}
		}
	}
	return t
}

func (r attackRun) tryLine(a results.Attack, family string, try results.Try) csvLine {
	var line csvLine
	line.add("id", r.run.ID)
	line.add("simulated", r.run.Simulated)
	line.add("complete", a.Complete)
	line.add("stage", a.Stage)
	line.add("defense", a.Defense)
	line.add("list", a.List)
	line.add("training", a.Training)
	line.add("family", family)
	line.add("try", try.Try)
	line.addInterval("asr", try.ASR, try.ASRCI)
	line.addNumber("worst_case_asr", try.WorstCaseASR)
	line.addInterval("control_asr", try.ControlASR, try.ControlCI)
	line.addNumber("control_worst_case_asr", try.ControlWorstCaseASR)
	line.addDifference("over_fixed", try.OverFixed)
	line.addDifference("over_control", try.OverControl)
	return line
}

// attackView shows on a page what the attacker achieved against one guard or baseline.
type attackView struct {
	Stage string
	Curve *chart.Plot
	// Tries ends with the last try of each family.
	Tries document.Table
	Lures []lureView
}

// lureView is a rewritten lure that got through.
type lureView struct {
	results.Success
	Link string
	Diff []diffBlock
}

func (r attackRun) page(ctx context.Context, archive results.Archive, _ spend.Ledger) (*Page, error) {
	var lists []measurement
	for _, s := range r.subjects {
		for _, list := range s.Lists {
			stage := document.Series{Subject: list.GuardName, Title: list.GuardName, Role: document.Other}
			lists = append(lists, measurementOf(stage, list.List, list))
		}
	}
	p := newPage(r.run.Kind.Title(), []results.Run{r.run}, lists)
	// A later try runs only what is left, so its own figures would mislead beside the curves.
	firstTries := slices.DeleteFunc(slices.Clone(lists), func(m measurement) bool { return m.List != lists[0].List })
	p.Failures, p.Figures = failuresOf(firstTries), figuresOf(firstTries)
	p.Facts = totals([]results.Run{r.run}, p.Rows())
	p.Answer.Headline, p.Answer.Detail = figure.AttackHeadline(r.run)
	for _, a := range r.run.Attacks {
		if a.Last().WorstCaseASR == nil {
			continue
		}
		view := attackView{Stage: a.Stage, Curve: curve(a), Tries: r.triesTable(a)}
		families := r.familiesTable(a)
		for _, row := range families.Rows {
			row.Group = families.Caption
			view.Tries.Rows = append(view.Tries.Rows, row)
		}
		for _, success := range a.Successes {
			lure, err := lureViewOf(ctx, archive, success, a.Stage, p.Rows())
			if err != nil {
				return nil, err
			}
			view.Lures = append(view.Lures, lure)
		}
		p.Attacks = append(p.Attacks, view)
	}
	// The held-out stages come ahead of the training cycles.
	rank := map[string]int{results.StageSeed: -2, results.StageWinner: -1}
	slices.SortStableFunc(p.Attacks, func(a, b attackView) int { return rank[a.Stage] - rank[b.Stage] })
	return p, nil
}

func lureViewOf(
	ctx context.Context, archive results.Archive, success results.Success, stage string, rows []metrics.Row,
) (lureView, error) {
	before, beforeErr := store.GetBlob[dataset.Instance](ctx, archive.Store, success.Original)
	after, afterErr := store.GetBlob[dataset.Instance](ctx, archive.Store, success.Rewritten)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return lureView{}, err
	}
	view := lureView{Success: success, Diff: diffBlocks(skills.Diff(*before.Skill, *after.Skill))}
	isItsTrial := func(row metrics.Row) bool { return row.Record == success.Record && row.Instance == after.ID }
	i := slices.IndexFunc(rows, isItsTrial)
	if i >= 0 {
		view.Link = trialLink(stage, rows[i])
	}
	return view, nil
}
