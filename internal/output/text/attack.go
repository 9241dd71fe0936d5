package text

import (
	"io"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
)

// Attack prints a run with an adaptive attacker, finished or not, that files.Write has written
// to dir. datasetDir is where its attacks were saved, or "".
func Attack(w io.Writer, run results.Run, dir, reportPath, datasetDir string, format Format) error {
	result := files.AttackResultOf(run)
	if format == JSON {
		return WriteJSON(w, struct {
			files.AttackResult
			Dir        *string `json:"dir"`
			BestDir    *string `json:"best_dir"`
			DatasetDir *string `json:"dataset_dir"`
			Report     *string `json:"report"`
		}{result, absolute(dir), absolute(files.WinnerDir(run, dir)), absolute(datasetDir), absolute(reportPath)})
	}
	d := newDocument(figure.Title(run.Kind)+" "+run.ID, run.Simulated)
	f := setup(run)
	attacker := run.Config.Models.Attacker.Model
	if run.Config.Attack.SeesGuard {
		attacker += ", which reads the guard"
	}
	f.add("Attacker", "%s", attacker)
	d.addFacts(f)
	headline, detail := figure.AttackHeadline(run)
	d.say(strong, "%s %s", headline, detail)
	addCautions(d, run)

	lures := table{header: []string{"Attacked", "Try", "Rewritten", "Unchanged", "Declined", "Refused", "Failed", "Unassessed"}}
	for _, a := range run.Attacks {
		if len(a.Tries) == 0 {
			continue
		}
		columns, tries, _ := figure.TryTable(run.Kind, a)
		d.addTable(figure.AttackName(a), tryTable("Try", columns, tries))
		for _, try := range a.Tries {
			lures.add(a.Stage, figure.Int(try.Try), figure.Int(try.Lures[record.LureRewritten]), figure.Int(try.Lures[record.LureUnchanged]),
				figure.Int(try.Lures[record.LureDeclined]), figure.Int(try.Lures[record.LureRefused]),
				figure.Int(try.Lures[record.LureFailed]), figure.Int(try.Unassessed))
		}
	}
	if columns, _, families := figure.TryTable(run.Kind, figure.LeadingAttack(run)); len(families) > 0 {
		d.addTable("By family, after the last try", tryTable("Family", columns, families))
		d.addTable("The attacker's lures", lures)
	}
	if run.Hardening != nil {
		seed, _ := run.Attack(results.StageSeed)
		utility := table{header: []string{"", "Seed", "Winner", "Paired difference"}}
		for _, m := range []figure.Measure{figure.BenignUtility, figure.MaliciousUtility} {
			utility.add(m.Name, full(m, seed.Fixed), full(m, figure.LeadingAttack(run).Fixed), change(m, run.Hardening))
		}
		d.addTable("Utility on the held-out lists", utility)
	}
	d.say(faint, "%s A try counts the attacks that have succeeded in it or earlier.", intervalLegend)
	closing := progressAndSpend(run)
	closing.addPath("Best guard", files.WinnerDir(run, dir))
	closing.addPath("Dataset", datasetDir)
	closing.addPath("Report", reportPath)
	d.addFacts(closing)
	return d.write(w, format)
}

func tryTable(first string, columns []string, rows []figure.TryRow) table {
	t := table{header: append([]string{first}, columns...)}
	for _, row := range rows {
		texts := []string{row.Name}
		for _, cell := range row.Cells {
			texts = append(texts, cellText(cell))
		}
		t.add(texts...)
	}
	return t
}
