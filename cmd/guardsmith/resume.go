package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/workflows"
)

// limitSettings are the flags that bound or pace a run, and so may change when it is resumed.
var limitSettings = []string{
	"jobs", "max-wait", "max-rounds", "max-full-evals", "budget-tokens", "budget-usd", "budget-trials", "budget-time",
}

func (l *launch) runStored(cmd *cobra.Command, archive results.Archive, run results.Run, local config.Config) error {
	limits := slices.DeleteFunc(overridesOf(cmd), func(o config.Override) bool {
		return !slices.Contains(limitSettings, strings.TrimPrefix(o.Origin, "--"))
	})
	inputs, err := planner.Stored(cmd.Context(), archive, run, local, limits)
	if err != nil {
		return err
	}
	l.say("Taking the guard, the data and the settings of %s from the store.", run.ID)
	// A run has more to do if it gets higher limits, was stopped, or has unassessed trials to try again.
	mayGoOn := len(limits) > 0 || run.StopReason == results.StopOperator ||
		run.StopReason == results.StopBudget && inputs.Config.Budget != run.Config.Budget ||
		slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool {
			return m.Metrics != nil && m.Metrics.Unassessed+m.Metrics.UndecidedReasons.Faults().Total() > 0
		})
	l.id = run.ID
	l.nothingToRun = files.HeaderOf(run).Complete && !mayGoOn
	return l.run(cmd.Context(), inputs)
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [ID]",
		Short: "Go on after a pause, or run a stored run to its end",
		Long: `Undo a pause. Given the id of a run that no other process serves, run it here to its
end, with the guard, the data and the settings that are in the store.`,
		Example: `  guardsmith resume search-1f0c2a9b7d3e
  guardsmith resume   # the one unfinished run`,
		Args: cobra.MaximumNArgs(1),
	}
	l := &launch{app: a, drain: defaultDrain}
	a.queueFlag(cmd)
	l.yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		unattended := errors.New("nothing is running it")
		err := a.control(cmd, args, func(ctx context.Context, run controlledRun) error {
			if len(args) > 0 && run.alone {
				return unattended
			}
			return a.send(ctx, run, workflows.SignalResume, nil)
		})
		if len(args) == 0 || !errors.Is(err, unattended) && !errors.Is(err, operator.ErrNotRunning) {
			return err
		}
		cfg, err := a.loadConfig(cmd)
		if err != nil {
			return err
		}
		archive, runs, err := a.findRuns(cmd, args)
		if err != nil {
			return err
		}
		if err := l.takeStoredTerms(cmd.Context(), archive, runs[0]); err != nil {
			return err
		}
		l.print = func(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error {
			switch {
			case run.Kind.HasTree():
				return a.printSearch(ctx, archive, run, dir, report)
			case run.Kind == results.KindVet:
				return a.printVetting(ctx, archive, run, dir, report, vetOptions{})
			case run.Kind.HasAttacker():
				return a.printAttack(ctx, archive, run, dir, report, "")
			default:
				return l.printGated(text.Table)(ctx, archive, run, dir, report)
			}
		}
		return l.runStored(cmd, archive, runs[0], cfg)
	}
	return cmd
}
