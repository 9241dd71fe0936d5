package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/operator"
	"guardsmith/workers"
	"guardsmith/workflows"
)

// answerPatience is how long a command waits for the control pool to take an update.
const answerPatience = 30 * time.Second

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

func (a *app) signal(cmd *cobra.Command, args []string, name string, input any) error {
	return a.steer(cmd, args, func(ctx context.Context, session *session, run operator.Run) error {
		if err := run.Signal(ctx, name, input); err != nil {
			return err
		}
		switch {
		case session.Hosting && name == workflows.SignalStop:
			if _, err := a.follow(ctx, session.Connection, run, false); err != nil {
				return err
			}
			a.say("Stopped. `guardsmith report %s` writes its results.", run.ID)
		case session.Hosting:
			a.say("Nothing is running %s now. The command that began it resumes it, and so does `guardsmith serve`.", run.ID)
		}
		if a.json {
			return a.printJSON(map[string]any{"format": 1, "id": run.ID, "signal": name})
		}
		_, err := fmt.Fprintf(a.stdout, "Sent %s to %s.\n", name, run.ID)
		return err
	})
}

// steer acts on a running run. If nothing serves the workspace, it hosts Temporal
// and the control pool meanwhile, which spends nothing.
func (a *app) steer(cmd *cobra.Command, args []string, act func(context.Context, *session, operator.Run) error) error {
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
	session, err := a.connect(ctx, embeddedHost(0, 0), logger, nil)
	if err != nil {
		return err
	}
	defer session.close()
	run := operator.Run{Client: session.Client, ID: id}
	queue, err := run.Queue(ctx)
	if err != nil {
		return err
	}
	if session.Hosting {
		if err := session.startWorker(ctx, workers.Options{
			Queue: queue, Pools: workers.Pools{Control: workers.AllPools(0).Control},
			Store: archive.Store, Tools: a.toolbox(archive.Store, nil), Drain: answerPatience,
		}); err != nil {
			return err
		}
	}
	return act(ctx, session, run)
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
			return a.steer(cmd, args, func(ctx context.Context, _ *session, run operator.Run) error {
				ctx, cancel := context.WithTimeout(ctx, answerPatience)
				defer cancel()
				now, err := run.Raise(ctx, raise)
				if errors.Is(ctx.Err(), context.DeadlineExceeded) {
					return fault.New(fault.Blocked, "%w", operator.ErrNoAnswer).WithFix("start `guardsmith worker --pool control`, and try again")
				}
				if err != nil {
					return err
				}
				return a.printLimits(now)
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

func (a *app) printLimits(now workflows.Raise) error {
	if a.json {
		return a.printJSON(now)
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
