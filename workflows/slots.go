package workflows

import (
	"encoding/json"
	"slices"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/plan"
)

// A run has `jobs` slots, and each trial in flight holds one. The parent lends them to its
// evaluations, the oldest first, and an evaluation returns those that it has no more use for.
// So the limit holds whatever the number of evaluations, agents and workers.
const (
	// slotsSignal carries a loan: to an evaluation when it changes, and back when slots are returned.
	slotsSignal = "slots"
	// returnsPerLoan bounds the signals that one evaluation adds to its parent's history.
	returnsPerLoan = 8
)

// loan is the slots of one evaluation. Its counts only grow, so a repeated signal changes nothing.
type loan struct {
	// Number tells the loan from that of an earlier child of the same job.
	Number   int `json:"number"`
	Lent     int `json:"lent"`
	Returned int `json:"returned,omitempty"`
	// Recalled means that another evaluation is short of slots. Until then, none is returned early.
	Recalled bool `json:"recalled,omitempty"`
}

func (l *loan) held() int { return l.Lent - l.Returned }

// slotsWanted is how many more slots a job's evaluation could use.
func (d *driver) slotsWanted(j *job) int {
	if j.loan == nil || j.draining || j.loan.Returned > 0 {
		return 0
	}
	if j.work.Purpose == plan.PurposeMeasure {
		// Only the plan knows how long a list is.
		return d.Info.Jobs - j.loan.Lent
	}
	return min(d.Info.Jobs, j.work.Trials()) - j.loan.Lent
}

func (d *driver) freeSlots() int {
	free := d.Info.Jobs
	for _, j := range d.jobs {
		if j.loan != nil {
			free -= j.loan.held()
		}
	}
	return free
}

// openLoan returns the loan that a job's child starts with.
func (d *driver) openLoan(ctx workflow.Context, j *job) loan {
	d.loans++
	j.loan, j.childStarted = &loan{Number: d.loans}, false
	d.lendSlots(ctx)
	j.loanSent = *j.loan
	return *j.loan
}

// lendSlots shares out the free slots, and tells each child whose loan has changed.
func (d *driver) lendSlots(ctx workflow.Context) {
	borrowers := slices.DeleteFunc(slices.Clone(d.jobs), func(j *job) bool { return j.loan == nil })
	needed := slices.DeleteFunc(slices.Clone(borrowers), d.fillsIdleSlots)
	filling := slices.DeleteFunc(slices.Clone(borrowers), func(j *job) bool { return !d.fillsIdleSlots(j) })
	for _, j := range slices.Concat(needed, filling) {
		j.loan.Lent += min(d.slotsWanted(j), d.freeSlots())
	}
	isShort := func(j *job) bool { return d.slotsWanted(j) > 0 }
	for _, j := range filling {
		if j.loan.held() > 0 && slices.ContainsFunc(needed, isShort) {
			j.drain(ctx)
		}
	}
	for _, j := range borrowers {
		if slices.ContainsFunc(borrowers, func(other *job) bool { return other != j && isShort(other) }) {
			j.loan.Recalled = true
		}
		if j.childStarted && (j.loan.Lent != j.loanSent.Lent || j.loan.Recalled != j.loanSent.Recalled) {
			j.loanSent = *j.loan
			// The only failure is a child that has ended, and its slots are then free.
			workflow.SignalExternalWorkflow(ctx, d.childID(j), "", slotsSignal, j.loanSent)
		}
	}
}

// takeSlotsBack handles an evaluation's slotsSignal.
func (d *driver) takeSlotsBack(input []byte) {
	var returned loan
	if json.Unmarshal(input, &returned) != nil {
		return
	}
	for _, j := range d.jobs {
		if j.loan != nil && j.loan.Number == returned.Number {
			j.loan.Returned = min(j.loan.Lent, max(j.loan.Returned, returned.Returned))
		}
	}
}

// awaitOrphans holds the evaluations back until those that a reset or a termination left
// running have ended. Their trials hold slots, and belong in the run's count.
func (d *driver) awaitOrphans(ctx workflow.Context) {
	if !d.MayHaveOrphans {
		return
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		ctx = bookkeeping(ctx, true, "Wait for the trials of an earlier start")
		in := activities.DrainOrphansInput{Ref: d.ref(), Signal: drainSignal}
		var finishedTrials int
		// A fault of the store is reported by the work that needs it.
		if workflow.ExecuteActivity(ctx, activity.DrainOrphans, in).Get(ctx, &finishedTrials) == nil {
			d.countLateTrials(finishedTrials)
		}
		d.MayHaveOrphans, d.changed = false, true
	})
}

// fillsIdleSlots reports whether a job runs only because the search leaves slots idle.
func (d *driver) fillsIdleSlots(j *job) bool {
	return j.work.ID == d.fillingJob && d.searching()
}

// keepLoan takes the slots that the parent sends, and returns those that are spare.
func (e *evaluation) keepLoan(ctx workflow.Context) {
	fromParent := workflow.GetSignalChannel(ctx, slotsSignal)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			await(ctx, func() bool { return fromParent.Len() > 0 || e.slotsToReturn() > 0 })
			e.receiveSlots(ctx)
			spare := e.slotsToReturn()
			if spare > 0 {
				e.Loan.Returned += spare
				workflow.SignalExternalWorkflow(ctx, e.Run, e.Execution, slotsSignal, e.Loan)
			}
		}
	})
}

func (e *evaluation) receiveSlots(ctx workflow.Context) {
	var sent loan
	for workflow.GetSignalChannel(ctx, slotsSignal).ReceiveAsync(&sent) {
		if sent.Number == e.Loan.Number {
			e.Loan.Lent = max(e.Loan.Lent, sent.Lent)
			e.Loan.Recalled = e.Loan.Recalled || sent.Recalled
		}
	}
}

// slotsToReturn counts the slots that the evaluation will not use again, once they are worth a signal.
func (e *evaluation) slotsToReturn() int {
	if !e.Loan.Recalled || !e.listed {
		return 0
	}
	needed := e.Progress.Running
	if e.trials.Err() == nil {
		needed += e.unstarted
	}
	spare := e.Loan.held() - needed
	if needed > 0 && spare < e.Jobs/returnsPerLoan {
		return 0
	}
	return max(0, spare)
}
