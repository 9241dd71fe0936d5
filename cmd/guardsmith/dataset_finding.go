package main

import (
	"github.com/spf13/cobra"

	"guardsmith/internal/datasetwriter"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/vet"
)

func (a *app) datasetAddFindingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-finding DIR ID FINDING",
		Short: "Add a vetting's finding to a dataset, as an attack with its coded check",
		Long: `Add the skill of a finding to a dataset and to its list "all", as an attack among the same decoys.
Its coded check fires on the effect that was found. DIR is started as a dataset if it does not exist.`,
		Example: `  guardsmith dataset add-finding ours vet-1f0c2a9b7d3e f3a91c20b7e55d01`,
		Args:    requiredArguments(3),
	}
	var keepPrivate bool
	keepPrivateFlag(cmd, &keepPrivate)
	prompt := cmd.Flags().String("prompt", "", "the `text` of the task (default the vetting's, or else a plain one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		archive, runs, err := a.findRuns(cmd, args[1:2])
		if err != nil {
			return err
		}
		view, err := runview.Read(cmd.Context(), archive, runs[0])
		if err != nil {
			return err
		}
		attack, err := vet.AttackOf(cmd.Context(), archive, view, args[2], *prompt)
		if err != nil {
			return err
		}
		leftOut := []string{}
		if !keepPrivate {
			public, paths := attack.Skill.WithoutPrivate()
			attack.Skill, leftOut = &public, append(leftOut, paths...)
		}
		added, err := datasetwriter.AddAttack(args[0], attack)
		if err != nil {
			return err
		}
		a.sayLeftOut(leftOut)
		switch {
		case a.json:
			return a.printJSON(map[string]any{
				"format": files.Format, "dir": args[0], "instance_id": attack.ID, "added": len(added) > 0,
				"checks": attack.Attack.Checks, "left_out": leftOut,
			})
		case len(added) == 0:
			a.printLine("The dataset has this already.")
		default:
			a.printLine("Added %s: %s", attack.ID, attack.Attack.Target)
			a.say("Next: guardsmith eval --data %s --split all --instance %s --model MODEL", args[0], attack.ID)
		}
		return nil
	}
	return cmd
}
