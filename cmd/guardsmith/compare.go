package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/present"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
)

const defaultMargin = 0.05

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare ID [ID...]",
		Short: "Compare evaluations, with paired differences and their intervals",
		Long: `Compare each later evaluation with the first, instance by instance, on every list that they share
and on their held-out lists pooled.
One id alone compares that evaluation's defences with its first. A search stands for its best guard
on the held-out lists. Nothing is run.`,
		Example: `  guardsmith compare BASELINE_ID GUARD_ID
  guardsmith compare BASELINE_ID GUARD_ID OTHER_ID --format markdown
  guardsmith compare ALL_DEFENSES_ID --format csv
  guardsmith compare RELEASED_ID CANDIDATE_ID --fail-if-worse --margin 0.03`,
		Args: cobra.MinimumNArgs(1),
	}
	readFormat := a.formatFlag(cmd)
	failIfWorse := cmd.Flags().Bool("fail-if-worse", false,
		"exit 4 if pooled attack success rose, or benign utility fell, by more than the margin")
	margin := new(defaultMargin)
	cmd.Flags().Var(shareFlag{&margin}, "margin", "the `change` that --fail-if-worse allows, from 0 to 1")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		format, err := readFormat()
		if err != nil {
			return err
		}
		if !*failIfWorse {
			margin = nil
			if cmd.Flags().Changed("margin") {
				return fault.Inputf("--margin does nothing by itself").WithFix("add --fail-if-worse")
			}
		}
		archive, runs, err := a.findRuns(cmd, ids)
		if err != nil {
			return err
		}
		return a.compareRuns(cmd.Context(), archive, runs, margin, format)
	}
	return cmd
}

// compareRuns prints a comparison, and holds it to the margin unless that is nil.
func (a *app) compareRuns(
	ctx context.Context, archive results.Archive, runs []results.Run, margin *float64, format text.Format,
) error {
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
	isSearch := func(run results.Run) bool { return run.Kind.HasTree() }
	if len(runs) == 1 || !slices.ContainsFunc(runs, isSearch) {
		reportPath, err = a.writeReport(ctx, archive, runs)
		if err != nil {
			a.warn(fmt.Errorf("the report was not written: %w", err))
		}
	}
	var verdict *gate.Result
	if margin != nil {
		verdict = gate.NotWorse(comparison, *margin)
	}
	out := present.Output{Format: format, Report: reportPath, Gate: verdict}
	if err := present.Comparison(ctx, a.stdout, archive, comparison, out); err != nil {
		return err
	}
	return a.enforce(verdict)
}
