package html

import (
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/audit"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// page is all that one report shows.
type page struct {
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
	Facts    []fact
	Search   *searchView
	Attacks  []attackView
	Tradeoff *plot
	Failures failures
	Figures  figureTable
	Setups   []setup

	trials trialIndex
}

// render takes the address from which the page can load a trial's details.
func (p *page) render(detailAddress func(metrics.Row) string) ([]byte, error) {
	return renderDocument(p.Kind+" "+p.Name, "report", p, p.trials.entries(detailAddress))
}

// runPage reads a run of either kind. It adds a search's spending to ledger.
func runPage(ctx context.Context, archive results.Archive, id string, ledger results.Ledger) (p *page, err error) {
	run, err := runview.Run(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	switch {
	case run.Kind == results.KindSearch:
		p, err = searchPage(ctx, archive, run, ledger)
	case run.Kind.HasAttacker():
		p, err = attackPage(ctx, archive, run)
	default:
		p, err = evaluationsPage(ctx, archive, "Evaluation", []results.Run{run})
	}
	if err != nil {
		return nil, err
	}
	p.Answer.Cautions = append(p.Answer.Cautions, figure.Cautions(run)...)
	p.trials.overrides, err = audit.ReadOverrides(ctx, archive.Store)
	return p, err
}

// newPage fills in what every kind of report has.
func newPage(kind, name string, runs []results.Run, measurements []measurement) *page {
	p := &page{Kind: kind, Name: name, Status: "Finished", Failures: failuresOf(measurements), Figures: figuresOf(measurements)}
	for _, run := range runs {
		p.Simulated = p.Simulated || run.Simulated
		p.Setups = append(p.Setups, setupOf(run))
	}
	if i := slices.IndexFunc(runs, func(run results.Run) bool { return run.Phase != results.PhaseDone }); i >= 0 {
		p.Unfinished, p.Status, p.Activity = true, statusText(runs[i]), activityOf(runs[i])
	} else if len(runs) == 1 {
		p.Status = statusText(runs[0])
	}
	for _, c := range measurements {
		p.trials.add(c.Subject, c.List, c.rows)
	}
	return p
}
