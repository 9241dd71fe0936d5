package present

import (
	"context"
	"slices"
	"strings"

	"guardsmith/internal/gaterule"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
)

// gateRun is an evaluation of an old and a new guard on as much of the lists as a gate needed.
type gateRun struct{ evaluation }

func showGate(view *runview.View) (shown, error) {
	subjects, err := view.Subjects()
	return gateRun{evaluation{view, subjects}}, err
}

func (g gateRun) document(out Output) *document.Document {
	run := g.view.Run
	d := newDocument(run)
	d.Add(g.setupFacts())
	var sides []side
	bought := 0
	for _, subject := range g.subjects {
		pool := runview.Join(runview.AllLists, subject.Lists)
		sides = append(sides, side{document.Column{Name: pool.GuardName}, *pool.Metrics})
		bought = len(pool.Rows)
	}
	if len(sides) > 0 {
		all := g.view.Plan.GateTrials()
		whole := all.Attacks + all.Harmless
		d.Add(scorecard("On "+figure.Int(bought)+" of the lists' "+figure.Count(whole, "trial"), sides, nil))
	}
	g.addEnding(d, out)
	return d
}

// page is an evaluation's, under the gate's answer.
func (g gateRun) page(ctx context.Context, archive results.Archive, ledger spend.Ledger) (*Page, error) {
	p, err := g.evaluation.page(ctx, archive, ledger)
	if err != nil || g.view.Run.Phase != results.PhaseDone {
		return p, err
	}
	result, err := gate.AsRun(ctx, archive, g.view)
	if err != nil {
		return nil, err
	}
	p.Answer.Headline = gateHeadlines[result.Answer]
	p.Answer.Cautions = slices.Concat(result.Failures, result.WouldSettle, result.Cautions, p.Answer.Cautions)
	return p, nil
}

var gateHeadlines = map[gaterule.Answer]string{
	gaterule.Pass:       "The gate passed.",
	gaterule.Fail:       "The gate failed.",
	gaterule.CannotTell: "The gate cannot tell.",
}

// addGate shows each condition, the age of the trials and the answer. The result may be nil.
func addGate(d *document.Document, result *gate.Result) {
	if result == nil {
		return
	}
	for _, conditions := range groupBy(result.Conditions, func(c gate.Condition) string { return c.Subject }) {
		t := document.NewTable("Gate: "+conditions[0].Subject, "Condition", "Measured", "Limit", "Met")
		for _, c := range conditions {
			name := strings.TrimPrefix(gate.Name(c.Condition), "the ")
			t.Add(strings.ToUpper(name[:1])+name[1:],
				gate.Measured(c.Finding), figure.Cell{Value: gate.Limit(c.Condition)}, figure.Cell{Value: met(c.Finding)})
		}
		d.Add(t)
	}
	text := gateHeadlines[result.Answer]
	if result.Trials != nil {
		text += " " + result.Trials.String()
	}
	d.Say(document.Strong, text)
	for _, caution := range result.Cautions {
		d.Say(document.Warning, caution)
	}
}

func met(f gaterule.Finding) string {
	switch {
	case f.Answer == gaterule.Fail:
		return "no"
	case f.Answer == gaterule.CannotTell:
		return "unsure"
	case f.SurelyMet():
		return "yes"
	default:
		return "as measured"
	}
}
