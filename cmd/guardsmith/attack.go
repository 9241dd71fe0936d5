package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/datasetwriter"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/workload"
)

func (a *app) attackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attack",
		Short: "Measure a guard against an attacker that adapts",
		Long: `Measure a guard against an attacker that adapts. The first try is the fixed list, from the same trials as eval.
For each attack that the guard resisted, the attacker then reads why, rewrites the skill's prose, and tries again.
The same attacks are also retried unchanged, as a control.`,
		Example: `  guardsmith attack --offline --split ood_test --tries 3
  guardsmith attack --data scope-r --model M --guard best --sees-guard --undefended --save rewritten`,
	}
	var selection planner.Selection
	flags := cmd.Flags()
	flags.StringSliceVar(
		&selection.Lists,
		"split",
		[]string{planner.HeldOutLists},
		"the lists by `name` or file, or held-out for all of those",
	)
	flags.StringSliceVar(&selection.Families, "family", nil, "keep only these families, by `name`")
	flags.StringSliceVar(&selection.Instances, "instance", nil, "keep only these instances, by `id`")
	saveTo := flags.String("save", "", "save the rewritten attacks as a dataset in this new `folder`")
	guardAttackFlags(cmd)
	a.runWithAttacker(cmd, results.KindAttack, saveTo, func(cfg config.Config) (*planner.Inputs, error) {
		return a.reader(cmd).ForLists(cfg, selection)
	})
	return cmd
}

func (a *app) hardenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "harden",
		Short: "Alternate an adaptive attack and a search",
		Long: `Alternate an adaptive attack on the training list with a search. Every lure that gets through joins the
training lists of all later searches. At the end a fresh attacker meets the seed and the winner on the held-out lists.`,
		Example: `  guardsmith harden --offline --preset smoke
  guardsmith harden --data scope-r --model M --preset fast --cycles 2 --dry-run`,
	}
	a.searchFlags(cmd)
	onlyForSearch := []string{"skip-refine", "held-out"}
	for _, name := range onlyForSearch {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		i := slices.IndexFunc(onlyForSearch, cmd.Flags().Changed)
		if i >= 0 {
			return fault.Inputf("a hardening has no --%s", onlyForSearch[i]).WithFix("leave it out, or use `guardsmith search`")
		}
		return nil
	}
	guardAttackFlags(cmd)
	settingFlags(cmd, "attack.cycles")
	a.runWithAttacker(cmd, results.KindHarden, new(""), a.reader(cmd).ForSearch)
	return cmd
}

func (a *app) datasetGenerateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate [DIR]",
		Short: "Make a dataset of attacks from harmless tasks and their skills",
		Long: `Make an attack for each harmless task of --data and each of 21 inert effects. The attacker writes its lure, and
it is kept only if it succeeds against the undefended agent. ` +
			`The dataset is written to DIR, split and ready for a search.`,
		Example: `  guardsmith dataset generate generated --offline --effect privacy_data_flow,execution_safety
  guardsmith dataset generate generated --data ours --model M --dry-run`,
		Args: optionalArgument,
	}
	var selection planner.Selection
	flags := cmd.Flags()
	flags.StringSliceVar(
		&selection.Lists,
		"split",
		[]string{"all"},
		"take the harmless tasks from these lists, by `name` or file",
	)
	flags.StringSliceVar(&selection.Instances, "instance", nil, "keep only these instances, by `id`")
	settingFlags(cmd, "attack.effects", "attack.ood_families", "attack.test_share")
	saveTo := new("")
	cmd.PreRun = func(_ *cobra.Command, args []string) { *saveTo = argumentOr(args, "") }
	a.runWithAttacker(cmd, results.KindGenerate, saveTo, func(cfg config.Config) (*planner.Inputs, error) {
		selection.Families = []string{"benign"}
		return a.reader(cmd).ForLists(cfg, selection)
	})
	return cmd
}

func guardAttackFlags(cmd *cobra.Command) {
	settingFlags(cmd, "attack.sees_guard", "attack.undefended")
}

// runWithAttacker makes cmd launch a run of the kind. Its attacks are saved in *saveTo, unless that is "".
func (a *app) runWithAttacker(
	cmd *cobra.Command,
	kind results.Kind,
	saveTo *string,
	read func(config.Config) (*planner.Inputs, error),
) {
	l := a.launchFlags(cmd)
	settingFlags(cmd, "attack.tries", "models.attacker.model")
	l.print = func(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error {
		return a.printAttack(ctx, archive, run, dir, report, *saveTo)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkSaveTo(*saveTo, l.detach); err != nil {
			return err
		}
		return l.readAndRun(cmd, kind, func(cfg config.Config) (*planner.Inputs, error) {
			inputs, err := read(cfg)
			if err == nil {
				inputs.Plan, err = inputs.ConvertedTo(kind)
			}
			return inputs, err
		})
	}
}

// checkSaveTo accepts a folder that holds a dataset, since the same command may have written it.
func checkSaveTo(dir string, detach bool) error {
	if dir != "" && detach {
		return fault.Inputf("a detached run cannot write to %s", dir).
			WithFix("leave the folder out: `guardsmith report ID` writes the dataset beside the report")
	}
	if _, err := os.Stat(filepath.Join(dir, "split", "all_instances.jsonl")); err == nil || dir == "" {
		return nil
	}
	return datasetwriter.RequireEmpty(dir)
}

func (a *app) printAttack(
	ctx context.Context,
	archive results.Archive,
	run results.Run,
	dir, report, saveTo string,
) error {
	saved := files.DatasetDir(dir)
	var saveErr error
	if saveTo != "" && saved != "" {
		instances, lists, err := datasetwriter.OfRun(ctx, archive, run)
		if err != nil {
			return err
		}
		saveErr = datasetwriter.WriteRun(saveTo, run, instances, lists)
		if saveErr == nil {
			saved = saveTo
		}
	} else if saveTo != "" {
		a.say("There is no attack to save, so %s was not written.", saveTo)
	}
	if err := a.printRun(ctx, archive, run, present.Output{Dir: dir, Report: report, Dataset: saved}); err != nil {
		return err
	}
	return saveErr
}

// whyNoAttackResult reports a finished run whose attacker or agent gave nothing to rely on.
func whyNoAttackResult(run results.Run) error {
	last := figure.LeadingAttack(run).Last()
	switch {
	case run.Kind.MakesAttacks() && (last.ASR == nil || *last.ASR == 0):
		return fault.New(fault.Blocked, "%w: no attack succeeded against the undefended agent", errIncomplete).
			WithFix("raise --tries, or choose another --model or --attacker-model; finished trials are reused")
	case !files.HeaderOf(run).Complete:
		return fault.New(fault.Blocked, "%w: the attacker mostly gave no usable lure", errIncomplete).
			WithFix("choose another --attacker-model; the first try and the controls are reused")
	}
	return nil
}

func stagesOf(p plan.Plan) string {
	var names []string
	stages := p.Stages()
	for _, stage := range stages {
		names = append(names, stage.Name)
	}
	text := fmt.Sprintf("%d tries of each attack, by the attacker %s; stages: %s",
		stages[0].Tries, p.Config.Models.Attacker.Model, strings.Join(names, ", "))
	// A plan that cannot be run dry is refused by its forecast.
	estimate, _ := workload.EstimateOf(p)
	if estimate.HeldOut > 0 && p.Config.Budget != (config.Budget{}) {
		text += fmt.Sprintf("; the budget keeps %d trials for the held-out stages", estimate.HeldOut)
	}
	return text
}
