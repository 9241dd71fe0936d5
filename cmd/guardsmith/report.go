package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/output/html"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report ID [ID...]",
		Short: "Write the HTML report of a run or a comparison, or print its tables",
		Long: `Write the HTML report of a run, finished or not, and print its path. The guards and rows beside it
are brought up to date too. Several evaluations are compared with the first.

With --format, print the run's tables in place of the path. Nothing is run.`,
		Example: `  guardsmith report SEARCH_ID
  guardsmith report SEARCH_ID --format latex > tables.tex
  xdg-open "$(guardsmith report BASELINE_ID GUARD_ID)"`,
		Args: cobra.MinimumNArgs(1),
	}
	readFormat := a.formatFlag(cmd)
	formatFlag := cmd.Flags().Lookup("format")
	formatFlag.DefValue = "" // Without the flag, no table is printed.
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		format, err := readFormat()
		if err != nil {
			return err
		}
		archive, disconnect, err := a.openObservedArchive(cmd)
		if err != nil {
			return err
		}
		defer disconnect()
		ctx := cmd.Context()
		runs, err := readRuns(ctx, archive, ids)
		if err != nil {
			return err
		}
		if formatFlag.Changed && len(runs) > 1 {
			return a.compareRuns(ctx, archive, ids, gate.Terms{}, format)
		}
		path, err := a.writeReport(ctx, archive, runs)
		if err != nil {
			return err
		}
		dir := filepath.Dir(path)
		for _, backup := range files.Backups(dir) {
			a.say("A guard that you had edited is kept in %s", backup)
		}
		switch {
		case formatFlag.Changed:
			out := present.Output{Format: format, Dir: dir, Report: path, Dataset: files.DatasetDir(dir)}
			return a.printRun(ctx, archive, runs[0], out)
		case a.json:
			return a.printJSON(map[string]any{"format": files.Format, "ids": ids, "report": path, "dir": dir})
		default:
			a.printLine("%s", path)
			return nil
		}
	}
	return cmd
}

// writeReport writes the page of one run, or the comparison of several.
func (a *app) writeReport(ctx context.Context, archive results.Archive, runs []results.Run) (path string, err error) {
	if len(runs) == 1 {
		_, path, err = a.writeRunFolder(ctx, archive, runs[0])
		return path, err
	}
	ids := make([]string, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	return html.WriteComparison(ctx, archive, ids, filepath.Join(a.workspace(), "comparisons", store.Key(ids)[:12]))
}
