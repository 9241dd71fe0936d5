package main

import (
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/planner"
)

func (a *app) gateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate OLD NEW",
		Short: "Pass or fail a new guard against an old one, on as few trials as will do",
		Long: `Run both guards on the held-out lists, a few trials at a time, until it is sure whether the new
one is worse. Exit with 0 if it passes, 4 if it fails, and 3 if the lists cannot tell.

Stored trials are reused unless they are stale, so the same command resumes.

` + guardNamesHelp,
		Example: `  guardsmith gate released/guard candidate/guard --data scope-r --model M
  guardsmith gate seed SEARCH_ID:best --offline
  guardsmith gate old new --model M --margin 0.1 --repeats 3 --max-tokens 250000`,
		Args: cobra.ExactArgs(2),
	}
	l := a.launchFlags(cmd)
	selection := planner.Selection{}
	selection.Defenses = []string{config.DefenseGuard}
	flags := cmd.Flags()
	flags.StringSliceVar(&selection.Lists, "split", []string{planner.HeldOutLists}, "the lists by `name` or file")
	flags.IntVar(&selection.Repeats, "repeats", 1, "the most trials of each instance")
	flags.IntVar(
		&selection.FirstReplicate,
		"first-replicate",
		0,
		"number the repeats from here, to decide again on fresh trials",
	)
	marginFlag(cmd, &l.terms)
	gateFlags(cmd, &l.terms)
	for _, name := range []string{"guard", "detach"} {
		cobra.CheckErr(flags.MarkHidden(name))
	}
	readFormat := a.formatFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, guards []string) error {
		format, err := readFormat()
		if err != nil {
			return err
		}
		if flags.Changed("guard") || slices.Contains(guards, "") {
			return fault.Inputf("a gate takes its two guards as arguments, and neither may be empty").
				WithFix("run `guardsmith gate OLD NEW`")
		}
		if err := readTerms(cmd, &l.terms); err != nil {
			return err
		}
		cfg, err := a.loadConfig(cmd)
		if err != nil {
			return err
		}
		for _, name := range guards {
			guard, err := a.gridGuard(cmd, name)
			if err != nil {
				return err
			}
			selection.Grid.Guards = append(selection.Grid.Guards, guard)
		}
		inputs, err := a.reader(cmd).ForGate(cfg, selection)
		if err != nil {
			return err
		}
		l.terms.Limits.Unchanged = len(inputs.Grid.Guards) == 1
		l.print = l.printGated(format)
		return l.run(cmd.Context(), inputs)
	}
	return cmd
}
