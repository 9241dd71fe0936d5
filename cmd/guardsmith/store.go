package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"guardsmith/internal/control/repair"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/store"
)

func (a *app) storeCommand() *cobra.Command {
	check := &cobra.Command{
		Use:   "check",
		Short: "Find damaged objects in the store, and say what redoing them costs",
		Long: `Read every object in the store, list those that are damaged or that a run needs and
lacks, and estimate what redoing them costs. It exits with 3 if it finds any.

With --repair it moves them to damaged/ in the store, and restores what it can from
other objects, and from the run's dataset and guard. It spends nothing, and runs may go on meanwhile.`,
		Example: `  guardsmith store check
  guardsmith store check --repair --store s3://lab/guardsmith`,
	}
	repairing := check.Flags().Bool("repair", false, "set damaged objects aside, and restore what can be restored")
	check.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := a.loadConfigFor(cmd, a.storageNeeds)
		if err != nil {
			return err
		}
		// Not openStore, whose cache would hide a damaged object behind a good copy.
		s, err := store.Open(cmd.Context(), cmp.Or(cfg.Store, filepath.Join(a.workspace(), "store")))
		if err != nil {
			return err
		}
		report, err := repair.Check(cmd.Context(), s, *repairing)
		if err != nil {
			return err
		}
		if report.Checked == 0 {
			return fault.Inputf("the store is empty, so nothing was checked").
				WithFix("name the one that your runs use with --store or --workspace")
		}
		if len(report.Damaged) > 0 && !*repairing {
			err = fault.New(fault.Blocked, "the store has %s", figure.Count(len(report.Damaged), "damaged or missing object")).
				WithFix("restore them from a backup, or run `guardsmith store check --repair`")
		}
		return errors.Join(err, a.printStoreCheck(report, *repairing))
	}
	cmd := &cobra.Command{Use: "store", Short: "Check and repair the store", Example: check.Example}
	cmd.AddCommand(check)
	return cmd
}

func (a *app) printStoreCheck(report repair.Report, repaired bool) error {
	if a.json {
		return a.printJSON(struct {
			Format   int  `json:"format"`
			Repaired bool `json:"repaired"`
			repair.Report
		}{files.Format, repaired, report})
	}
	for _, damage := range report.Damaged {
		state := "damaged"
		switch {
		case damage.Restored:
			a.printLine("%-9s  %s", "restored", damage.Key)
			continue
		case damage.Missing:
			state = "missing"
		case repaired:
			state = "set aside"
		}
		a.printLine("%-9s  %s: %s", state, damage.Key, damage.Remedy)
	}
	for _, key := range report.Lost {
		a.printLine("%-9s  %s: its row's figures stand, and no run needs it to go on", "lost", key)
	}
	a.printLine(
		"Checked %s, and found %d damaged or missing.",
		figure.Count(report.Checked, "object"),
		len(report.Damaged),
	)
	if len(report.Lost) > 0 {
		a.printLine("Reports lack %s that only a backup can restore.", figure.Count(len(report.Lost), "lost object"))
	}
	if len(report.Damaged) > 0 {
		a.printLine("Redoing them costs %s.", describeRedo(report.Redo))
	}
	if len(report.Damaged) > 0 && repaired {
		a.say("Continue a run with the command that began it, or with `guardsmith retry` if it is waiting.")
	}
	return nil
}

func describeRedo(cost repair.Cost) string {
	if cost.Trials+cost.Verdicts+cost.Refinements == 0 {
		return "nothing"
	}
	text := fmt.Sprintf("at most %s, %s and %s", figure.Count(cost.Trials, "trial"),
		figure.Count(cost.Verdicts, "verdict"), figure.Count(cost.Refinements, "refinement"))
	if cost.Tokens != nil {
		text += ": about " + figure.Compact(*cost.Tokens) + " tokens"
	}
	if cost.USD != nil {
		text += ", or " + figure.Dollars(cost.USD)
	}
	return text
}
