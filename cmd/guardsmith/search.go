package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/paper"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

func (a *app) searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search",
		Short: "Evolve a guard by tree search",
		Long: `Evolve a guard by tree search, then measure the seed and the winner on held-out lists.

The same command resumes a search, and with a larger budget continues it. No finished
trial is paid for twice.`,
		Example: `  guardsmith search --offline
  guardsmith search --preset smoke --model M          # the first thing to run with a new key
  guardsmith search --data scope-r --model M --dry-run
  guardsmith search --data scope-r --model M --preset fast --budget-tokens 100000000
  guardsmith search --data scope-r --model M --preset fast --seeds 1,2,3`,
	}
	l := a.launchFlags(cmd)
	a.searchFlags(cmd)
	bootstrapOnly := cmd.Flags().
		Bool("bootstrap-only", false, "back the seed up into the workspace, make it the active guard, and exit")
	imported := cmd.Flags().
		String("simulate-round", "", "take result rows from a `file` in place of trials; implies --skip-refine")
	seeds := cmd.Flags().StringSlice("seeds", nil,
		"run an independent search for each of these random `seeds`, within one budget, and give their mean and spread")
	l.print = a.printSearch

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*seeds) > 0 {
			return l.runSeeds(cmd, *seeds)
		}
		if *bootstrapOnly && !l.isDryRun {
			cfg, err := a.loadConfig(cmd)
			if err != nil {
				return err
			}
			return a.bootstrap(cmd, cfg.Guard)
		}
		return l.readAndRun(cmd, results.KindSearch, func(cfg config.Config) (*planner.Inputs, error) {
			inputs, err := a.reader(cmd).ForSearch(cfg)
			if err == nil && *imported != "" {
				err = importRows(inputs, *imported)
			}
			return inputs, err
		})
	}
	return cmd
}

func importRows(inputs *planner.Inputs, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fault.Inputf("%w", err).WithFix("give --simulate-round a file of result rows, one JSON object a line")
	}
	defer file.Close()
	rows, err := paper.ReadRows(file, path)
	if err == nil && len(rows) == 0 {
		err = fault.Inputf("there are no rows").At(path, 0).WithFix("give a file with one JSON object a line")
	}
	inputs.Import(rows, path)
	return err
}

func (a *app) printSearch(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error {
	// A simulated winner says nothing of real models, so it never becomes the active guard.
	best, measured := run.Node(run.Best)
	if measured && run.Phase == results.PhaseDone && !run.Simulated && !search.RejectsSeed(run.StopReason) {
		guard, err := archive.Guard(ctx, best.Guard)
		if err == nil {
			_, err = files.Activate(ctx, a.workspace(), guard, files.OriginOf(run, best.Guard))
		}
		if err != nil {
			a.warn(fmt.Errorf("the winner was not made the active guard: %w", err))
		}
	}
	return a.printRun(ctx, archive, run, present.Output{Dir: dir, Report: report})
}

func (a *app) bootstrap(cmd *cobra.Command, guardName string) error {
	guard, err := a.reader(cmd).ValidGuard(guardName)
	if err != nil {
		return err
	}
	origin, err := a.originOf(guard)
	if err != nil {
		return err
	}
	if err := a.makeWorkspace(); err != nil {
		return err
	}
	active, err := files.Activate(cmd.Context(), a.workspace(), guard.Bundle, origin)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(
			map[string]any{"format": files.Format, "guard": guard.Hash(), "active": active.Dir, "backup": active.Backup},
		)
	}
	_, err = fmt.Fprintf(a.stdout, "Backup:       %s\nActive guard: %s\n", active.Backup, active.Dir)
	return err
}
