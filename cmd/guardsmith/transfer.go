package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/transfer"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export ID",
		Short: "Write one run into an archive, to hand it over",
		Long: `Write a run into one archive, and print its path. The archive holds the run's settings, guards,
instances, transcripts and verdicts. It holds no other run, no credential and no local path.`,
		Example: `  guardsmith export search-1f0c2a9b7d3e
  guardsmith export search-1f0c2a9b7d3e --output table-1.tar.gz`,
		Args: cobra.ExactArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write (default ID.tar.gz)")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		archive, runs, err := a.findRuns(cmd, ids)
		if err != nil {
			return err
		}
		run, path, trials := runs[0], *output, 0
		if path == "" {
			path = run.ID + ".tar.gz"
		}
		created, err := createWhole(path, func(staged string) error {
			file, err := os.Create(staged)
			if err != nil {
				return fault.Inputf("cannot write %s: %w", path, err).WithFix("name another file with --output")
			}
			buffer := bufio.NewWriter(file)
			trials, err = transfer.Export(cmd.Context(), archive, run, buffer)
			return errors.Join(err, buffer.Flush(), file.Close())
		})
		switch {
		case err != nil:
			return err
		case !created:
			return fault.Inputf("%s is there already", path).WithFix("remove it, or name another file with --output")
		case run.Phase != results.PhaseDone && run.Kind == results.KindSearch:
			a.say("warning: %s has not finished, so the trials of its jobs in progress are left out. Pause it first to include them.", run.ID)
		}
		if a.json {
			return a.printJSON(map[string]any{"format": files.Format, "id": run.ID, "archive": path, "trials": trials})
		}
		a.printLine("%s", path)
		return nil
	}
	return cmd
}

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Read an exported run into this store",
		Long: `Read an archive from guardsmith export into this store, and print the run's id. Its trials and
verdicts then count as this store's own, so import only from someone whose results you trust.`,
		Example: `  guardsmith report "$(guardsmith import search-1f0c2a9b7d3e.tar.gz)"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return fault.Inputf("%w", err).WithFix("name a file that `guardsmith export` wrote")
			}
			defer file.Close()
			archive, err := a.openArchive(cmd)
			if err != nil {
				return err
			}
			imported, err := transfer.Import(cmd.Context(), archive, file)
			if err != nil {
				return fmt.Errorf("import %s: %w", args[0], err)
			}
			if imported.Known {
				a.say("This store had %s already, and keeps its own copy.", imported.ID)
			}
			if imported.Conflicts > 0 {
				a.say("warning: this store had run %s of it too, and keeps its own. The imported figures stand, but those transcripts and a rerun may differ from them.",
					figure.Count(imported.Conflicts, "trial"))
			}
			a.say("Imported %s. `guardsmith report %s` shows the run.", figure.Count(imported.Trials, "new trial"), imported.ID)
			if a.json {
				return a.printJSON(struct {
					Format int `json:"format"`
					transfer.Imported
				}{files.Format, imported})
			}
			a.printLine("%s", imported.ID)
			return nil
		},
	}
}
