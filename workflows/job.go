package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

// job is one attempt at a piece of work. Work that does not settle stays outstanding,
// and its next job does only what is still missing.
type job struct {
	work plan.Work
	// allowance is the part of the budget that is set aside for the job once it is admitted.
	allowance spend.Amount
	admitted  bool
	// resultIfUnfunded stands in for the result if the job cannot be paid for. It is nil
	// where the run cannot do without the job.
	resultIfUnfunded *activities.JobResult
	draining         bool
	// retried means that a retry came while the job was draining.
	// It answers the trouble that the child has yet to report.
	retried bool
	// onDrain asks the step in progress to end without wasting paid work.
	onDrain func(workflow.Context)
	// loan is nil unless the job has a child. loanSent is the loan as that child knows it.
	loan         *loan
	loanSent     loan
	childStarted bool
}

func (j *job) optional() bool { return j.resultIfUnfunded != nil }

func (j *job) drain(ctx workflow.Context) {
	if !j.draining && j.onDrain != nil {
		j.onDrain(ctx)
	}
	j.draining = true
}

// cancellable returns a context that draining the job cancels.
func (j *job) cancellable(ctx workflow.Context) workflow.Context {
	ctx, cancel := workflow.WithCancel(ctx)
	j.onDrain = func(workflow.Context) { cancel() }
	return ctx
}

// runJob takes a job's result from the store, or pays for it if the budget allows.
func (d *driver) runJob(ctx workflow.Context, j *job) (activities.JobResult, error) {
	if j.draining {
		return activities.JobResult{}, nil
	}
	stored, err := d.lookUp(ctx, j)
	if err != nil {
		return activities.JobResult{}, err
	}
	if stored.Settled {
		d.count(j.work.ID, results.Trials{Reused: stored.Reused}, true)
		return stored.JobResult, nil
	}
	if d.Restoring {
		d.notStored = append(d.notStored, j.work.ID)
		return activities.JobResult{}, nil
	}
	d.notePaid(stored.Paid)
	j.resultIfUnfunded = stored.Forfeit
	if !d.admit(ctx, j, stored.Need) {
		if j.draining {
			return activities.JobResult{}, nil
		}
		return d.giveUp(j), nil
	}
	switch j.work.Kind {
	case search.Refine:
		return d.refine(ctx, j)
	case plan.Step:
		return d.step(ctx, j)
	default:
		return d.evaluate(ctx, j)
	}
}

// giveUp tells the workload that a job cannot be paid for, and returns what stands in for its result.
func (d *driver) giveUp(j *job) activities.JobResult {
	d.workload.TellUnfunded(j.work, j.optional())
	if j.optional() {
		return *j.resultIfUnfunded
	}
	return activities.JobResult{}
}

func (d *driver) lookUp(ctx workflow.Context, j *job) (stored activities.LookUpJobResult, err error) {
	in := activities.LookUpJobInput{
		Ref: d.refOf(j), Work: j.work, Skip: d.Skipped, Budgeted: d.Info.Account.Bounded() && !d.Restoring,
	}
	in.Work.Known = nil
	ctx, summary := j.cancellable(ctx), "Look up "+j.work.ID
	if d.Restoring {
		// A stop does not drain a job that restores the tree.
		err = d.useStore(ctx, storeStep{activity.LookUpJob, summary, in.MaxWait, func(maxWait config.Duration) any {
			in.MaxWait = maxWait
			return in
		}}, &stored)
	} else {
		lookingUp := bookkeeping(ctx, d.Info.Simulated, summary)
		err = workflow.ExecuteActivity(lookingUp, activity.LookUpJob, in).Get(ctx, &stored)
	}
	return stored, err
}

func (d *driver) refine(ctx workflow.Context, j *job) (activities.JobResult, error) {
	nodes := d.workload.Progress().Nodes()
	in := activities.RefineInput{Ref: d.refOf(j), Work: j.work, Lineage: lineage(nodes, j.work.Node)}
	summary := fmt.Sprintf("Refine %s into %d", j.work.Node, j.work.K)
	return d.runPaid(ctx, j, activities.PoolRefine, summary, activity.Refine, in)
}

// step runs a job of the kind plan.Step. It needs only models, so the judge pool serves it.
func (d *driver) step(ctx workflow.Context, j *job) (activities.JobResult, error) {
	in := activities.StepInput{Ref: d.refOf(j), Work: j.work}
	if j.work.Purpose == plan.PurposeEndSearch {
		tree := d.workload.Progress().Tree
		nodes, err := packed.Pack(tree.Nodes())
		if err != nil {
			return activities.JobResult{}, err
		}
		in.Nodes = nodes
		in.Round = tree.Round()
		in.StopReason = tree.StopReason()
	}
	return d.runPaid(ctx, j, activities.PoolJudge, "Prepare "+j.work.ID, activity.Step, in)
}

// runPaid runs a job that is one activity.
func (d *driver) runPaid(
	ctx workflow.Context, j *job, pool, summary string, method, in any,
) (activities.JobResult, error) {
	var result activities.JobResult
	limit := d.Info.Account.Limit
	paying := paidWork(j.cancellable(ctx), pool, d.Info.Simulated, summary)
	err := workflow.ExecuteActivity(paying, method, in).Get(ctx, &result)
	if budgetSpent(err) {
		d.noteRefusal(j, limit)
		err = nil
	}
	ref := d.ref()
	if err != nil {
		// The operator must hear of it now, and it may be the store that is down.
		ref.MaxWait = 0
	}
	paid, recordErr := recordSpend(ctx, ref, j.work.ID)
	d.notePaid(paid)
	return result, cmp.Or(err, recordErr)
}

// lineage returns the guards from the seed down to a node.
func lineage(nodes []search.Node, id string) []string {
	var guards []string
	for _, node := range slices.Backward(nodes) {
		if node.ID == id {
			guards, id = append(guards, node.Guard), node.Parent
		}
	}
	slices.Reverse(guards)
	return guards
}

func (d *driver) evaluate(ctx workflow.Context, j *job) (activities.JobResult, error) {
	await(ctx, func() bool { return !d.MayHaveOrphans || j.draining })
	child, err := d.startChild(ctx, j)
	if child == nil {
		return activities.JobResult{}, err
	}
	j.onDrain = func(ctx workflow.Context) { signalDrain(ctx, d.childID(j)) }
	if j.draining {
		j.onDrain(ctx)
	}
	j.childStarted = true
	d.lendSlots(ctx)
	var evaluated evaluateResult
	if err := child.Get(ctx, &evaluated); err != nil {
		return activities.JobResult{}, err
	}
	d.notePaid(evaluated.Paid)
	if evaluated.RefusedUnder != (config.Budget{}) {
		d.noteRefusal(j, evaluated.RefusedUnder)
	}
	d.count(j.work.ID, evaluated.Trials, evaluated.Result.Settled)
	if evaluated.Trouble != nil && !j.retried {
		d.Troubles = append(d.Troubles, *evaluated.Trouble)
	}
	return evaluated.Result, nil
}

// refOf names the run to a job's activities, with the job's own agent and model in a grid.
func (d *driver) refOf(j *job) activities.Ref {
	ref := d.ref()
	ref.Victim = j.work.Victim
	ref.Overlay = j.work.Overlay
	ref.Part = j.work.Part()
	return ref
}

func (d *driver) childID(j *job) string { return d.id + "/" + j.work.ID }

// startChild starts a job's Evaluate, and returns nil if the job drains first.
// A reset leaves children running that the new run knows nothing of. Their fixed
// ids make that a clash, which is settled by letting the old child finish its
// running trials, for the new one to reuse.
func (d *driver) startChild(ctx workflow.Context, j *job) (workflow.ChildWorkflowFuture, error) {
	j.onDrain = nil
	options := workflow.ChildWorkflowOptions{
		WorkflowID: d.childID(j), StaticSummary: describe(j.work),
		// The children of a terminated run drain, and so keep their running trials.
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	}
	for delay := time.Second; !j.draining; delay = min(2*delay, 30*time.Second) {
		child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), evaluateType, evaluateInput{
			Ref: d.refOf(j), Work: j.work, Agent: cmp.Or(j.work.Victim.Agent, d.Info.Agent),
			Jobs: d.Info.Jobs, Simulated: d.Info.Simulated,
			Skip: d.Skipped, Allowance: d.allowanceOf(ctx, j), Loan: d.openLoan(ctx, j),
		})
		err := child.GetChildWorkflowExecution().Get(ctx, nil)
		if err == nil {
			return child, nil
		}
		if !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return nil, err
		}
		signalDrain(ctx, options.WorkflowID)
		if err := workflow.Sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// signalDrain does not wait for the answer: the only failure is a child that has ended.
func signalDrain(ctx workflow.Context, childID string) {
	workflow.SignalExternalWorkflow(ctx, childID, "", drainSignal, nil)
}

func describe(work plan.Work) string {
	if work.Purpose == plan.PurposeTry {
		return fmt.Sprintf("Try %d of %s, %d trials", work.Round, work.Stage, work.Trials())
	}
	if work.Purpose == plan.PurposeMeasure || plan.IsGatePurpose(work.Purpose) {
		return "Measure " + work.ID
	}
	return fmt.Sprintf("Round %d: %s evaluation of %s, %d trials", work.Round, work.Purpose, work.Node, work.Trials())
}
