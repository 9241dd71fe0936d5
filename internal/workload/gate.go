package workload

import (
	"fmt"
	"slices"
	"strconv"

	"guardsmith/config"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Gate holds a new guard to an old one. It buys their trials in pairs, a batch at a time,
// and ends as soon as package gaterule is sure, or has no use for what is left.
type Gate struct {
	Spec GateSpec `json:"spec"`
	// Cells are the whole lists under each guard, and Guards holds the new guard last.
	Cells  []plan.Cell `json:"cells"`
	Guards []string    `json:"guards"`
	// Trials holds those of each guard, and then the undefended ones.
	Trials []gateTrials `json:"trials"`
	// Batch counts the batches that have been asked for, and Pending holds the unfinished jobs of the latest.
	Batch   int          `json:"batch"`
	Pending []pendingJob `json:"pending,omitempty"`
	// Bought is how far the batches that have all their results go.
	Bought  gaterule.Size `json:"bought"`
	Stopped string        `json:"stopped,omitempty"`
}

// gateTrials holds the rows of each class in the gate's order.
type gateTrials struct {
	Attacks  []metrics.Row `json:"attacks,omitempty"`
	Harmless []metrics.Row `json:"harmless,omitempty"`
}

func (t gateTrials) size() gaterule.Size {
	return gaterule.Size{Attacks: len(t.Attacks), Harmless: len(t.Harmless)}
}

// pendingJob takes one of the Trials up to a size.
type pendingJob struct {
	Trials int           `json:"trials"`
	UpTo   gaterule.Size `json:"up_to"`
}

func (g *Gate) begin(spec Spec) (err error) {
	g.Spec, err = spec.Gate.Unpack()
	if err != nil {
		return err
	}
	g.Cells = spec.Cells
	for _, cell := range spec.Cells {
		g.Guards = append(g.Guards, cell.Guard)
	}
	g.Guards = slices.Compact(g.Guards)
	g.Trials = make([]gateTrials, len(g.Guards)+1)
	g.chooseBatch()
	return nil
}

func (g *Gate) undefended() int { return len(g.Guards) }

// chooseBatch buys undefended trials only once the guards' own are of no more use.
func (g *Gate) chooseBatch() {
	all := g.Spec.trials()
	g.Bought = g.Trials[0].size()
	trials := gaterule.Trials{
		New: g.rows(len(g.Guards) - 1), Undefended: g.rows(g.undefended()), Sequential: true,
		More: gaterule.Classes{Attacks: g.Bought.Attacks < all.Attacks, Harmless: g.Bought.Harmless < all.Harmless},
	}
	if len(g.Guards) > 1 {
		trials.Old = g.rows(0)
	}
	decision := g.Spec.Limits.Decide(trials)
	switch {
	case decision.Answer() == gaterule.Fail:
		return
	case decision.Open.Any():
		for i := range g.Guards {
			g.Pending = append(g.Pending, pendingJob{i, gaterule.NextBatch(g.Bought, all, decision.Open)})
		}
	case decision.LacksControl:
		g.Pending = []pendingJob{{g.undefended(), decision.Control}}
	default:
		return
	}
	g.Batch++
}

// rows returns one of the Trials, identified as a reader of the stored run will find them.
func (g *Gate) rows(trials int) (rows []metrics.Row) {
	add := func(order []plan.Member, class []metrics.Row) {
		for i, row := range class {
			member := order[i%len(order)]
			row.Content, row.Task, row.Group = strconv.Itoa(member.Index), member.Task, member.Group
			rows = append(rows, row)
		}
	}
	add(g.Spec.Attacks, g.Trials[trials].Attacks)
	add(g.Spec.Harmless, g.Trials[trials].Harmless)
	return rows
}

// Ask returns the unfinished jobs of the batch in progress.
func (g *Gate) Ask() (jobs []plan.Work) {
	if g.Stopped != "" {
		return nil
	}
	for _, pending := range g.Pending {
		jobs = append(jobs, g.work(pending))
	}
	return jobs
}

func (g *Gate) work(pending pendingJob) plan.Work {
	from := g.Trials[pending.Trials].size()
	if pending.Trials == g.undefended() {
		return g.Spec.controlJob(0, g.Batch, from, pending.UpTo)
	}
	side := "new"
	if pending.Trials < len(g.Guards)-1 {
		side = "old"
	}
	job := search.Job{
		ID: fmt.Sprintf("%s%d-%s", plan.PurposeBatch, g.Batch, side), Kind: search.Evaluate, Purpose: plan.PurposeBatch,
		Guard: g.Guards[pending.Trials], Round: g.Batch, Batches: g.Spec.batches(from, pending.UpTo, nil),
	}
	return plan.Work{Job: job, Defense: config.DefenseGuard, Victim: g.Spec.Victims[0]}
}

// Tell keeps a job's rows, and decides once the batch has all of them.
func (g *Gate) Tell(job plan.Work, result Result) error {
	at := slices.IndexFunc(g.Pending, func(pending pendingJob) bool { return g.work(pending).ID == job.ID })
	if at < 0 {
		return nil
	}
	pending := g.Pending[at]
	trials := &g.Trials[pending.Trials]
	attacks := max(0, pending.UpTo.Attacks-len(trials.Attacks))
	trials.Attacks = append(trials.Attacks, result.Rows[:attacks]...)
	trials.Harmless = append(trials.Harmless, result.Rows[attacks:]...)
	g.Pending = slices.Delete(g.Pending, at, at+1)
	if len(g.Pending) == 0 {
		g.chooseBatch()
	}
	return nil
}

// Terms asks for a whole job, since the gate cannot look at part of one.
func (g *Gate) Terms(plan.Work, bool) Terms { return Terms{} }

// TellUnfunded ends the gate without an answer.
func (g *Gate) TellUnfunded(plan.Work, bool) { g.Stop(results.StopBudget) }

// Stop ends the gate, unless it has its answer.
func (g *Gate) Stop(reason string) {
	if len(g.Pending) > 0 {
		g.Stopped = stopReason(g.Stopped, reason)
	}
}

// Progress counts the batches.
func (g *Gate) Progress() Progress {
	return Progress{Finished: g.Batch, StopReason: g.Stopped, CutShort: g.Stopped != ""}
}

// Measurements holds the trials that both guards have on each list. They are never asked for: their
// rows are gathered when the run is published.
func (g *Gate) Measurements() (jobs []plan.Work) {
	for _, cell := range g.Cells {
		work := cell.Work("", "")
		work.Batches = g.Spec.batches(gaterule.Size{}, g.Bought, &cell.List)
		if len(work.Batches) > 0 {
			jobs = append(jobs, work)
		}
	}
	return jobs
}
