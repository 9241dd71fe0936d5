package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"guardsmith/internal/output/present"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/runview"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List searches and evaluations, the latest first",
		Long: `List the searches and evaluations in the store, the latest to change first. It asks Temporal about
the unfinished ones, if a server is running. One that nothing is running is listed as interrupted.`,
		Example: `  guardsmith list
  guardsmith list --store s3://bucket/guardsmith --json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			archive, disconnect, err := a.openObservedArchive(cmd)
			if err != nil {
				return err
			}
			defer disconnect()
			runs, err := archive.Runs(cmd.Context())
			for i := range runs {
				err = cmp.Or(err, runview.AddProgress(cmd.Context(), archive, &runs[i]))
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return present.List(a.stdout, runs, text.JSON)
			case len(runs) == 0:
				a.say("There are no searches or evaluations here. " +
					"Start one with `guardsmith search --offline`, or name another --workspace or --store.")
				return nil
			default:
				return present.List(a.stdout, runs, text.Table)
			}
		},
	}
}
