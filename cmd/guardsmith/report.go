package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"guardsmith/internal/output/files"
	"guardsmith/internal/output/html"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report ID [ID...]",
		Short: "Write the HTML report of a search, an evaluation or a comparison",
		Long: `Write the HTML report of a search or an evaluation, finished or not, and print its path. The guards
and rows beside it are brought up to date too. Several evaluations are compared with the first.`,
		Example: `  guardsmith report SEARCH_ID
  xdg-open "$(guardsmith report BASELINE_ID GUARD_ID)"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			archive, runs, err := a.findRuns(cmd, ids)
			if err != nil {
				return err
			}
			archive, disconnect, err := a.observing(cmd, archive)
			if err != nil {
				return err
			}
			defer disconnect()
			path, err := a.writeReport(cmd.Context(), archive, runs)
			if err != nil {
				return err
			}
			for _, backup := range files.Backups(filepath.Dir(path)) {
				a.say("A guard that you had edited is kept in %s", backup)
			}
			if a.json {
				return a.printJSON(map[string]any{"format": files.Format, "ids": ids, "report": path, "dir": filepath.Dir(path)})
			}
			a.printLine("%s", path)
			return nil
		},
	}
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
