package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
)

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare ID [ID...]",
		Short: "Compare evaluations, with paired differences and their intervals",
		Long: `Compare each later evaluation with the first, instance by instance, on every list that they share.
One id alone compares that evaluation's defences with its first. A search stands for its best guard
on the held-out lists. Nothing is run.`,
		Example: `  guardsmith compare BASELINE_ID GUARD_ID
  guardsmith compare BASELINE_ID GUARD_ID OTHER_ID --format markdown
  guardsmith compare ALL_DEFENSES_ID --format csv`,
		Args: cobra.MinimumNArgs(1),
	}
	readFormat := a.formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		format, err := readFormat()
		if err != nil {
			return err
		}
		archive, runs, err := a.findRuns(cmd, ids)
		if err != nil {
			return err
		}
		return a.compareRuns(cmd.Context(), archive, runs, format)
	}
	return cmd
}

func (a *app) compareRuns(ctx context.Context, archive results.Archive, runs []results.Run, format text.Format) error {
	comparison, err := compare.Runs(ctx, archive, runs)
	if err != nil {
		return err
	}
	if format == text.CSV || format == text.Rows {
		for _, warning := range comparison.Warnings {
			a.say("warning: %s", warning)
		}
	}
	var reportPath string
	// No page sets a search beside another run.
	if len(runs) == 1 || !slices.ContainsFunc(runs, func(run results.Run) bool { return run.Kind == results.KindSearch }) {
		if reportPath, err = a.writeReport(ctx, archive, runs); err != nil {
			a.warn(fmt.Errorf("the report was not written: %w", err))
		}
	}
	return text.Comparison(ctx, a.stdout, archive, comparison, reportPath, format)
}
