package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/control/roster"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/workers"
	"guardsmith/workflows"
)

const (
	// answerPatience is how long a command waits for the control pool to take an update.
	answerPatience = 30 * time.Second
	// settlePatience outlasts the heartbeat timeout of a trial whose worker was killed.
	settlePatience = time.Minute
)

func (a *app) signalCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, signal := range []struct{ name, short string }{
		{workflows.SignalPause, "Start no more work; running trials finish and are kept"},
		{workflows.SignalResume, "Go on after a pause"},
		{workflows.SignalRetry, "Try a run's failed jobs again, doing only what is missing"},
		{workflows.SignalStop, "End a run with its best guard so far"},
	} {
		commands = append(commands, &cobra.Command{
			Use:     signal.name + " [ID]",
			Short:   signal.short,
			Example: fmt.Sprintf("  guardsmith %[1]s search-1f0c2a9b7d3e\n  guardsmith %[1]s   # the one unfinished run", signal.name),
			Args:    cobra.MaximumNArgs(1),
			RunE:    func(cmd *cobra.Command, args []string) error { return a.signal(cmd, args, signal.name, nil) },
		})
	}
	return append(commands, &cobra.Command{
		Use:     "skip ID INSTANCE...",
		Short:   "Leave instances that keep failing unassessed, and go on",
		Example: "  guardsmith skip search-1f0c2a9b7d3e inst_00067",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.signal(cmd, args[:1], workflows.SignalSkip, args[1:])
		},
	})
}

func (a *app) signal(cmd *cobra.Command, args []string, name string, instances []string) error {
	return a.steer(cmd, args, func(ctx context.Context, run steered) error {
		var input any
		if name == workflows.SignalSkip {
			if err := checkInstances(ctx, run, instances); err != nil {
				return err
			}
			input = instances
		}
		if err := run.Signal(ctx, name, input); err != nil {
			return err
		}
		switch {
		case run.alone && name == workflows.SignalStop:
			if _, err := a.follow(ctx, run.session, run.Run, false); err != nil {
				return err
			}
			a.say("Stopped. `guardsmith report %s` writes its results.", run.ID)
		case run.alone && name == workflows.SignalPause:
			a.say("Paused. The command that began %s resumes it.", run.ID)
		case run.alone:
			a.say("Nothing is running %s now. The command that began it resumes it, and so does starting `guardsmith serve`.", run.ID)
		}
		if a.json {
			return a.printJSON(map[string]any{"format": files.Format, "id": run.ID, "signal": name})
		}
		_, err := fmt.Fprintf(a.stdout, "Sent %s to %s.\n", name, run.ID)
		return err
	})
}

// checkInstances refuses a misspelt id, which the workflow would take and never match.
func checkInstances(ctx context.Context, run steered, ids []string) error {
	stored, err := run.archive.Run(ctx, run.ID)
	if err != nil {
		return err
	}
	p, err := plan.Load(ctx, run.archive.Store, stored.Plan)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(p.Instances, func(entry plan.Entry) bool { return entry.ID == id }) {
			return fault.Inputf("%s has no instance %q", run.ID, id).WithFix("give the id that `guardsmith status %s` names", run.ID)
		}
	}
	return nil
}

// steered is a running run that a command acts on.
type steered struct {
	operator.Run
	session *session
	archive results.Archive
	// alone means that no other process serves the run.
	alone bool
}

// steer acts on a running run. If nothing in the workspace serves it, it runs the
// control pool meanwhile, which spends nothing, and if need be Temporal too.
func (a *app) steer(cmd *cobra.Command, args []string, act func(context.Context, steered) error) error {
	ctx := cmd.Context()
	archive, err := a.openArchive(cmd)
	if err != nil {
		return err
	}
	id, err := chooseRun(ctx, archive, args)
	if err != nil {
		return err
	}
	logger, err := a.fileLogger()
	if err != nil {
		return err
	}
	session, err := a.connect(ctx, briefHost, logger, nil)
	if err != nil {
		return err
	}
	defer session.close()
	run := steered{Run: operator.Run{Client: session.Client, ID: id}, session: session, archive: archive}
	queue, err := run.Queue(ctx)
	if err != nil {
		return err
	}
	// A store that is down must not stand in the way of a pause.
	unserved, rosterErr := roster.Unserved(ctx, archive.Store, []string{queue})
	nobody := rosterErr == nil && len(unserved) > 0
	if run.alone = session.Hosting || nobody && !session.Outside; !run.alone {
		if nobody {
			a.warn(fault.Inputf("no worker of this store serves %s, and the run hears nothing until one does", queue).
				WithFix("start `guardsmith worker --pool control`, or name the workers' --store"))
		}
		return act(ctx, run)
	}
	if err := session.startWorker(ctx, workers.Options{
		Queue: queue, Pools: workers.Pools{Control: workers.AllPools(0).Control},
		Store: archive.Store, Tools: a.toolbox(archive.Store, nil), Drain: answerPatience,
	}); err != nil {
		return err
	}
	// Signals that a run takes in together have no order, so none is left waiting on either side.
	if err := settle(ctx, run.Run); err != nil {
		return err
	}
	if err := act(ctx, run); err != nil {
		return err
	}
	return settle(ctx, run.Run)
}

// settle gives a run time to take in its signals. One that needs longer does so when next served.
func settle(ctx context.Context, run operator.Run) error {
	patient, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	if run.Settle(patient) != nil {
		return ctx.Err()
	}
	return nil
}

func (a *app) budgetCommand() *cobra.Command {
	var raise workflows.Raise
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "budget [ID]",
		Short: "Raise a running run's budget",
		Example: `  guardsmith budget search-1f0c2a9b7d3e --tokens 500000000
  guardsmith budget --max-rounds 20 --max-full-evals 20`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			raise.Time = config.Duration(length)
			return a.steer(cmd, args, func(ctx context.Context, run steered) error {
				ctx, cancel := context.WithTimeout(ctx, answerPatience)
				defer cancel()
				now, err := run.Raise(ctx, raise)
				if errors.Is(ctx.Err(), context.DeadlineExceeded) {
					return fault.New(fault.Blocked, "%w", operator.ErrNoAnswer).WithFix("start `guardsmith worker --pool control`, and try again")
				}
				if err != nil {
					return err
				}
				return a.printLimits(run.ID, now)
			})
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&raise.Tokens, "tokens", 0, "the new limit on tokens")
	flags.Float64Var(&raise.USD, "usd", 0, "the new limit in dollars")
	flags.IntVar(&raise.Trials, "trials", 0, "the new limit on trials")
	flags.DurationVar(&length, "time", 0, "the new limit on time")
	flags.IntVar(&raise.MaxRounds, "max-rounds", 0, "the new limit on rounds")
	flags.IntVar(&raise.MaxFullEvals, "max-full-evals", 0, "the new limit on full evaluations")
	return cmd
}

func (a *app) printLimits(id string, now workflows.Raise) error {
	if a.json {
		return a.printJSON(map[string]any{"format": files.Format, "id": id, "limits": now})
	}
	lines := []string{
		limits(config.Budget{Tokens: now.Tokens, USD: now.USD, Trials: now.Trials, Time: now.Time}),
		fmt.Sprintf("%d rounds, %d full evaluations", now.MaxRounds, now.MaxFullEvals),
	}
	for _, line := range slices.DeleteFunc(lines, func(line string) bool { return line == "" }) {
		fmt.Fprintln(a.stdout, "Limit:", line)
	}
	return nil
}
