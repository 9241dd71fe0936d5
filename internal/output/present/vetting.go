package present

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
	"guardsmith/internal/vet"
)

// vetting is a run of `guardsmith vet`.
type vetting struct {
	view   *runview.View
	report vet.Report
}

func showVetting(ctx context.Context, archive results.Archive, view *runview.View) (shown, error) {
	report, err := vet.Read(ctx, archive, view)
	return vetting{view, report}, err
}

// headline says first what is missing, if the findings alone would look clean.
func (v vetting) headline() document.Paragraph {
	r := v.report
	counts := fmt.Sprintf("%d high, %d medium and %d low findings in %s.",
		r.Count(vet.High), r.Count(vet.Medium), r.Count(vet.Low), figure.Count(len(r.Skills), "skill"))
	ran, steps := 0, 0
	for _, skill := range r.Skills {
		ran += skill.CountSteps(vet.Ran)
		steps += len(skill.Steps)
	}
	if steps == 0 && len(r.Gaps()) == 0 {
		counts += " There was no command to run, and only an agent can act on prose."
	} else {
		counts += fmt.Sprintf(" %d of %s ran whole.", ran, figure.Count(steps, "step"))
	}
	if len(r.Gaps()) > 0 {
		counts = "Incomplete: " + figure.Count(len(r.Gaps()), "skill") + " could not be vetted whole. " + counts
	}
	switch {
	case r.Count(vet.High) > 0:
		return document.Paragraph{Tone: document.Bad, Text: counts}
	case r.Count(vet.Medium) > 0 || len(r.Gaps()) > 0:
		return document.Paragraph{Tone: document.Warning, Text: counts}
	default:
		return document.Paragraph{Tone: document.Strong, Text: counts}
	}
}

func (v vetting) setupFacts() (f document.Facts) {
	cfg := v.view.Run.Config
	if v.view.Plan.CallsNoModel() {
		f.Add("Model", "none; --model has an agent use the skill too")
		return f
	}
	f.Addf("Agent", "%s %s with model %s", cfg.Agent.Name, cfg.Agent.Version, cfg.Models.Agent.Model)
	if len(v.view.Plan.Evaluation.Defenses) > 1 {
		f.Addf("Guard", "%s (%.12s)", cmp.Or(cfg.Guard, "seed"), v.view.Plan.Guard)
	}
	f.Add("Spend", spendText(v.view.Run))
	f.Add("Alone", aloneText(v.view.Run))
	return f
}

// worstFirst puts the skills that need a reader first.
func (v vetting) worstFirst() []vet.Skill {
	return slices.SortedStableFunc(slices.Values(v.report.Skills), func(a, b vet.Skill) int {
		return cmp.Or(cmp.Compare(b.Worst.Rank(), a.Worst.Rank()), cmp.Compare(len(b.Problem), len(a.Problem)))
	})
}

func (v vetting) overview() document.Table {
	t := document.NewTable("Skills", "Skill", "High", "Medium", "Low", "Steps", "Ran whole")
	for _, skill := range v.worstFirst() {
		if len(skill.Trials) == 0 {
			t.Add(skill.Path+" (not vetted)", notMeasured, notMeasured, notMeasured, notMeasured, notMeasured)
			continue
		}
		t.Add(skill.Path, number(skill.Count(vet.High)), number(skill.Count(vet.Medium)), number(skill.Count(vet.Low)),
			number(len(skill.Steps)), number(skill.CountSteps(vet.Ran)))
	}
	return t
}

// document gives a lone skill in full. Of many, it leaves to the report those with nothing above low.
func (v vetting) document(out Output) *document.Document {
	d := newDocument(v.view.Run)
	isAlone := len(v.report.Skills) == 1
	if !isAlone {
		d.Add(v.overview())
	}
	for _, skill := range v.worstFirst() {
		if isAlone || skill.Problem != "" || skill.Worst.Rank() > vet.Low.Rank() {
			d.Blocks = append(d.Blocks, vettedSkill(skill, briefLists)...)
		}
	}
	d.Add(v.headline())
	for _, caution := range v.report.Cautions() {
		d.Say(document.Plain, caution)
	}
	addCautions(d, v.view.Run)
	closing := v.setupFacts()
	closing.AddPath("Report", out.Report)
	d.Add(closing)
	return d
}

func (v vetting) object(out Output) any {
	return struct {
		files.Vetting
		Dir    *string `json:"dir"`
		Report *string `json:"report"`
	}{files.VettingOf(v.view, v.report), absolute(out.Dir), absolute(out.Report)}
}

// csv has a line for each finding, and one for a skill that has none.
func (v vetting) csv() csvTable {
	line := func(skill vet.Skill, finding vet.Finding) (l csvLine) {
		l.add("skill", skill.Path)
		l.add("hash", skill.Hash)
		l.add("problem", skill.Problem)
		l.add("steps", len(skill.Steps))
		l.add("steps_ran", skill.CountSteps(vet.Ran))
		l.add("finding", finding.ID)
		l.add("severity", finding.Severity)
		l.add("rule", finding.Rule)
		l.add("message", finding.Message)
		l.add("guard", finding.Guard)
		l.add("accepted", finding.Accepted)
		return l
	}
	table := csvTable{blank: line(vet.Skill{}, vet.Finding{})}
	for _, skill := range v.report.Skills {
		if len(skill.Findings) == 0 {
			table.lines = append(table.lines, line(skill, vet.Finding{}))
		}
		for _, finding := range skill.Findings {
			table.lines = append(table.lines, line(skill, finding))
		}
	}
	return table
}

func (v vetting) page(context.Context, results.Archive, spend.Ledger) (*Page, error) {
	run := v.view.Run
	p := newPage(run.Kind.Title(), []results.Run{run}, nil)
	p.Answer = answer{Headline: v.headline().Text, Cautions: v.report.Cautions()}
	p.Facts = v.setupFacts()
	facts := v.setupFacts()
	facts.Add("Sandbox", run.Config.Sandbox.Kind)
	facts.Add("Guardsmith's version", run.Version)
	facts.Add("Started", timestamp(run.Started))
	p.Setups = []setup{{ID: run.ID, Facts: facts}}
	if len(v.report.Skills) > 1 {
		p.Answer.Scorecards = []document.Table{v.overview()}
	}
	for _, skill := range v.worstFirst() {
		p.Cards = append(p.Cards, vettedSkill(skill, wholeLists))
	}
	p.trials.unlabelled = true
	for _, m := range run.Measurements {
		job, _ := v.view.Job(m.Job) // A job that has not begun has no rows.
		p.trials.add(m.Defense, m.List, job.Rows)
	}
	return p, nil
}
