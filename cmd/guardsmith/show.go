package main

import (
	"github.com/spf13/cobra"

	"guardsmith/internal/output/files"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/audit"
)

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID TRIAL",
		Short: "Print one trial: its verdict, its effects and its transcript",
		Long: `Print one trial of a search or an evaluation. TRIAL is a trial's id, as the report and
"guardsmith audit" give it, or the id of an instance that the run tried once.`,
		Example: `  guardsmith show EVAL_ID t3f9a1c20b7e
  guardsmith show EVAL_ID inst_00007 --json`,
		Args: cobra.ExactArgs(2),
	}
	blind := cmd.Flags().Bool("blind", false, "leave out the verdict, the checks and the labels")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		_, run, err := a.openAudit(cmd, args[0])
		if err != nil {
			return err
		}
		trial, err := run.Find(args[1])
		if err != nil {
			return err
		}
		read := run.Detail
		if *blind {
			read = run.Blind
		}
		detail, err := read(ctx, trial)
		if err != nil {
			return err
		}
		if !a.json {
			return present.Trial(a.stdout, detail)
		}
		return a.printJSON(struct {
			Format int `json:"format"`
			audit.Detail
		}{files.Format, detail})
	}
	return cmd
}
