package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
)

func (a *app) pushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push NAME",
		Short: "Store a config with its dataset and seed guard, to launch from Temporal's tools",
		Example: `  guardsmith push nightly --config guardsmith.yaml --store s3://lab/guardsmith
  temporal workflow start --type Search --task-queue guardsmith --input '{"config": "nightly"}'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			cfg, err := a.loadConfig(cmd)
			if err != nil {
				return err
			}
			inputs, err := a.reader(cmd).ForSearch(cfg)
			if err != nil {
				return err
			}
			if err := a.requireForRun(inputs); err != nil {
				return err
			}
			s, err := a.openStore(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			if err := planner.Push(cmd.Context(), s, name, inputs); err != nil {
				return err
			}
			left, err := a.forecast(cmd.Context(), results.Archive{Store: s}, "", inputs.Plan)
			if err != nil {
				return err
			}
			describePlan(a.stderr, "any that is started on "+name, inputs, left)
			if a.json {
				return a.printJSON(
					map[string]any{"format": files.Format, "config": name, "guard": inputs.Guard, "instances": len(inputs.Instances)},
				)
			}
			_, err = fmt.Fprintf(a.stdout,
				"temporal workflow start --type Search --task-queue guardsmith --input '{\"config\": %q}'\n", name)
			return err
		},
	}
	a.runFlags(cmd)
	a.searchFlags(cmd)
	return cmd
}
