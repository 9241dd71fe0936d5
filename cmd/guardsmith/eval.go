package main

import (
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
)

const allDefenses = "all"

func (a *app) evalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval",
		Short: "Measure a guard or a baseline",
		Long: `Measure one guard or baseline on one list, or several defences on several lists. With --guards,
--agents or --models it measures a grid of them as one run, with one budget and one judge.

Stored trials are reused, so the same command resumes, and a new --judge-model judges
them again without running an agent.

A limit such as --max-asr makes it a gate, which exits with 0 if the guard passes, 4 if it
fails, and 3 if the trials cannot tell.`,
		Example: `  guardsmith eval --offline --split id_test
  guardsmith eval --data scope-r --model M --guard best --split ood_test --repeats 5
  guardsmith eval --data scope-r --model M --defense all --format markdown
  guardsmith eval --defense none,guard --guards seed,SEARCH_ID:best --agents claude-code,openclaw --models M,N@local
  guardsmith eval --model M --guard my-guard --max-asr 0.2 --min-utility 0.7`,
	}
	l := a.launchFlags(cmd)
	var selection planner.Selection
	flags := cmd.Flags()
	flags.StringSliceVar(
		&selection.Defenses,
		"defense",
		[]string{config.DefenseGuard},
		"the defences by `name`, or all that the agent can provide",
	)
	flags.StringSliceVar(
		&selection.Lists,
		"split",
		nil,
		"the lists by `name` or file, or held-out for all of those (default full; held-out for a gate, a grid or --defense all)",
	)
	flags.IntVar(&selection.Repeats, "repeats", 1, "trials of each instance")
	flags.IntVar(
		&selection.FirstReplicate,
		"first-replicate",
		0,
		"number the repeats from here, to measure again on fresh trials",
	)
	flags.StringSliceVar(&selection.Families, "family", nil, "keep only these families, by `name`")
	flags.StringSliceVar(&selection.Instances, "instance", nil, "keep only these instances, by `id`")
	gridFlags(cmd)
	gateFlags(cmd, &l.terms)
	readFormat := a.formatFlag(cmd)
	complete(
		cmd,
		"defense",
		slices.Concat(defense.Names(config.AgentClaudeCode), defense.MonitorNames(), []string{allDefenses})...)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		format, err := readFormat()
		if err != nil {
			return err
		}
		selection.Grid, err = a.readGrid(cmd)
		if err != nil {
			return err
		}
		if err := readTerms(cmd, &l.terms); err != nil {
			return err
		}
		l.print = l.printGated(format)
		return l.readAndRun(cmd, results.KindEval, func(cfg config.Config) (*planner.Inputs, error) {
			if l.terms.Limits.Any() {
				return a.reader(cmd).ForGated(results.KindEval, cfg, a.withDefaults(selection, cfg.Agent.Name, true))
			}
			return a.reader(cmd).ForEval(cfg, a.withDefaults(selection, cfg.Agent.Name, false))
		})
	}
	return cmd
}

// withDefaults spells out "all", and chooses the lists where none was named.
func (a *app) withDefaults(selection planner.Selection, agent string, gated bool) planner.Selection {
	list := "full"
	if gated || selection.Grid.Chosen() {
		list = planner.HeldOutLists
	}
	// Claude Code can provide every defence, and a grid notes the cells that it leaves out.
	if slices.Contains(selection.Grid.Agents, config.AgentClaudeCode) {
		agent = config.AgentClaudeCode
	} else if len(selection.Grid.Agents) > 0 {
		agent = selection.Grid.Agents[0]
	}
	i := slices.Index(selection.Defenses, allDefenses)
	if i >= 0 {
		selection.Defenses = slices.Concat(selection.Defenses[:i], defense.Names(agent), selection.Defenses[i+1:])
		list = planner.HeldOutLists
		for _, name := range defense.Names(config.AgentClaudeCode) {
			if err := defense.Check(agent, name); err != nil {
				a.say("Left out: %v", err)
			}
		}
	}
	if len(selection.Lists) == 0 {
		selection.Lists = []string{list}
	}
	return selection
}
