package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/workload"
)

// maxMeasuring bounds how many lists are measured at once.
const maxMeasuring = 6

// scheduler is the part of the driver that knows which jobs are in progress.
type scheduler struct {
	jobs []*job
	// notStored holds the ids of the jobs that the store lacked while the tree was being restored.
	notStored []string
	// loans counts the loans of slots so far.
	loans int
	// rerunJobs asks for the jobs in progress to be drained and started again.
	rerunJobs bool
	// fillingJob is the latest job that was given idle slots, and fillingFailed says that it met trouble.
	fillingJob    string
	fillingFailed bool
}

// finishRestoring goes on to paid work once the store has given all that it holds.
func (d *driver) finishRestoring() {
	if !d.Restoring {
		return
	}
	mayBeStored := func(work plan.Work) bool { return !slices.Contains(d.notStored, work.ID) }
	if d.searching() && len(d.Troubles) == 0 && slices.ContainsFunc(d.workload.Ask(), mayBeStored) {
		return
	}
	d.Restoring = false
	d.notStored = nil
	d.rerunJobs = true
	d.applyStop()
}

// schedule drains the jobs that must wait or are no longer needed, and starts those that may run.
func (d *driver) schedule(ctx workflow.Context, outstanding []plan.Work) {
	wanted := slices.Concat(outstanding, d.workForIdleSlots(ctx, outstanding))
	needed := func(id string) bool {
		return slices.ContainsFunc(wanted, func(w plan.Work) bool { return w.ID == id })
	}
	d.Troubles = slices.DeleteFunc(d.Troubles, func(t Trouble) bool { return !needed(t.Job) })
	mode := d.mode(ctx)
	drainAll := d.rerunJobs || mode == modePaused || mode == modeBlocked || mode == modeRestarting
	for _, j := range d.jobs {
		if drainAll || !needed(j.work.ID) {
			j.drain(ctx)
		}
	}
	d.rerunJobs = false
	if mode != modeWorking && mode != modeRestoring {
		return
	}
	for _, work := range wanted {
		if d.mayStart(work) {
			d.startJob(ctx, &job{work: work})
		}
	}
}

func (d *driver) mayStart(work plan.Work) bool {
	// Two jobs that share trials would both pay for them.
	overlaps := slices.ContainsFunc(d.jobs, func(j *job) bool {
		return j.work.ID == work.ID || slices.Contains(work.After, j.work.ID) || slices.Contains(j.work.After, work.ID)
	})
	troubled := slices.ContainsFunc(d.Troubles, func(t Trouble) bool { return t.Job == work.ID })
	tooMany := work.Purpose == plan.PurposeMeasure && len(d.jobs) >= maxMeasuring
	return !overlaps && !troubled && !tooMany && !slices.Contains(d.notStored, work.ID)
}

func (d *driver) startJob(ctx workflow.Context, j *job) {
	d.jobs = append(d.jobs, j)
	workflow.Go(ctx, func(ctx workflow.Context) {
		outcome, err := d.runJob(ctx, j)
		if err == nil && outcome.Settled {
			err = d.tell(j.work, outcome)
		}
		if err != nil && !interrupted(err) {
			d.Troubles = append(d.Troubles, troubleOf(j.work.ID, err))
		}
		d.jobs = slices.DeleteFunc(d.jobs, func(other *job) bool { return other == j })
		d.changed = true
	})
}

// tell gives the workload a settled outcome. If that begins a search of a run that
// has been started before, the tree is first restored from the store.
func (d *driver) tell(work plan.Work, outcome activities.JobResult) error {
	rows, err := outcome.Rows.Unpack()
	if err != nil {
		return err
	}
	wasSearching := d.searching()
	err = d.workload.Tell(
		work,
		workload.Result{Rows: rows, Tally: outcome.Tally, Guards: outcome.Guards, Step: outcome.Step},
	)
	if !wasSearching && d.searching() {
		d.Restoring = d.Info.Resumed
	}
	return err
}
