package present

import (
	"fmt"
	"io"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/spend"
)

// groupObject is the JSON of some repeats of a search. Its trials and its spend are their sums.
type groupObject struct {
	Format    int     `json:"format"`
	ID        string  `json:"id"`
	Simulated bool    `json:"simulated"`
	Seeds     []int64 `json:"seeds"`
	// Complete says that there is a complete search for every seed.
	Complete bool                   `json:"complete"`
	Runs     []any                  `json:"runs"`
	HeldOut  *compare.HeldOutSpread `json:"held_out"`
	Trials   results.Trials         `json:"trials"`
	Spend    files.Spend            `json:"spend"`
}

// Group prints the searches that some seeds have so far, of which there must be one. Each has its Output.
func Group(w io.Writer, group runview.Group, seeds []int64, outputs []Output, format text.Format) error {
	total := totalOf(group)
	if format != text.JSON {
		return text.Write(w, groupDocument(group, total, len(seeds)), format)
	}
	object := groupObject{
		Format: files.Format, ID: group.ID, Simulated: total.Simulated, Seeds: seeds,
		Complete: len(group.Searches) == len(seeds), HeldOut: compare.SpreadOf(group),
		Trials: total.Trials, Spend: files.HeaderOf(total).Spend,
	}
	for i, view := range group.Searches {
		s, err := showSearch(view)
		if err != nil {
			return err
		}
		object.Runs = append(object.Runs, s.object(outputs[i]))
		object.Complete = object.Complete && files.HeaderOf(view.Run).Complete
	}
	return text.WriteJSON(w, object)
}

// totalOf is a run with the setup of a group's searches, and the sum of their trials and spend.
func totalOf(group runview.Group) results.Run {
	first := group.Searches[0].Run
	total := results.Run{
		Kind: first.Kind, Simulated: first.Simulated, Dataset: first.Dataset, Config: first.Config,
		Phase: results.PhaseDone, USD: new(float64), Alone: &spend.Alone{USD: new(float64)},
	}
	for _, view := range group.Searches {
		run := view.Run
		total.Trials, total.Paid = total.Trials.Plus(run.Trials), total.Paid.Plus(run.Paid)
		total.USD, total.Alone = spend.AddUSD(total.USD, run.USD), total.Alone.Plus(run.Alone)
	}
	return total
}

func groupDocument(group runview.Group, total results.Run, seeds int) *document.Document {
	d := &document.Document{Title: "Searches " + group.ID, Simulated: total.Simulated}
	d.Add(setupFacts(total))
	t := document.NewTable("Each search on the held-out lists", "Random seed")
	t.Columns = append(t.Columns, document.Column{Name: "Winner"},
		document.Column{Above: "Attack success", Name: "seed"}, document.Column{Above: "Attack success", Name: "winner"},
		document.Column{Above: "Benign utility", Name: "winner"})
	t.Words = 1
	for _, view := range group.Searches {
		var seed, best metrics.Metrics
		if heldOut := view.Run.HeldOut; heldOut != nil {
			seed, best = heldOut.Overall.Seed, heldOut.Overall.Best
		}
		t.Add(fmt.Sprint(view.Run.Config.RandomSeed), figure.Cell{Value: view.Run.Best},
			figure.AttackSuccess.Cell(seed), figure.AttackSuccess.Cell(best), figure.BenignUtility.Cell(best))
	}
	d.Add(t)
	d.Say(document.Faint, intervalLegend)
	addSpread(d, group.ID, compare.SpreadOf(group))
	if len(group.Searches) < seeds {
		d.Say(document.Warning, fmt.Sprintf("Only %d of the %d searches have begun.", len(group.Searches), seeds))
	}
	var cautions [][2]string
	for _, view := range group.Searches {
		for _, caution := range figure.Cautions(view.Run) {
			cautions = append(cautions, [2]string{view.Run.ID, caution})
		}
	}
	for _, same := range groupBy(cautions, func(c [2]string) string { return c[1] }) {
		var ids []string
		for _, caution := range same {
			ids = append(ids, caution[0])
		}
		d.Say(document.Warning, strings.Join(ids, ", ")+": "+same[0][1])
	}
	closing := progressAndSpend(total)
	closing.AddPath("Test", "guardsmith compare "+group.ID)
	closing.AddPath("Reports", "guardsmith report "+group.ID+"-seedN")
	d.Add(closing)
	return d
}

// addSpread shows the mean and the spread of a group's held-out results, if it has any.
func addSpread(d *document.Document, id string, spread *compare.HeldOutSpread) {
	if spread == nil {
		return
	}
	t := document.NewTable(
		"Mean and standard deviation over the searches of "+id,
		"",
		"Seed",
		"Winner",
		"Change",
		"Searches",
	)
	for _, m := range figure.Paired() {
		best := spread.Best[m.Key]
		if best == nil {
			continue
		}
		level := func(x float64) string { return m.Unit.Text(&x) }
		change := func(x float64) string { return m.Unit.Change(&metrics.Difference{Value: x}).Value }
		t.Add(m.Name, spreadCell(m, spread.Seed[m.Key], level), spreadCell(m, best, level),
			spreadCell(m, spread.Difference[m.Key], change), number(best.Searches))
	}
	d.Add(t)
}

func spreadCell(m figure.Measure, s *compare.Spread, write func(float64) string) figure.Cell {
	if s == nil {
		return notMeasured
	}
	cell := figure.Cell{Value: write(s.Mean)}
	if s.SD != nil {
		cell.Remark = "sd " + m.Unit.Digits(*s.SD)
	}
	return cell
}

// addGroups shows the groups of a comparison.
func addGroups(d *document.Document, groups []compare.Group) {
	for _, group := range groups {
		addSpread(d, group.ID, group.HeldOut)
	}
	if len(groups) > 0 {
		d.Say(document.Faint, "The interval of a difference includes the spread between a group's searches. "+
			"That of a group's own figure takes them as repeats.")
	}
}
