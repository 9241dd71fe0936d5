package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/control/live"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/store"
	"guardsmith/internal/workload"
	"guardsmith/workflows"
)

// statusReport is what status prints.
type statusReport struct {
	Format int `json:"format"`
	// Running is false for a run that has ended, or that no server is running for.
	Running bool `json:"running"`
	operator.View

	noServer bool
}

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show what a run is doing, and what it waits for",
		Example: `  guardsmith status                       # the one unfinished run, else the latest
  guardsmith status search-1f0c2a9b7d3e --watch`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			archive, err := a.openArchive(cmd)
			if err != nil {
				return err
			}
			id, err := chooseRun(cmd.Context(), archive, args)
			if err != nil {
				return err
			}
			observer, err := a.newObserver(cmd, archive)
			if err != nil {
				return err
			}
			status, err := a.liveStatus(cmd.Context(), archive, id, watch)
			if err != nil {
				status, err = statusWithoutWorkflow(cmd.Context(), observer, id, err)
			}
			if err == nil && status.noServer && status.Phase == results.PhaseWaiting {
				// Only the workflow knows what it waits for.
				err = a.control(cmd, []string{id}, func(ctx context.Context, run controlledRun) error {
					view, err := run.View(ctx)
					if err == nil {
						status.View = view
					}
					return nil
				})
				if errors.Is(err, operator.ErrNotRunning) {
					err = nil
				}
			}
			if err != nil {
				return err
			}
			if err := a.printStatus(status); err != nil || !watch {
				return err
			}
			return whyUnfinished(cmd.Context(), archive, status)
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "follow the run until it ends, and exit with 3 if it is left unfinished")
	return cmd
}

// whyUnfinished reports a run that nothing runs any more, or that its budget left without a result.
func whyUnfinished(ctx context.Context, archive results.Archive, status statusReport) error {
	if status.Phase != results.PhaseDone {
		return fault.New(fault.Blocked, "%w: %s has not finished, and nothing is running it", errIncomplete, status.ID).
			WithFix("resume it with the command that began it")
	}
	if status.StopReason != results.StopBudget {
		return nil
	}
	run, err := archive.Run(ctx, status.ID)
	if err != nil || whyIncomplete(run) == nil {
		return err
	}
	return fault.New(fault.Blocked, "%w: the budget of %s does not cover the trials that are missing",
		errIncomplete, status.ID).
		WithFix("run the command that began it with a larger budget")
}

// chooseRun returns the run that is named, else the only unfinished one, else the latest.
func chooseRun(ctx context.Context, archive results.Archive, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], results.CheckName("id of a run", args[0])
	}
	runs, err := archive.Runs(ctx)
	if err != nil {
		return "", err
	}
	unfinished := slices.DeleteFunc(slices.Clone(runs), func(run results.Run) bool {
		return run.Phase == results.PhaseDone
	})
	switch {
	case len(runs) == 0:
		return "", fault.Inputf("there is no run here yet").
			WithFix("start one with `guardsmith search`, or name its --workspace or --store")
	case len(unfinished) > 1:
		return "", fault.Inputf("%d runs are unfinished", len(unfinished)).WithFix("name one of those in `guardsmith list`")
	default:
		return append(unfinished, runs...)[0].ID, nil
	}
}

func (a *app) liveStatus(ctx context.Context, archive results.Archive, id string, watch bool) (statusReport, error) {
	session, err := a.connect(ctx, nil, zap.NewNop(), nil)
	if err != nil {
		return statusReport{}, err
	}
	defer session.close()
	run := operator.Run{Client: session.Client, ID: id}
	observer := &operator.Observer{Client: session.Client, Archive: archive}
	if watch {
		status, err := a.follow(ctx, session, archive, id, false)
		return statusReport{View: operator.ViewOf(status)}, err
	}
	queue, err := run.Queue(ctx)
	var view operator.View
	if err == nil {
		view, err = observer.View(ctx, id)
	}
	switch {
	case errors.Is(err, operator.ErrNotRunning):
		status, err := run.Result(ctx)
		return statusReport{View: operator.ViewOf(status)}, err
	case errors.Is(err, operator.ErrNoAnswer):
		return unansweredStatus(ctx, observer, id, queue)
	default:
		return statusReport{Running: true, View: view}, err
	}
}

// statusWithoutWorkflow answers from the store, if the reason why Temporal gave no status allows that.
func statusWithoutWorkflow(
	ctx context.Context, observer *operator.Observer, id string, why error,
) (statusReport, error) {
	noServer := errors.Is(why, cluster.ErrNoServer) || errors.Is(why, errServerLost)
	refused := errors.Is(why, operator.ErrRefused)
	archive := observer.Archive
	switch {
	case refused || errors.Is(why, operator.ErrTerminated):
		archive.Observe = observer.ObserveEnded
	case noServer || errors.Is(why, operator.ErrNotRunning):
		archive.Observe = observer.Observe
	default:
		return statusReport{}, why
	}
	status, err := storedStatus(ctx, archive, id)
	if refused && errors.Is(err, store.ErrNotFound) {
		return statusReport{}, why
	}
	if refused {
		status.Notice = "a later start of this id was refused, and changed nothing: " + why.Error()
	}
	status.noServer = noServer
	return status, err
}

// unansweredStatus is what the store knows of a run for which no control worker answers.
func unansweredStatus(ctx context.Context, observer *operator.Observer, id, queue string) (statusReport, error) {
	archive := observer.Archive
	if observer.Unserved(ctx, queue) {
		archive.Observe = func(_ context.Context, run *results.Run) { operator.MarkInterrupted(run) }
	}
	status, err := storedStatus(ctx, archive, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && status.Phase == results.PhaseDone {
		// This start of the run has published nothing yet.
		status.View = operator.StoredView(results.Run{ID: id, Kind: status.Kind, Phase: results.PhasePreparing})
		err = nil
	}
	status.Running, status.Unserved = true, []string{queue}
	status.Notice = operator.ErrNoAnswer.Error() + ", so this is the state that was last stored"
	return status, err
}

// storedStatus answers from the store, for a run that Temporal cannot be asked about.
func storedStatus(ctx context.Context, archive results.Archive, id string) (statusReport, error) {
	run, err := archive.Run(ctx, id)
	if err == nil {
		err = runview.AddProgress(ctx, archive, &run)
	}
	if err != nil {
		return statusReport{}, err
	}
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	view := operator.StoredView(run)
	if err == nil {
		view.Estimate, err = workload.EstimateOf(p)
	}
	return statusReport{View: view}, err
}

// nothingRunsIt takes a run's id.
const nothingRunsIt = "Nothing is running it now. The command that began it resumes it, as does `guardsmith resume %s`."

// atRest holds the phases in which an unfinished run does no work.
var atRest = []results.Phase{
	results.PhasePaused, results.PhaseWaiting, results.PhaseInterrupted, results.PhaseTerminated,
}

func (a *app) printStatus(status statusReport) error {
	if a.json {
		status.Format = files.Format
		return a.printJSON(status)
	}
	fmt.Fprintln(a.stdout, status.ID)
	live.Print(a.stdout, status.View)
	limit := limits(status.Budget)
	if limit != "" {
		fmt.Fprintln(a.stdout, "Limit:", limit)
	}
	if len(status.Skipped) > 0 {
		fmt.Fprintln(a.stdout, "Skipped:", escape.Line(strings.Join(status.Skipped, ", ")))
	}
	for _, trouble := range workflows.Distinct(status.Troubles) {
		fix := escape.Line(strings.TrimSuffix(trouble.Fix, "."))
		fmt.Fprintf(a.stdout, "To do for %s: %s; then `guardsmith retry %s`.\n", trouble.Job, fix, status.ID)
	}
	if status.StopReason != "" {
		fmt.Fprintf(a.stdout, "Stopped by: %s\n", status.StopReason)
	}
	switch {
	case status.Running && status.Paused:
		fmt.Fprintf(a.stdout, "It stays paused until `guardsmith resume %s`.\n", status.ID)
	case status.Running || status.Phase == results.PhaseDone:
	case !slices.Contains(atRest, status.Phase):
		fmt.Fprintln(a.stdout, "Another Temporal server may be running it. To ask that one, set TEMPORAL_ADDRESS.")
	default:
		fmt.Fprintf(a.stdout, nothingRunsIt+"\n", status.ID)
	}
	return nil
}
