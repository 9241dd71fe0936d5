package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/roster"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/workers"
	"guardsmith/workflows"
)

const (
	// answerTimeout is how long a command waits for the control pool to take an update.
	answerTimeout = 30 * time.Second
	// signalTimeout outlasts the heartbeat timeout of a trial whose worker was killed.
	signalTimeout = time.Minute
)

func (a *app) signalCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, signal := range []struct{ name, short string }{
		{workflows.SignalPause, "Start no more work; running trials finish and are kept"},
		{workflows.SignalRetry, "Try a run's failed jobs again, doing only what is missing"},
		{workflows.SignalStop, "End a run with its best guard so far"},
	} {
		commands = append(commands, &cobra.Command{
			Use:   signal.name + " [ID]",
			Short: signal.short,
			Example: fmt.Sprintf("  guardsmith %[1]s search-1f0c2a9b7d3e\n  guardsmith %[1]s   # the one unfinished run",
				signal.name),
			Args: cobra.MaximumNArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error { return a.signal(cmd, args, signal.name, nil) },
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
	return a.control(cmd, args, func(ctx context.Context, run controlledRun) error {
		var input any
		if name == workflows.SignalSkip {
			if err := checkInstances(ctx, run, instances); err != nil {
				return err
			}
			input = instances
		}
		return a.send(ctx, run, name, input)
	})
}

// send signals a run, and says what follows from it.
func (a *app) send(ctx context.Context, run controlledRun, name string, input any) error {
	if name == workflows.SignalResume {
		if err := a.askToGoOn(run.ID); err != nil {
			return err
		}
	}
	if err := run.Signal(ctx, name, input); err != nil {
		return err
	}
	switch {
	case run.alone && name == workflows.SignalStop:
		if _, err := a.follow(ctx, run.session, run.archive, run.ID, false); err != nil {
			return err
		}
		a.say("Stopped. `guardsmith report %s` writes its results.", run.ID)
	case run.alone && name == workflows.SignalPause:
		a.say("Paused. The command that began %s resumes it.", run.ID)
	case run.alone && name == workflows.SignalResume:
		a.say("Nothing is running it now. `guardsmith serve` or `guardsmith resume %s` goes on with it.", run.ID)
	case run.alone:
		a.say(nothingRunsIt, run.ID)
	}
	if a.json {
		return a.printJSON(map[string]any{"format": files.Format, "id": run.ID, "signal": name})
	}
	_, err := fmt.Fprintf(a.stdout, "Sent %s to %s.\n", name, run.ID)
	return err
}

// checkInstances refuses a misspelt id, which the workflow would take and never match.
func checkInstances(ctx context.Context, run controlledRun, ids []string) error {
	stored, err := run.archive.Run(ctx, run.ID)
	if err != nil {
		return err
	}
	p, err := plan.Load(ctx, run.archive.Store, stored.Plan)
	if err != nil {
		return err
	}
	unknown, err := tries.UnknownInstances(ctx, run.archive, run.ID, p, ids)
	if len(unknown) > 0 {
		return fault.Inputf("%s has no instance %q", run.ID, unknown[0]).
			WithFix("give the id that `guardsmith status %s` names", run.ID)
	}
	return err
}

// controlledRun is a running run that a command acts on.
type controlledRun struct {
	operator.Run
	session *session
	archive results.Archive
	// alone means that no other process serves the run.
	alone bool
}

// control acts on a running run. If no other process serves the run, this one starts
// the control pool, which spends nothing, and Temporal too if need be.
func (a *app) control(cmd *cobra.Command, args []string, act func(context.Context, controlledRun) error) error {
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
	run := controlledRun{Run: operator.Run{Client: session.Client, ID: id}, session: session, archive: archive}
	queue, err := run.Queue(ctx)
	if err != nil {
		return err
	}
	// A store that is down must not stand in the way of a pause.
	unserved, rosterErr := roster.Unserved(ctx, archive.Store, []string{queue})
	nobody := rosterErr == nil && len(unserved) > 0
	run.alone = session.Hosting || nobody && !session.Outside
	if !run.alone {
		if nobody {
			a.warn(fault.Inputf("no worker of this store serves %s, and the run hears nothing until one does", queue).
				WithFix("start `guardsmith worker --pool control`, or name the workers' --store"))
		}
		return act(ctx, run)
	}
	if err := session.startWorker(ctx, workers.Options{
		Queue: queue, Pools: workers.Pools{Control: workers.AllPools(0).Control},
		Store: archive.Store, Tools: a.toolbox(archive.Store, nil), Drain: answerTimeout,
	}); err != nil {
		return err
	}
	// A run that has just started from the store takes no update until it is prepared.
	if err := awaitSignals(ctx, run.Run); err != nil {
		return err
	}
	if err := act(ctx, run); err != nil {
		return err
	}
	return awaitSignals(ctx, run.Run)
}

// awaitSignals waits for a run to handle its signals. A run that needs longer handles
// them when a worker next serves it.
func awaitSignals(ctx context.Context, run operator.Run) error {
	limited, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	if run.Settle(limited) != nil {
		return ctx.Err()
	}
	return nil
}
