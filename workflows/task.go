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
	"guardsmith/internal/run/budget"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// task is one go at a job. A job that does not settle stays outstanding, and its
// next task does only what is still missing.
type task struct {
	work plan.Work
	// allowance is the part of the budget that is set aside for the task.
	allowance budget.Amount
	admitted  bool
	draining  bool
	// forfeit is the job's outcome if it cannot be paid for. It is nil where the search needs the job.
	forfeit *activities.Outcome
	// lost means that the task's child has ended unheard. What it did is in the store.
	lost bool
	// windDown asks the step in progress to end without wasting paid work.
	windDown func(workflow.Context)
}

func (t *task) drain(ctx workflow.Context) {
	if !t.draining && t.windDown != nil {
		t.windDown(ctx)
	}
	t.draining = true
}

// cancellable returns a context that draining the task cancels.
func (t *task) cancellable(ctx workflow.Context) workflow.Context {
	ctx, cancel := workflow.WithCancel(ctx)
	t.windDown = func(workflow.Context) { cancel() }
	return ctx
}

func (s *supervisor) perform(ctx workflow.Context, t *task) {
	outcome, err := s.obtain(ctx, t)
	if err == nil && outcome.Settled {
		err = s.tell(t.work, outcome)
	}
	if err != nil && !interrupted(err) {
		s.Troubles = append(s.Troubles, troubleOf(t.work.ID, err))
	}
}

// obtain takes a job's outcome from the store, or pays for it if the budget allows.
func (s *supervisor) obtain(ctx workflow.Context, t *task) (activities.Outcome, error) {
	if t.draining {
		return activities.Outcome{}, nil
	}
	var recalled activities.Recollection
	in := activities.RecallInput{Ref: s.Brief.Ref, Work: t.work, Skip: s.Skipped, Budgeted: s.Brief.Account.Bounded() && !s.Regrowing}
	in.Work.Known = nil
	recallCtx := bookkeeping(t.cancellable(ctx), s.Brief.Simulated, "Look up "+t.work.ID)
	if err := workflow.ExecuteActivity(recallCtx, steps.Recall, in).Get(ctx, &recalled); err != nil {
		return activities.Outcome{}, err
	}
	if recalled.Settled {
		s.count(t.work.ID, results.Trials{Reused: recalled.Reused}, true)
		return recalled.Outcome, nil
	}
	if s.Regrowing {
		s.unsettled = append(s.unsettled, t.work.ID)
		return activities.Outcome{}, nil
	}
	s.notePaid(recalled.Paid)
	t.forfeit = recalled.Forfeit
	if !s.admit(ctx, t, recalled.Need) {
		if t.draining {
			return activities.Outcome{}, nil
		}
		return s.exhaust(t), nil
	}
	if t.work.Kind == search.Refine {
		return s.refine(ctx, t)
	}
	return s.evaluate(ctx, t)
}

func (s *supervisor) tell(work plan.Work, outcome activities.Outcome) error {
	switch {
	case work.Purpose == plan.PurposeMeasure:
		s.Measured = append(s.Measured, work.ID)
	case work.Kind == search.Refine:
		s.Tree.TellRefinement(work.ID, outcome.Guards)
	default:
		rows, err := outcome.Rows.Unpack()
		if err != nil {
			return err
		}
		s.Tree.TellEvaluation(work.ID, rows)
	}
	return nil
}

func (s *supervisor) refine(ctx workflow.Context, t *task) (activities.Outcome, error) {
	var refined activities.Outcome
	in := activities.RefineInput{Ref: s.Brief.Ref, Work: t.work, Lineage: lineage(s.Tree.Nodes(), t.work.Node)}
	refineCtx := paidWork(t.cancellable(ctx), activities.PoolRefine, s.Brief.Simulated, fmt.Sprintf("Refine %s into %d", t.work.Node, t.work.K))
	err := workflow.ExecuteActivity(refineCtx, steps.Refine, in).Get(ctx, &refined)
	ref := s.Brief.Ref
	if err != nil {
		// The operator must hear of it now, and it may be the store that is down.
		ref.MaxWait = 0
	}
	paid, bookErr := book(ctx, ref, t.work.ID)
	s.notePaid(paid)
	return refined, cmp.Or(err, bookErr)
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

func (s *supervisor) evaluate(ctx workflow.Context, t *task) (activities.Outcome, error) {
	child, err := s.startChild(ctx, t)
	if child == nil {
		return activities.Outcome{}, err
	}
	t.windDown = func(ctx workflow.Context) { signalDrain(ctx, s.childID(t)) }
	if t.draining {
		t.windDown(ctx)
	}
	if err := workflow.Await(ctx, func() bool { return child.IsReady() || t.lost }); err != nil || !child.IsReady() {
		return activities.Outcome{}, err
	}
	var evaluated evaluateResult
	if err := child.Get(ctx, &evaluated); err != nil {
		return activities.Outcome{}, err
	}
	s.notePaid(evaluated.Paid)
	s.count(t.work.ID, evaluated.Trials, evaluated.Outcome.Settled)
	if evaluated.Trouble != nil {
		s.Troubles = append(s.Troubles, *evaluated.Trouble)
	}
	return evaluated.Outcome, nil
}

// count adds a child's trials to the run's. What an earlier child of the same job
// has counted, this one finds in the store, and that is not reuse.
func (s *supervisor) count(job string, trials results.Trials, settled bool) {
	s.Trials.Run += trials.Run
	s.Trials.Reused += max(0, trials.Reused-s.Counted[job])
	if settled {
		delete(s.Counted, job)
		return
	}
	if s.Counted == nil {
		s.Counted = map[string]int{}
	}
	s.Counted[job] = max(s.Counted[job], trials.Reused) + trials.Run
}

// trials is the run's count. A tree that grows again finds in the store the trials
// that were run for it before, and that is not reuse either.
func (s *supervisor) trials() results.Trials {
	return results.Trials{Run: s.RunBefore + s.Trials.Run, Reused: max(0, s.Trials.Reused-s.RunBefore)}
}

func (s *supervisor) childID(t *task) string { return s.id + "/" + t.work.ID }

// startChild starts a task's Evaluate, and returns nil if the task drains first.
// A reset leaves children running that the new run knows nothing of. Their fixed
// ids make that a clash, which is settled by letting the old child finish its
// running trials, for the new one to reuse.
func (s *supervisor) startChild(ctx workflow.Context, t *task) (workflow.ChildWorkflowFuture, error) {
	t.windDown, t.lost = nil, false
	options := workflow.ChildWorkflowOptions{
		WorkflowID: s.childID(t), StaticSummary: describe(t.work),
		// The children of a terminated run drain, and so keep their running trials.
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	}
	for delay := time.Second; !t.draining; delay = min(2*delay, 30*time.Second) {
		child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), evaluateType, evaluateInput{
			Ref: s.Brief.Ref, Work: t.work, Agent: s.Brief.Agent, Jobs: s.Brief.Jobs, Simulated: s.Brief.Simulated,
			Skip: s.Skipped, Allowance: s.allowanceOf(ctx, t),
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
	if work.Purpose == plan.PurposeMeasure {
		return "Measure " + work.ID
	}
	return fmt.Sprintf("Round %d: %s evaluation of %s, %d trials", work.Round, work.Purpose, work.Node, work.Trials())
}

// notePaid takes a reading of the ledger. Readings can arrive out of order, and only grow.
func (s *supervisor) notePaid(paid results.Paid) {
	size := func(p results.Paid) int64 { return p.Tokens.Total() + int64(p.Attempts+p.Assessments) }
	if size(paid) > size(s.Brief.Account.Paid) {
		s.Brief.Account.Paid = paid
	}
}
