package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/workflows"
)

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
			if math.IsNaN(raise.USD) || math.IsInf(raise.USD, 0) {
				return fault.Inputf("--usd is %v", raise.USD).WithFix("give an amount in dollars, such as 250")
			}
			err := a.control(cmd, args, func(ctx context.Context, run controlledRun) error {
				ctx, cancel := context.WithTimeout(ctx, answerTimeout)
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
			if errors.Is(err, operator.ErrNotRunning) {
				return fault.Inputf("%s", err.Error()).WithFix("to continue a run that has ended, run the command that began it with a larger limit, such as --budget-tokens")
			}
			return err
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
