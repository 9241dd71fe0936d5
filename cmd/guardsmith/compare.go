package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/present"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/store"
)

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare ID [ID...]",
		Short: "Compare evaluations, with paired differences and their intervals",
		Long: `Compare each later evaluation with the first, instance by instance, on every list that they share
and on their held-out lists pooled.
One id alone compares that evaluation's defences with its first. A search stands for its best guard
on the held-out lists, and the id of a search --seeds for all of its searches. Nothing is run.

With --fail-if-worse or a limit it is a gate on the later guards, which exits with 0 if they pass,
4 if one fails, and 3 if the trials cannot tell.`,
		Example: `  guardsmith compare BASELINE_ID GUARD_ID
  guardsmith compare BASELINE_ID GUARD_ID OTHER_ID --format markdown
  guardsmith compare ALL_DEFENSES_ID --format csv
  guardsmith compare RELEASED_ID CANDIDATE_ID --fail-if-worse --margin 0.03`,
		Args: cobra.MinimumNArgs(1),
	}
	readFormat := a.formatFlag(cmd)
	failIfWorse := cmd.Flags().Bool("fail-if-worse", false,
		"pass only if attack success and benign utility on the held-out lists are within the margin of the first run's")
	var terms gate.Terms
	marginFlag(cmd, &terms)
	gateFlags(cmd, &terms)
	cmd.Flags().Bool("offline", false, "let a gate count simulated trials")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		format, err := readFormat()
		if err != nil {
			return err
		}
		if !*failIfWorse {
			terms.Limits.Margin = nil
			if cmd.Flags().Changed("margin") {
				return fault.Inputf("--margin does nothing by itself").WithFix("add --fail-if-worse")
			}
		}
		if err := readTerms(cmd, &terms); err != nil {
			return err
		}
		archive, err := a.openArchive(cmd)
		if err != nil {
			return err
		}
		return a.compareRuns(cmd.Context(), archive, ids, terms, format)
	}
	return cmd
}

// readSides reads each id as a run or, if there is no such run, as a group of searches.
func readSides(
	ctx context.Context, archive results.Archive, ids []string,
) (views []*runview.View, groups []runview.Group, err error) {
	for _, id := range ids {
		view, err := runview.Open(ctx, archive, id)
		if errors.Is(err, store.ErrNotFound) {
			if members, _ := runview.MemberIDs(ctx, archive, id); len(members) > 0 {
				var group runview.Group
				group, err = runview.OpenGroup(ctx, archive, id, members)
				if err == nil {
					groups = append(groups, group)
					view, err = compare.Merge(group)
				}
			}
		}
		if err != nil {
			return nil, nil, err
		}
		views = append(views, view)
	}
	return views, groups, nil
}

// compareRuns prints a comparison, and holds it to the terms if they have limits.
func (a *app) compareRuns(
	ctx context.Context, archive results.Archive, ids []string, terms gate.Terms, format text.Format,
) error {
	views, groups, err := readSides(ctx, archive, ids)
	if err != nil {
		return err
	}
	var runs []results.Run
	for _, view := range views {
		runs = append(runs, view.Run)
	}
	if err := checkGated(terms, runs, groups); err != nil {
		return err
	}
	comparison, err := compare.Views(views)
	if err != nil {
		return err
	}
	comparison.AddGroups(groups)
	if format == text.CSV || format == text.Rows {
		for _, warning := range comparison.Warnings {
			a.say("warning: %s", warning)
		}
	}
	var reportPath string
	// No page sets a search beside another run.
	isSearch := func(run results.Run) bool { return run.Kind.HasTree() }
	if len(runs) == 1 && len(groups) == 0 || !slices.ContainsFunc(runs, isSearch) {
		reportPath, err = a.writeReport(ctx, archive, runs)
		if err != nil {
			a.warn(fmt.Errorf("the report was not written: %w", err))
		}
	}
	result, err := gate.OfComparison(ctx, archive, views, comparison, terms)
	if err != nil {
		return err
	}
	out := present.Output{Format: format, Report: reportPath, Gate: result}
	if err := present.Comparison(ctx, a.stdout, archive, comparison, out); err != nil {
		return err
	}
	return a.enforce(result)
}

// checkGated refuses the sides that cannot decide a gate.
func checkGated(terms gate.Terms, runs []results.Run, groups []runview.Group) error {
	stoppedEarly := slices.IndexFunc(runs, func(run results.Run) bool { return run.Kind == results.KindGate })
	switch {
	case !terms.Limits.Any():
		return nil
	case len(groups) > 0:
		return fault.Inputf("%s is several searches, and a gate is about one guard", groups[0].ID).
			WithFix("name one of them, such as %s", groups[0].Searches[0].Run.ID)
	case stoppedEarly >= 0:
		return fault.Inputf("%s stopped when its results said so, so they cannot decide another gate", runs[stoppedEarly].ID).
			WithFix("run `guardsmith gate` with the new limits, which reuses its trials")
	default:
		return nil
	}
}
