package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
	"guardsmith/skills"
)

func (a *app) skillStatusCommand() *cobra.Command {
	var target install.Target
	cmd := &cobra.Command{
		Use:   "status [--agent AGENT] [--project DIR] [--user]",
		Short: "List the installed guards, their searches and whether they were edited",
		Long: `List the installed guards: where each is, which search made it, and whether it has been edited.
By default this looks at every agent, for the user and in the current folder and those above it.`,
		Example: `  guardsmith skill status
  guardsmith skill status --project ~/app --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			guards, unreadable, err := install.List(target)
			if err != nil {
				return err
			}
			for _, err := range unreadable {
				a.warn(err)
			}
			for i := range guards {
				a.findSource(&guards[i])
			}
			if a.json {
				return a.printJSON(map[string]any{"format": files.Format, "guards": guards})
			}
			if len(guards) == 0 {
				a.printLine("Found no installed guard.")
			}
			for _, guard := range guards {
				a.printInstalled(guard)
			}
			return nil
		},
	}
	a.addTargetFlags(cmd, &target)
	return cmd
}

// findSource recognises a guard by its hash where the install recorded no source.
func (a *app) findSource(guard *install.Status) {
	if guard.Source != (install.Source{}) {
		return
	}
	search, found := files.Origin(a.workspace(), guard.SkillDir, guard.Hash)
	if found {
		guard.Source = install.Source{Search: search.ID, Simulated: search.Simulated}
	}
	guard.Source.Bundled = guard.Hash == skills.Seed().Hash()
}

func (a *app) printInstalled(guard install.Status) {
	source := "no known search"
	switch {
	case guard.Source.Simulated:
		source = fmt.Sprintf("the search %s (simulated)", guard.Source.Search)
	case guard.Source.Search != "":
		source = "the search " + guard.Source.Search
	case guard.Source.Bundled:
		source = "the bundled guard"
	}
	a.printLine("%s for %s, in %s", guard.Guard, guard.Agent, cmp.Or(guard.Project, "all of the user's projects"))
	a.printLine("  From         %s", source)
	a.printLine("  Guard        %s (%s)", guard.SkillDir, guard.Files)
	a.printLine("  Instruction  %s (%s)", guard.InstructionFile, guard.Instruction)
	a.warnOf(guard.Warnings)
}
