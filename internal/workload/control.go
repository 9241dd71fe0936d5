package workload

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// control buys the undefended trials that an evaluation's gate turns out to need, once its lists are measured.
type control struct {
	Spec GateSpec `json:"spec"`
	// Subjects sums the gated lists of each guard or baseline.
	Subjects []gatedSubject `json:"subjects,omitempty"`
	// Undefended follows the Spec's victims.
	Undefended []undefendedTrials `json:"undefended"`
}

type gatedSubject struct {
	Victim  results.Victim `json:"victim,omitzero"`
	Defense string         `json:"defense"`
	Guard   string         `json:"guard"`
	Tally   metrics.Tally  `json:"tally"`
}

type undefendedTrials struct {
	Batches int           `json:"batches"`
	Bought  gaterule.Size `json:"bought"`
	Tally   metrics.Tally `json:"tally"`
}

// newControl returns nil for an evaluation without a gate, and for one that measures no defence among its cells.
func newControl(spec Spec) (*control, error) {
	isUndefended := func(cell plan.Cell) bool { return cell.Defense == config.DefenseNone }
	if len(spec.Gate) == 0 || slices.ContainsFunc(spec.Cells, isUndefended) {
		return nil, nil
	}
	gate, err := spec.Gate.Unpack()
	return &control{Spec: gate, Undefended: make([]undefendedTrials, len(gate.Victims))}, err
}

func (c *control) tellMeasurement(job plan.Work, tally *metrics.Tally) {
	if tally == nil || !slices.Contains(c.Spec.Lists, job.List) {
		return
	}
	at := slices.IndexFunc(c.Subjects, func(s gatedSubject) bool {
		return s.Victim == job.Victim && s.Defense == job.Defense && s.Guard == job.Guard
	})
	if at < 0 {
		at = len(c.Subjects)
		c.Subjects = append(c.Subjects, gatedSubject{Victim: job.Victim, Defense: job.Defense, Guard: job.Guard})
	}
	c.Subjects[at].Tally.Merge(*tally)
}

// wanted is the most that any of a victim's subjects wants, and no less than has been bought.
func (c *control) wanted(victim int) gaterule.Size {
	undefended := c.Undefended[victim]
	wanted := undefended.Bought
	for _, subject := range c.Subjects {
		if subject.Victim == c.Spec.Victims[victim] {
			own := c.Spec.Limits.Control(subject.Tally.Metrics(1), undefended.Tally.Metrics(1), c.Spec.instances()).Wanted()
			wanted = gaterule.Size{Attacks: max(wanted.Attacks, own.Attacks), Harmless: max(wanted.Harmless, own.Harmless)}
		}
	}
	return wanted
}

func (c *control) ask() (jobs []plan.Work) {
	for victim, undefended := range c.Undefended {
		wanted := c.wanted(victim)
		if wanted != undefended.Bought {
			jobs = append(jobs, c.Spec.controlJob(victim, undefended.Batches+1, undefended.Bought, wanted))
		}
	}
	return jobs
}

func (c *control) tell(job plan.Work, rows []metrics.Row) {
	victim := slices.Index(c.Spec.Victims, job.Victim)
	undefended := &c.Undefended[victim]
	if job.Round != undefended.Batches+1 {
		return
	}
	undefended.Bought = c.wanted(victim)
	undefended.Batches++
	for _, row := range rows {
		undefended.Tally.Add(row)
	}
}
