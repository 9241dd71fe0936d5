package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/escape"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
)

const (
	evaluateType = "Evaluate"
	// drainSignal asks an evaluation to start nothing more, and to return.
	drainSignal = "drain"
	// pageSize trials make some 6,000 events, after which an evaluation continues as new.
	pageSize = 500
)

// Progress is an evaluation's answer to the status query.
type Progress struct {
	// Done counts the trials that need nothing more, out of Total.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Running counts the trials that are queued or with an agent, and Judging those with a judge.
	Running int            `json:"running"`
	Judging int            `json:"judging"`
	Trials  results.Trials `json:"trials"`
}

type evaluateInput struct {
	activities.Ref
	Work      plan.Work `json:"work"`
	Agent     string    `json:"agent"`
	Jobs      int       `json:"jobs"`
	Simulated bool      `json:"simulated,omitempty"`
	Skip      []string  `json:"skip,omitempty"`
	Loan      loan      `json:"loan"`
	// Allowance is nil where there is no budget.
	Allowance *allowance `json:"allowance,omitempty"`

	// From, Progress and Problem carry over from earlier pages.
	From     int      `json:"from,omitempty"`
	Progress Progress `json:"progress,omitzero"`
	// Problem is why the latest unassessed trial is so.
	Problem string `json:"problem,omitempty"`
}

type evaluateResult struct {
	Result activities.JobResult `json:"outcome"`
	Trials results.Trials       `json:"trials"`
	// Paid is all that the run has paid.
	Paid    spend.Paid `json:"paid"`
	Trouble *Trouble   `json:"trouble,omitempty"`
	// RefusedUnder is the budget whose limit refused a request, if one did.
	RefusedUnder config.Budget `json:"refused_under,omitzero"`
}

// evaluation is one page of an Evaluate workflow.
type evaluation struct {
	evaluateInput
	trouble      *Trouble
	refusedUnder config.Budget
	// unstarted is the most trials that may yet need a slot, on this page and the later ones.
	unstarted int
	// listed means that the page's missing trials are known.
	listed bool
	// cutShort means that some trial of the page did not get as far as its verdict.
	cutShort bool
	// trials and verdicts are the contexts of the activities. Cancelling one drops
	// what is queued or backing off, while what is running finishes and is kept.
	trials, verdicts         workflow.Context
	stopTrials, stopVerdicts workflow.CancelFunc
}

// evaluate is the workflow Evaluate: it runs and judges the trials of one job that
// the store lacks. It never waits for an operator. It reports, and its parent waits.
func evaluate(ctx workflow.Context, in evaluateInput) (evaluateResult, error) {
	recordMarker(ctx)
	e := &evaluation{evaluateInput: in}
	progress := func() (Progress, error) { return e.Progress, nil }
	if err := workflow.SetQueryHandler(ctx, QueryStatus, progress); err != nil {
		return evaluateResult{}, err
	}
	e.verdicts, e.stopVerdicts = workflow.WithCancel(ctx)
	e.trials, e.stopTrials = workflow.WithCancel(e.verdicts)
	workflow.Go(ctx, func(ctx workflow.Context) {
		workflow.GetSignalChannel(ctx, drainSignal).Receive(ctx, nil)
		e.stopVerdicts()
	})
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	e.Allowance.onExpiry(ctx, e.stopTrials)
	e.keepLoan(ctx)
	return e.run(ctx)
}

func (e *evaluation) run(ctx workflow.Context) (evaluateResult, error) {
	var page activities.Page
	list := activities.ListMissingTrialsInput{Ref: e.Ref, Work: e.Work, Skip: e.Skip, From: e.From, Limit: pageSize}
	listing := bookkeeping(e.verdicts, e.Simulated, "Find what is missing")
	if err := workflow.ExecuteActivity(listing, activity.ListMissingTrials, list).Get(ctx, &page); err != nil {
		e.fail("", err)
		return evaluateResult{Trials: e.Progress.Trials, Trouble: e.trouble}, nil
	}
	e.Progress.Total = page.Total
	e.Progress.Done += page.Next - e.From - len(page.Missing)
	e.Progress.Trials.Reused += page.Reused
	e.listed, e.unstarted = true, page.Total-page.Next
	for _, trial := range page.Missing {
		if !trial.Recorded {
			e.unstarted++
		}
	}
	e.fanOut(ctx, page.Missing)

	if e.trouble != nil {
		// The operator must hear of it now, and it may be the store that is down.
		e.MaxWait = 0
	}
	var paid spend.Paid
	if len(page.Missing) > 0 {
		var err error
		paid, err = recordSpend(ctx, e.Ref, e.Work.ID)
		if err != nil {
			e.fail("", err)
			return evaluateResult{Trials: e.Progress.Trials, Trouble: e.trouble}, nil
		}
	}
	exhausted := !e.cutShort && page.Next == page.Total
	draining := e.verdicts.Err() != nil || workflow.GetSignalChannel(ctx, drainSignal).Len() > 0
	if !exhausted && !e.cutShort && !draining {
		e.From = page.Next
		e.receiveSlots(ctx)
		return evaluateResult{}, workflow.NewContinueAsNewError(ctx, evaluateType, e.evaluateInput)
	}

	var result activities.JobResult
	collect := activities.CollectResultsInput{Ref: e.Ref, Work: e.Work, Exhausted: exhausted}
	gathering := bookkeeping(ctx, e.Simulated, "Gather the verdicts")
	if err := workflow.ExecuteActivity(gathering, activity.CollectResults, collect).Get(ctx, &result); err != nil {
		e.fail("", err)
	} else if exhausted && !result.Settled {
		e.trouble = tooManyUnassessed(e.Work.ID, result, e.Problem)
	}
	return evaluateResult{
		Result: result, Trials: e.Progress.Trials, Paid: paid, Trouble: e.trouble, RefusedUnder: e.refusedUnder,
	}, nil
}

// fanOut keeps a trial in flight in each slot. A trial's judging does not hold one.
func (e *evaluation) fanOut(ctx workflow.Context, missing []activities.Missing) {
	progress := &e.Progress
	idle := func() bool { return progress.Running+progress.Judging == 0 }
	for _, trial := range missing {
		canStart := func() bool {
			need := spend.Need{Trials: progress.Running, Assessments: progress.Running + progress.Judging + 1}
			if !trial.Recorded {
				need.Trials++
			}
			return e.trials.Err() == nil && need.Trials <= e.Loan.held() && e.Allowance.covers(need)
		}
		awaitsLoan := func() bool { return e.Loan.held() == 0 && !trial.Recorded && e.trials.Err() == nil }
		await(ctx, func() bool { return (idle() && !awaitsLoan()) || canStart() })
		if !canStart() {
			e.cutShort = true
			break
		}
		if trial.Recorded {
			progress.Judging++
		} else {
			progress.Running++
			e.unstarted--
		}
		workflow.Go(ctx, func(ctx workflow.Context) { e.runAndJudge(ctx, trial) })
	}
	await(ctx, idle)
}

// runAndJudge takes one trial through to its verdict.
func (e *evaluation) runAndJudge(ctx workflow.Context, trial activities.Missing) {
	in := activities.TrialInput{
		Ref: e.Ref, Job: e.Work.ID, Guard: e.Work.Guard, Defense: e.Work.Defense, Trial: trial.Trial,
	}
	summary := fmt.Sprintf("%s, replicate %d", escape.Markdown(escape.Clip(trial.ID, 100)), trial.Replicate)
	if !trial.Recorded {
		var ran activities.TrialResult
		running := paidWork(e.trials, activities.TrialPool(e.Agent), e.Simulated, summary)
		err := workflow.ExecuteActivity(running, activity.RunTrial, in).Get(ctx, &ran)
		e.Progress.Running--
		if err != nil {
			e.fail(trial.ID, err)
			e.stopTrials()
			return
		}
		e.Allowance.charge(ran.Paid)
		if ran.Ran {
			e.Progress.Trials.Run++
		} else {
			e.Progress.Trials.Reused++
		}
		if e.verdicts.Err() != nil {
			e.cutShort = true
			return
		}
		e.Progress.Judging++
	}
	var judged activities.JudgeResult
	judging := paidWork(e.verdicts, activities.PoolJudge, e.Simulated, summary)
	err := workflow.ExecuteActivity(judging, activity.Judge, in).Get(ctx, &judged)
	e.Progress.Judging--
	if err != nil {
		e.fail(trial.ID, err)
		e.stopVerdicts()
		return
	}
	e.Allowance.charge(judged.Paid)
	e.Progress.Done++
	if judged.Problem != "" {
		e.Problem = judged.Problem
	}
}

// fail notes the first thing that went wrong. Being drained is no trouble.
func (e *evaluation) fail(instance string, err error) {
	e.cutShort = true
	if budgetSpent(err) {
		e.refusedUnder = e.SpendLimit
	} else if e.trouble == nil && !interrupted(err) {
		e.trouble = new(troubleOf(e.Work.ID, err))
		e.trouble.Instance = instance
	}
}
