package present

import (
	"context"
	"slices"
	"strings"

	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/audit"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
)

// Page is all that one report shows.
type Page struct {
	// Kind is a word such as "Search" or "Comparison", and Name holds the ids.
	Kind, Name string
	Status     string
	Unfinished bool
	// Activity is set for an unfinished run.
	Activity  *activity
	Simulated bool
	Imported  bool
	// Served and TemporalUI are set on a live page.
	Served     bool
	TemporalUI string

	Answer   answer
	Facts    document.Facts
	Search   *searchView
	Attacks  []attackView
	Tradeoff *chart.Plot
	Failures failures
	Figures  document.Table
	// Rules has the hits of each monitor's rules.
	Rules []document.Table
	// Audit is set once a trial has a label.
	Audit  *document.Document
	Setups []setup
	// Cards hold the blocks of each skill of a vetting.
	Cards [][]document.Block

	trials trialIndex
}

// RunPage reads a run of any kind. It adds a search's spending to ledger.
func RunPage(ctx context.Context, archive results.Archive, id string, ledger spend.Ledger) (*Page, error) {
	view, err := runview.Open(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	s, err := show(ctx, archive, view)
	if err != nil {
		return nil, err
	}
	p, err := s.page(ctx, archive, ledger)
	if err != nil {
		return nil, err
	}
	p.Answer.Cautions = append(p.Answer.Cautions, figure.Cautions(view.Run)...)
	p.Audit, err = auditSection(ctx, audit.Of(archive, view))
	if err != nil && !archive.CanOmit(err) {
		return nil, err
	}
	p.trials.overrides, err = audit.ReadOverrides(ctx, archive.Store)
	return p, err
}

// newPage fills in what every kind of report has.
func newPage(kind string, runs []results.Run, measurements []measurement) *Page {
	p := &Page{Kind: kind, Status: "Finished", Failures: failuresOf(measurements), Figures: figuresOf(measurements)}
	p.Rules = ruleTables(measurements)
	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
		p.Simulated = p.Simulated || run.Simulated
		p.Setups = append(p.Setups, setupOf(run))
	}
	p.Name = strings.Join(ids, ", ")
	i := slices.IndexFunc(runs, func(run results.Run) bool { return run.Phase != results.PhaseDone })
	if i >= 0 {
		p.Unfinished = true
		p.Status = statusText(runs[i])
		p.Activity = activityOf(runs[i])
	} else if len(runs) == 1 {
		p.Status = statusText(runs[0])
	}
	for _, c := range measurements {
		p.trials.add(c.Subject, c.List, c.rows)
	}
	return p
}

// ChartFiles returns the page's charts by the names of their files.
func (p *Page) ChartFiles() map[string]*chart.File {
	all := map[string]*chart.File{}
	if len(p.Answer.Forest) > 0 {
		all["attack-success.svg"] = p.Answer.Forest.File()
	}
	if p.Answer.Grid != nil {
		all["grid.svg"] = p.Answer.Grid.File()
	}
	families := p.Failures.heatMap()
	if len(families.Rows) > 0 {
		all["families.svg"] = families.File()
	}
	for _, attack := range p.Attacks {
		all["tries-"+attack.Stage+".svg"] = attack.Curve.File()
	}
	if p.Tradeoff != nil {
		all["safety-utility.svg"] = p.Tradeoff.File()
	}
	if p.Search != nil && p.Search.Progress != nil {
		all["progress.svg"] = p.Search.Progress.File()
	}
	for _, name := range []string{"attack-success.svg", "safety-utility.svg"} {
		if all[name] != nil && p.Answer.ChartCaution != "" {
			all[name].AddNote(p.Answer.ChartCaution)
		}
	}
	for _, file := range all {
		if p.Simulated {
			file.Title += " (simulated)"
		}
		if p.Unfinished {
			file.Title += " (unfinished)"
		}
	}
	return all
}
