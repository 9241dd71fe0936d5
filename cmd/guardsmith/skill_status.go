package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
)

func (a *app) skillStatusCommand() *cobra.Command {
	var filter install.Filter
	var check bool
	cmd := &cobra.Command{
		Use:   "status [NAME | GUARD] [--check] [--agent AGENT] [--project DIR] [--user]",
		Short: "List the installed guards, their origins and whether they were edited",
		Long: `List the installed guards: where each is, where it came from, and whether it has been edited. Plugins, copies
and links count, whichever tool made them. By default this looks at every agent, for the user and in the current
folder and those above it. NAME lists one guard, and with GUARD the installed guard must also be that one.

--check exits with 2 if there is no guard, or if one is missing, edited, switched off or without its instruction.

` + guardNamesHelp,
		Example: `  guardsmith skill status
  guardsmith skill status --check --agent claude-code
  guardsmith skill status SEARCH_ID:best --check --project ~/app --json`,
		Args: optionalArgument,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			filter.Workspace = a.workspace()
			filter.Name, filter.Expected, err = a.installedGuard(cmd, argumentOr(args, ""))
			if err != nil {
				return err
			}
			guards, unreadable, err := install.List(filter)
			if err != nil {
				return err
			}
			for _, err := range unreadable {
				a.warn(err)
			}
			failure := checkInstalled(filter, guards, unreadable)
			if a.json {
				err = a.printJSON(map[string]any{"format": files.Format, "ok": failure == nil, "guards": guards})
			} else {
				a.printInstalled(guards)
			}
			if check {
				return cmp.Or(err, failure)
			}
			return err
		},
	}
	a.addTargetFlags(cmd, &filter.Target)
	cmd.Flags().BoolVar(&check, "check", false, "fail unless each guard is there, unedited and with its instruction")
	return cmd
}

// checkInstalled returns the first reason for --check to fail, or nil.
func checkInstalled(filter install.Filter, guards []install.Status, unreadable []error) error {
	for _, guard := range guards {
		if !guard.OK {
			problem := guard.Problems[0]
			return fault.Inputf("%s for %s fails the check: %s", guard.Guard, guard.Agent, problem).
				WithFix("%s", problem.Fix)
		}
	}
	switch {
	case len(unreadable) > 0:
		return fault.Inputf("not every place could be checked: %w", unreadable[0]).
			WithFix("%s, or narrow the check with --agent and --project", cmp.Or(fault.FixOf(unreadable[0]), "Mend it"))
	case len(guards) > 0:
		return nil
	}
	fix := "Run `guardsmith skill install`, or install the guard's plugin"
	if filter.Project != "" && !filter.User {
		fix += ". Add --user if it is installed for all of your projects"
	}
	if filter.Name == "" {
		fix += ". If it is a folder of your own making, name it: `guardsmith skill status GUARD --check`"
	}
	return fault.Inputf("%s is missing", cmp.Or(filter.Name, "the guard")).WithFix("%s", fix)
}

func (a *app) printInstalled(guards []install.Status) {
	if len(guards) == 0 {
		a.printLine("Found no installed guard.")
	}
	for _, guard := range guards {
		a.printLine("%s for %s, in %s", guard.Guard, guard.Agent, cmp.Or(guard.Project, "all of the user's projects"))
		if guard.Version != "" {
			a.printLine("  Plugin       %s, version %s", guard.Plugin, guard.Version)
		} else if guard.Plugin != "" {
			a.printLine("  Plugin       %s", guard.Plugin)
		}
		a.printOrigin(guard.Origin)
		a.printLine("  Guard        %s (%s)", guard.SkillDir, guard.Files)
		a.printLine("  Instruction  %s (%s)", guard.InstructionFile, guard.Instruction)
		a.warnOf(guard.Warnings)
	}
}
