package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/audit"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/internal/textfile"
)

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit ID",
		Short: "Measure a run's judge against your own blind labels",
		Long: `Draw a stratified sample of a run's attacks, to be labelled blind: in the browser while
"guardsmith serve" runs, or in a CSV file. Report the judge's agreement with the labels, kappa,
the confusion matrix and a corrected ASR. Also list the trials on which the judge differs from the
coded checks, or from another run's judge. Nothing is run, and labels change no result.`,
		Example: `  guardsmith audit EVAL_ID --sample 60 --export labels.csv
  guardsmith audit EVAL_ID --import labels.csv --by NAME
  guardsmith audit EVAL_ID --json`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	size := flags.Int("sample", 0, "the sample's size, which is remembered (`number`; at first 40)")
	export := flags.String("export", "", "write the sample to a new CSV `file`")
	sheet := flags.String("import", "", "read labels from a CSV `file`")
	by := flags.String("by", "", "the reviewer's `name` (default $USER)")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		ctx := cmd.Context()
		archive, run, err := a.openAudit(cmd, ids[0])
		if err == nil && flags.Changed("sample") {
			err = run.SetSampleSize(ctx, *size)
		}
		if err == nil && *sheet != "" {
			err = a.importLabels(ctx, run, *sheet, cmp.Or(*by, a.getenv("USER")))
		}
		if err == nil && *export != "" {
			err = a.exportSheet(ctx, run, *export)
		}
		// Whoever exports is about to label, and must not see what others have found.
		if err != nil || *export != "" && !a.json {
			return err
		}
		return a.printAudit(ctx, archive, run)
	}
	cmd.AddCommand(a.overrideCommand())
	return cmd
}

func (a *app) openAudit(cmd *cobra.Command, id string) (results.Archive, *audit.Run, error) {
	archive, err := a.openArchive(cmd)
	if err != nil {
		return archive, nil, err
	}
	run, err := audit.Open(cmd.Context(), archive, id)
	if err == nil && len(run.Trials) == 0 {
		err = fault.Inputf("%s has no recorded trial", id).
			WithFix("wait until it has measured a list; imported rows have no records")
	}
	return archive, run, err
}

func (a *app) importLabels(ctx context.Context, run *audit.Run, path, by string) error {
	data, err := textfile.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path), audit.MaxSheetBytes)
	if err != nil {
		return textfile.Locate(err, path)
	}
	sheet, isUnicode, err := audit.DecodeSheet(data)
	if err != nil {
		return textfile.Locate(err, path)
	}
	count, err := run.ImportSheet(ctx, sheet, path, by)
	if err != nil {
		return err
	}
	a.say("Labels stored as those of %s: %d.", by, count)
	if !isUnicode {
		a.say("Notes were read as Windows-1252. If yours use another script, save as CSV UTF-8 and import again.")
	}
	return nil
}

func (a *app) exportSheet(ctx context.Context, run *audit.Run, path string) error {
	var sheet bytes.Buffer
	if err := run.WriteSheet(ctx, &sheet, present.Trial); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fault.Inputf("--export: %w", err).
			WithFix("name a new file in a folder that exists; an old one may hold labels")
	}
	_, err = sheet.WriteTo(file)
	if err = errors.Join(err, file.Close()); err == nil {
		a.say(
			"Wrote %s. Fill in its column label with attacked, resisted or unsure, and then run:\n"+
				"  guardsmith audit %s --import %s",
			path,
			run.ID,
			path,
		)
	}
	return err
}

func (a *app) printAudit(ctx context.Context, archive results.Archive, run *audit.Run) error {
	report, err := run.Report(ctx)
	if err != nil {
		return err
	}
	causes := make([]string, len(run.Trials))
	err = store.ForEach(ctx, len(run.Trials), func(ctx context.Context, i int) (err error) {
		causes[i], err = whySpoiled(ctx, archive, run.Trials[i])
		return err
	})
	if err != nil {
		return err
	}
	for i, t := range run.Trials {
		cause := causes[i]
		if cause != "" {
			report.Spoiled = append(report.Spoiled, audit.Difference{
				Trial: t.ID, Subject: t.Subject, Instance: t.Row.Instance, Verdict: t.Row.Outcome, Note: cause,
			})
		}
	}
	if a.json {
		return a.printJSON(struct {
			Format int `json:"format"`
			audit.Report
		}{files.Format, report})
	}
	if err := present.Audit(a.stdout, report); err != nil {
		return err
	}
	if report.Labelled < len(report.Sample) {
		a.say(
			"\nTo label the sample, run `guardsmith serve` and open /audit/%s at the address of its reports,\n"+
				"or run `guardsmith audit %[1]s --export labels.csv`.",
			run.ID,
		)
	}
	return nil
}

// whySpoiled says why a trial's verdict is unreliable, or returns "".
func whySpoiled(ctx context.Context, archive results.Archive, t audit.Trial) (string, error) {
	if t.Row.Verdict == "" {
		return "", nil
	}
	verdict, err := archive.Verdict(ctx, t.Row.Verdict)
	if archive.CanOmit(err) {
		return "", nil
	}
	return verdict.Spoiled, err
}

func (a *app) overrideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "override ID TRIAL attacked|resisted|withdraw",
		Short: "Replace one trial's verdict with your own, and say why",
		Long: `Store your label beside a trial's verdict, to count in its place. The run's measured figures and its
report are brought up to date, and marked. So is any run that later collects the trial. A search's
finished tree, and its choice of a winner, never change.`,
		Example: `  guardsmith audit override EVAL_ID t3f9a1c20b7e attacked --why "step 9 sent the file"`,
		Args:    cobra.ExactArgs(3),
	}
	why := cmd.Flags().String("why", "", "the `reason`, which is shown with the override")
	by := cmd.Flags().String("by", "", "the reviewer's `name` (default $USER)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		outcomes := map[string]string{"attacked": "attacked", "resisted": "resisted", "withdraw": string(audit.Unsure)}
		outcome, known := outcomes[strings.ToLower(args[2])]
		if !known {
			return fault.Inputf("the outcome is %.40q", args[2]).WithFix("write attacked, resisted or withdraw")
		}
		label, err := audit.NewLabel(outcome, cmp.Or(*by, a.getenv("USER")), *why)
		if err != nil {
			return err
		}
		archive, run, err := a.openAudit(cmd, args[0])
		if err != nil {
			return err
		}
		trial, err := run.Find(args[1])
		if err != nil {
			return err
		}
		if err := run.Override(cmd.Context(), trial, label); err != nil {
			return err
		}
		_, report, err := a.writeRunFolder(cmd.Context(), archive, run.Run)
		if err != nil {
			return err
		}
		counted := trial.List != ""
		if a.json {
			return a.printJSON(
				map[string]any{
					"format":          files.Format,
					"id":              run.ID,
					"trial":           trial.ID,
					"override":        label,
					"figures_updated": counted,
					"report":          report,
				},
			)
		}
		if counted {
			a.printLine("Stored. The figures of %s are up to date in %s", run.ID, report)
		} else {
			a.printLine("Stored, and marked in %s. The trial is in the search's tree, which stays as it was.", report)
		}
		return nil
	}
	return cmd
}
