package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// optionalArgument accepts one argument or none. An empty one is most likely an
// unset shell variable, and must not pass for the default.
func optionalArgument(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && args[0] == "" {
		return errors.New("the argument is empty")
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

// requiredArguments accepts exactly n arguments, none of them empty.
func requiredArguments(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errors.New("an argument is empty")
		}
		return cobra.ExactArgs(n)(cmd, args)
	}
}

func argumentOr(args []string, fallback string) string {
	if len(args) == 0 {
		return fallback
	}
	return args[0]
}

// findRuns reads the runs that a command's arguments name.
func (a *app) findRuns(cmd *cobra.Command, ids []string) (results.Archive, []results.Run, error) {
	archive, err := a.openArchive(cmd)
	if err != nil {
		return archive, nil, err
	}
	runs, err := readRuns(cmd.Context(), archive, ids)
	return archive, runs, err
}

func readRuns(ctx context.Context, archive results.Archive, ids []string) ([]results.Run, error) {
	runs := make([]results.Run, len(ids))
	for i, id := range ids {
		var err error
		runs[i], err = runview.Run(ctx, archive, id)
		if err != nil {
			return nil, explainGroup(ctx, archive, id, err)
		}
	}
	return runs, nil
}
