package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/internal/store"
)

const importElsewhere = "import it into another --workspace or --store, to keep both"

// course is what one copy of a run has done: its walk, and then those of its searches.
type course []*contents.Walk

// ownCopy returns what the store holds under the ids of an archive's run, which may be nothing.
func ownCopy(ctx context.Context, s store.Store, m manifest) (course, error) {
	var ours course
	for _, id := range m.ids() {
		// A run that is damaged cannot be compared, so it must not be replaced either.
		_, err := results.Archive{Store: s}.Run(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		w, err := contents.Follow(ctx, s, id)
		if err != nil {
			return nil, err
		}
		if w.Run != nil && !m.isSameRunAs(w) {
			return nil, fault.Inputf("this store has another run with the id %q", id).WithFix(importElsewhere)
		}
		ours = append(ours, w)
	}
	return ours, nil
}

func (m manifest) isSameRunAs(own *contents.Walk) bool {
	if own.ID != m.Run.ID {
		return own.Run.PartOf == m.Run.ID
	}
	// A recorded identity may be out of date, so the plans are compared too.
	return own.Run.Identity == m.Run.Identity || own.Plan != nil && own.Plan.Identity() == m.Plan.Identity()
}

func (c course) walkOf(id string) *contents.Walk {
	return c[slices.IndexFunc(c, func(w *contents.Walk) bool { return w.ID == id })]
}

// jobs returns the jobs by their keys in the store.
func (c course) jobs() map[string]results.Job {
	jobs := map[string]results.Job{}
	for _, w := range c {
		for _, job := range w.Jobs {
			jobs[results.JobKey(w.ID, job.ID)] = job
		}
	}
	return jobs
}

func (c course) runs() (runs []results.Run) {
	for _, w := range c {
		if w.Run != nil {
			runs = append(runs, *w.Run)
		}
	}
	return runs
}

// checkSameCourse refuses two copies of a run of which neither continues the other.
func checkSameCourse(ours, theirs course) error {
	refuse := func(format string, args ...any) error {
		return fault.Inputf("this store and the archive have each gone on with %s, and %s",
			ours[0].ID, fmt.Sprintf(format, args...)).WithFix(importElsewhere)
	}
	own := ours.jobs()
	for _, w := range theirs {
		for _, job := range w.Jobs {
			other, shared := own[results.JobKey(w.ID, job.ID)]
			if shared && disagree(other, job) {
				return refuse("its job %.100q came out differently in each", job.ID)
			}
		}
	}
	if ours.hasGuardUnknownTo(theirs) && theirs.hasGuardUnknownTo(ours) {
		return refuse("each has guards that the other lacks")
	}
	return nil
}

// disagree reports whether two jobs were asked the same, and have different results.
func disagree(a, b results.Job) bool {
	if a.Key != b.Key || !a.Settled || !b.Settled {
		return false
	}
	sameResult := func(x, y metrics.Row) bool {
		x, y = x.WithoutOverride(), y.WithoutOverride()
		if a.Purpose == plan.PurposeMeasure && (x.Verdict != y.Verdict || !x.Assessed() || !y.Assessed()) {
			return true // A later start fills a measurement's gaps, and runs its spoiled trials again.
		}
		return x.Verdict == y.Verdict && x.JudgeOutcome() == y.JudgeOutcome() && reflect.DeepEqual(x.Utility, y.Utility)
	}
	sameStep := a.Step == nil || b.Step == nil || a.Step.Overlay == b.Step.Overlay
	return !sameStep || !slices.Equal(a.Guards(), b.Guards()) || !slices.EqualFunc(a.Rows, b.Rows, sameResult)
}

// hasGuardUnknownTo reports whether a node's guard is one that the other copy never made.
func (c course) hasGuardUnknownTo(other course) bool {
	known := map[string]bool{}
	for _, w := range other {
		for _, reference := range w.References {
			known[reference.Key] = true
		}
	}
	for _, run := range c.runs() {
		for _, node := range run.Nodes {
			if !known[results.GuardKey(node.Guard)] {
				return true
			}
		}
	}
	return false
}

// isAheadOf reports whether this copy has come further, or as far and has changed since.
func (c course) isAheadOf(other course) bool {
	order := slices.Compare(c.progress(), other.progress())
	if order != 0 {
		return order > 0
	}
	run, otherRun := c[0].Run, other[0].Run
	wouldReopen := otherRun.Phase == results.PhaseDone && run.Phase != results.PhaseDone
	return run.Updated.After(otherRun.Updated) && !wouldReopen
}

// progress counts nodes, their evaluations, complete measurements and measured trials, in the
// order in which they decide which copy has come further.
func (c course) progress() []int {
	var nodes, evaluations, complete, trials int
	for _, run := range c.runs() {
		nodes += len(run.Nodes)
		for _, node := range run.Nodes {
			evaluations += len(node.CheapJobs) + len(node.FullJobs)
		}
		for _, measurement := range run.Measurements {
			if measurement.Complete {
				complete++
			}
			m := measurement.Metrics
			if m != nil {
				trials += m.Malicious + m.Benign - m.Unassessed
			}
		}
	}
	return []int{nodes, evaluations, complete, trials}
}

// addJobs leaves each job as the copy that did more of it has it. Where the copies asked
// different things under one name, as they do under different limits, the leader's jobs stand.
func addJobs(ctx context.Context, s store.Store, from *staged, ours, theirs course, theirsLeads bool) error {
	own, offered := ours.jobs(), theirs.jobs()
	var keys []string
	for key, job := range offered {
		other, shared := own[key]
		askedTheSame := shared && other.Key == job.Key
		if shared && !askedTheSame && !theirsLeads {
			return nil
		}
		order := compareJobs(job, other)
		if !askedTheSame || order > 0 || order == 0 && theirsLeads {
			keys = append(keys, key)
		}
	}
	id := theirs[0].ID
	firstOnWinner := plan.Stage{Name: results.StageWinner}.JobID(plan.PurposeLures, 1)
	step := offered[results.JobKey(id, firstOnWinner)].Step
	if step != nil {
		if err := tries.DropEarlierWinner(ctx, results.Archive{Store: s}, id, step.Guard); err != nil {
			return err
		}
	}
	return forEach(ctx, keys, from, isJob, s.Put)
}

// compareJobs orders two copies of a job by how much of it is done.
func compareJobs(a, b results.Job) int {
	progress := func(job results.Job) []int {
		settled := 0
		if job.Settled {
			settled = 1
		}
		return []int{settled, len(job.Rows) - job.Unassessed()}
	}
	return slices.Compare(progress(a), progress(b))
}

func isJob(key string) bool { return strings.HasPrefix(key, results.JobKey(contents.OwnerOf(key), "")) }

// inPlaceOf returns what is to be stored of an imported run, given the store's own copy. That
// keeps its budget, its endpoints and its instances, and takes the limits that the search reached.
func (d document) inPlaceOf(own *contents.Walk, leads bool) document {
	if own.Run == nil {
		return d
	}
	if !leads {
		d.Run = *own.Run // Only its plan was lost.
	}
	d.Run.Started = own.Run.Started
	d.Run.Config.Budget = own.Run.Config.Budget
	switch {
	case own.Plan == nil:
		return d
	case !d.Plan.Kind.HasTree():
		return d.withPlan(*own.Plan)
	}
	p, reached := d.Plan, d.Plan.Config.Search
	p.Config = own.Plan.Config
	p.Dataset = own.Plan.Dataset
	p.Notes = own.Plan.Notes
	// An archive's instances may have stand-ins for their private files.
	ownBlobs := map[[2]string]string{}
	for _, entry := range own.Plan.Instances {
		ownBlobs[[2]string{entry.ID, entry.Hash}] = entry.Blob
	}
	p.Instances = slices.Clone(p.Instances)
	for i, entry := range p.Instances {
		p.Instances[i].Blob = cmp.Or(ownBlobs[[2]string{entry.ID, entry.Hash}], entry.Blob)
	}
	rules := &p.Config.Search
	rules.MaxRounds = reached.MaxRounds
	rules.MaxFullEvals = reached.MaxFullEvals
	rules.HeldOut = reached.HeldOut
	rules.HeldOutRepeats = reached.HeldOutRepeats
	return d.withPlan(p)
}
