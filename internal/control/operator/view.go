package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardsmith/activities/waits"
	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

// answerWithin is how long a query may take before the control pool is given up on.
const answerWithin = 10 * time.Second

// ErrNoAnswer means that the run is there, and that no control worker answers for it.
var ErrNoAnswer = errors.New("no worker of the control pool answers")

// View is a run's status, with the progress and the waits of its jobs. Its trials include theirs.
type View struct {
	workflows.Status
	Evaluations []Evaluation `json:"evaluations"`
	Waits       []Wait       `json:"waits"`
}

// Evaluation is a job in progress.
type Evaluation struct {
	Job string `json:"job"`
	workflows.Progress
}

// Wait is a cause for which some activities stand still.
type Wait struct {
	Cause      string    `json:"cause"`
	Activities int       `json:"activities"`
	Until      time.Time `json:"until,omitzero"`
}

// ViewOf is a view of a run that has no work in progress.
func ViewOf(status workflows.Status) View {
	return View{Status: status, Evaluations: []Evaluation{}, Waits: []Wait{}}
}

// Status asks a running run alone how it is doing.
func (r Run) Status(ctx context.Context) (status workflows.Status, err error) {
	err = r.query(ctx, r.ID, &status)
	return status, err
}

// View asks a running run and its children how they are doing.
func (r Run) View(ctx context.Context) (View, error) {
	view := ViewOf(workflows.Status{})
	if err := r.query(ctx, r.ID, &view.Status); err != nil {
		_, notRunning := r.Queue(ctx)
		if notRunning != nil && ctx.Err() == nil {
			return View{}, notRunning
		}
		return View{}, errors.Join(ErrNoAnswer, err)
	}
	if !view.ElapsedAt.IsZero() {
		// The workflow reads its clock only when something happens.
		now := time.Now()
		view.Elapsed += config.Duration(max(0, now.Sub(view.ElapsedAt)))
		view.ElapsedAt = now
	}
	r.addWaits(ctx, &view, r.ID)
	for _, job := range view.Jobs {
		evaluation := Evaluation{Job: job.ID}
		if job.Workflow == "" || job.ChildPending {
			continue
		}
		// A child that has not begun, or has just ended, has nothing to add.
		if r.addWaits(ctx, &view, job.Workflow) && r.query(ctx, job.Workflow, &evaluation.Progress) == nil {
			evaluation.Trials.Reused = max(0, evaluation.Trials.Reused-job.TrialsBefore)
			view.Evaluations = append(view.Evaluations, evaluation)
			view.Tally.Reported = view.Tally.Reported.Plus(evaluation.Trials)
		}
	}
	view.Trials = view.Tally.Trials(view.Paid.Trials)
	return view, nil
}

// Progress says how far each job in progress has come.
func (v View) Progress() (jobs []results.JobProgress) {
	for _, job := range v.Jobs {
		progress := results.JobProgress{Job: job.ID, State: "starting"}
		if job.Workflow == "" && v.Kind.HasAttacker() {
			progress.State = "working"
		} else if job.Workflow == "" {
			progress.State = "refining"
		}
		for _, evaluation := range v.Evaluations {
			if evaluation.Job == job.ID {
				progress.Done = evaluation.Done
				progress.Total = evaluation.Total
			}
		}
		jobs = append(jobs, progress)
	}
	return jobs
}

// Holdups says all that the run waits for, each cause once.
func (v View) Holdups() (holdups []string) {
	for _, wait := range v.Waits {
		holdups = append(holdups, wait.Cause)
	}
	if !v.Paused {
		for _, queue := range v.Unserved {
			holdups = append(holdups, "no worker serves "+queue+"; start one with `guardsmith worker`")
		}
	}
	return append(holdups, workflows.Advice(v.ID, v.Troubles)...)
}

// Settle returns once the run has taken in every signal so far and has published its
// state, and if it is paused, once its jobs have wound down. A run that ends has settled.
func (r Run) Settle(ctx context.Context) error {
	for {
		status, err := r.Status(ctx)
		windingDown := status.Phase == results.PhasePaused && len(status.Jobs) > 0
		if err == nil && status.Published && !windingDown {
			return nil
		}
		if _, err := r.Queue(ctx); errors.Is(err, ErrNotRunning) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (r Run) query(ctx context.Context, workflowID string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	value, err := r.Client.QueryWorkflow(ctx, workflowID, "", workflows.QueryStatus)
	if err != nil {
		return err
	}
	return value.Get(answer)
}

// addWaits notes why a workflow's activities wait, and reports whether it is running.
func (r Run) addWaits(ctx context.Context, view *View, workflowID string) bool {
	described, err := r.Client.DescribeWorkflowExecution(ctx, workflowID, "")
	if err != nil || described.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		return false
	}
	for _, pending := range described.GetPendingActivities() {
		wait := waits.Of(pending)
		if wait.Cause == "" {
			continue
		}
		i := slices.IndexFunc(view.Waits, func(w Wait) bool { return w.Cause == wait.Cause })
		if i < 0 {
			i = len(view.Waits)
			view.Waits = append(view.Waits, Wait{Cause: wait.Cause, Until: wait.Until})
		}
		view.Waits[i].Activities++
	}
	return true
}

// StoredView is a view of a run as it was last published.
func StoredView(run results.Run) View {
	view := ViewOf(workflows.Status{
		ID: run.ID, Kind: run.Kind, Phase: run.Phase, Simulated: run.Simulated, Plan: run.Plan, StopReason: run.StopReason,
		Round: run.Round, MaxRounds: run.MaxRounds, Nodes: len(run.Nodes), Jobs: []workflows.JobStatus{},
		Troubles: []workflows.Trouble{}, Unserved: []string{},
		Paused: run.Instructions.Paused, Skipped: run.Instructions.Skipped,
		Trials: run.Trials, Paid: run.Paid, Tokens: run.Paid.Tokens.Total(), USD: run.USD, Alone: run.Alone,
		Elapsed: run.Elapsed, Budget: run.Config.Budget, OverBudget: run.Overrun(), Published: true,
	})
	best, measured := run.Node(run.Best)
	if measured {
		view.Seed = workflows.StandingOf(run.Nodes[0])
		view.Best = workflows.StandingOf(best)
	}
	return view
}
