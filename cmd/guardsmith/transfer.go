package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/migrate"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/transfer"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export ID",
		Short: "Write one run into an archive, to hand it over",
		Long: `Write a run into one archive, and print its path. The archive holds the run's settings, guards,
instances and all its paid work: transcripts, verdicts, votes, refinements and lures. It holds no
other run, no credential and no local path. Skills' .env and such files are left out, and named.`,
		Example: `  guardsmith export search-1f0c2a9b7d3e
  guardsmith export search-1f0c2a9b7d3e --output table-1.tar.gz`,
		Args: cobra.ExactArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write (default ID.tar.gz)")
	var keepPrivate bool
	keepPrivateFlag(cmd, &keepPrivate)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		archive, runs, err := a.findRuns(cmd, ids)
		if err != nil {
			return err
		}
		run, path := runs[0], *output
		var exported transfer.Exported
		var leftOut []string
		if path == "" {
			path = run.ID + ".tar.gz"
		}
		created, err := createWhole(path, func(staged string) error {
			file, err := os.Create(staged)
			if err != nil {
				return fault.Inputf("cannot write %s: %w", path, err).WithFix("name another file with --output")
			}
			buffer := bufio.NewWriter(file)
			exported, err = transfer.Export(cmd.Context(), archive, run.ID, buffer)
			if err := errors.Join(err, buffer.Flush(), file.Close()); err != nil || keepPrivate {
				return err
			}
			leftOut, err = leaveOutPrivate(staged)
			return err
		})
		switch {
		case err != nil:
			return err
		case !created:
			return fault.Inputf("%s is there already", path).WithFix("remove it, or name another file with --output")
		case len(exported.Missing) > 0:
			a.warn(fault.Inputf("the store has lost %s of %s, and so the archive lacks them",
				figure.Count(len(exported.Missing), "object"), run.ID).
				WithFix("run `guardsmith store check --repair`, start the run again, and export it again"))
		}
		a.sayLeftOut(leftOut)
		if a.json {
			return a.printJSON(map[string]any{
				"format": files.Format, "id": run.ID, "archive": path,
				"trials": exported.Trials, "missing": exported.Missing, "left_out": append([]string{}, leftOut...),
			})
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
verdicts then count as this store's own, so import only from someone whose results you trust.

If the store has the run already, the copy that went further stands, with the paid work of both.
Two copies that went different ways are refused.`,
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
			if err := a.makeWorkspace(); err != nil {
				return err
			}
			var imported transfer.Imported
			err = migrate.Import(cmd.Context(), archive.Store, func() (_ string, err error) {
				imported, err = transfer.Import(cmd.Context(), archive.Store, file, a.workspace())
				return imported.ID, err
			})
			if err != nil {
				return fmt.Errorf("import %s: %w", args[0], err)
			}
			if imported.Continued {
				a.say("This store had %s already. The archive had gone on with it, so the run is now the archive's.",
					imported.ID)
			} else if imported.Known {
				a.say("This store had %s already, and its own copy has come at least as far.", imported.ID)
			}
			// The run's folder would otherwise still hold the earlier tree and its best guard.
			if _, err := os.Stat(files.Dir(a.workspace(), imported.ID)); err == nil && imported.Continued {
				if err := a.refreshRunFolder(cmd, imported.ID); err != nil {
					a.warn(err)
				}
			}
			if imported.Conflicts > 0 {
				a.say(
					"warning: this store had run %s of it too, and keeps its own. "+
						"The imported figures stand, but those transcripts and a rerun may differ from them.",
					figure.Count(imported.Conflicts, "trial"),
				)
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

func (a *app) refreshRunFolder(cmd *cobra.Command, id string) error {
	archive, runs, err := a.findRuns(cmd, []string{id})
	if err != nil {
		return err
	}
	_, _, err = a.writeRunFolder(cmd.Context(), archive, runs[0])
	return err
}
