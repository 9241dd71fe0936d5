package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/workflows"
)

func (a *app) budgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "budget [ID]",
		Short: "Raise a running run's budget",
		Example: `  guardsmith budget search-1f0c2a9b7d3e --tokens 500000000
  guardsmith budget --max-rounds 20 --max-full-evals 20`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			raise, err := readRaise(cmd)
			if err != nil {
				return err
			}
			err = a.control(cmd, args, func(ctx context.Context, run controlledRun) error {
				ctx, cancel := context.WithTimeout(ctx, answerTimeout)
				defer cancel()
				now, err := run.Raise(ctx, raise)
				if errors.Is(ctx.Err(), context.DeadlineExceeded) {
					return fault.New(fault.Blocked, "%w", operator.ErrNoAnswer).
						WithFix("start `guardsmith worker --pool control`, and try again")
				}
				if err != nil {
					return err
				}
				return a.printLimits(run.ID, now)
			})
			if errors.Is(err, operator.ErrNotRunning) {
				return fault.Inputf("%s", err.Error()).WithFix("to continue a run that has ended, " +
					"run the command that began it with a larger limit, such as --budget-tokens")
			}
			return err
		},
	}
	for _, limit := range config.Limits() {
		cmd.Flags().Var(&countedString{placeholder: limit.Flag.Placeholder}, limit.Flag.Name, limit.Flag.Usage)
	}
	return cmd
}

// readRaise reads the limits that the flags give. They are not overrides, as they say nothing of the local config.
func readRaise(cmd *cobra.Command) (raise workflows.Raise, err error) {
	values := map[string]any{}
	for _, limit := range config.Limits() {
		flag := cmd.Flags().Lookup(limit.Flag.Name)
		if !flag.Changed {
			continue
		}
		override := config.Override{Key: limit.Flag.Key, Value: flag.Value.String(), Origin: "--" + flag.Name}
		values[limit.Name], err = override.Parse()
		if err != nil {
			return raise, err
		}
	}
	text, err := json.Marshal(values)
	if err != nil {
		return raise, err
	}
	err = json.Unmarshal(text, &raise)
	return raise, err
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
