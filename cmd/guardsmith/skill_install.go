package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/plan"
	"guardsmith/skills"
)

// installFlags are what installing and uninstalling share.
type installFlags struct {
	target install.Target
	dryRun bool
}

func (a *app) addInstallFlags(cmd *cobra.Command, f *installFlags) {
	f.target.Getenv = a.getenv
	flags := cmd.Flags()
	flags.StringVar(&f.target.Agent, "agent", "", "the `agent`: "+strings.Join(install.Agents(), ", "))
	flags.StringVar(&f.target.Project, "project", "", "one project's `folder`, which OpenClaw calls a workspace")
	flags.BoolVar(&f.target.User, "user", false, "all of your projects")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the changes and write nothing")
	complete(cmd, "agent", install.Agents()...)
}

func (a *app) skillInstallCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "install [DIR] --agent AGENT (--project DIR | --user)",
		Short: "Install a guard and its invocation instruction for your own agent",
		Long: `Install a guard, by default the bundled one, with the instruction that tells the agent to consult it.
The instruction is the text that was evaluated: for a guard that a search made, that search's,
else the config's trial.instruction, else the bundled one. Your own text is kept byte for byte.`,
		Example: `  guardsmith skill install --agent claude-code --user
  guardsmith skill install .guardsmith/runs/SEARCH_ID/best --agent claude-code --project ~/app --dry-run
  guardsmith skill install my-guard --agent openclaw --project ~/.openclaw/workspace`,
		Args: optionalArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := argumentOr(args, "")
			guard, err := plan.LoadGuard(dir)
			if err != nil {
				return err
			}
			cfg, err := a.loadConfig(cmd)
			if err != nil {
				return err
			}
			instruction, source := a.instructionFor(cfg, dir, guard)
			change, err := install.Install(flags.target, guard, instruction)
			if err != nil {
				return err
			}
			change.Notes = append(change.Notes, "The instruction is "+source+".")
			if dir == "" && cfg.Guard != "" {
				change.Notes = append(change.Notes, "This is the bundled guard. To install the config's, name its folder: "+cfg.Guard)
			}
			return a.applyOrShow(change, flags.dryRun, "Installed "+guard.Name+".", guard.Name+" is installed already.")
		},
	}
	a.addInstallFlags(cmd, &flags)
	return cmd
}

// instructionFor returns the instruction that the guard in dir was evaluated with,
// and says whose it is.
func (a *app) instructionFor(cfg config.Config, dir string, guard skills.Bundle) (instruction, source string) {
	instruction, source = skills.Instruction(guard.Name), "the bundled one"
	if cfg.Trial.Instruction != "" {
		instruction, source = cfg.Trial.Instruction, "the config's trial.instruction"
	}
	if search, exported := files.Origin(a.workspace(), dir, guard.Hash()); exported {
		instruction, source = search.Instruction, "the one that "+search.ID+" evaluated"
		if search.Simulated {
			source += ". That search was simulated, so it says nothing of how this guard does with a real model"
		}
	}
	return strings.ReplaceAll(instruction, "{{name}}", guard.Name), source
}

func (a *app) skillUninstallCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "uninstall [NAME] --agent AGENT (--project DIR | --user)",
		Short: "Remove an installed guard, and restore what was there before",
		Long:  "Remove an installed guard, and restore what was there before. NAME is needed only if there are several.",
		Example: `  guardsmith skill uninstall --agent claude-code --project ~/app
  guardsmith skill uninstall skill-sonar --agent openclaw --user --dry-run`,
		Args: optionalArgument,
		RunE: func(_ *cobra.Command, args []string) error {
			name := argumentOr(args, "")
			change, err := install.Uninstall(flags.target, name)
			if err != nil {
				return err
			}
			return a.applyOrShow(change, flags.dryRun, "Removed "+change.Guard+".", "Found no installed "+cmp.Or(name, "guard")+".")
		},
	}
	a.addInstallFlags(cmd, &flags)
	return cmd
}

// applyOrShow applies a plan, or shows it in a dry run. It prints done, or unneeded if
// the plan was empty.
func (a *app) applyOrShow(change *install.Plan, dryRun bool, done, unneeded string) error {
	empty, diff := change.Empty(), change.Diff()
	if !dryRun && !empty {
		if err := change.Apply(); err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(struct {
			Format int `json:"format"`
			*install.Plan
			Changed bool   `json:"changed"`
			DryRun  bool   `json:"dry_run"`
			Diff    string `json:"diff"`
		}{files.Format, change, !dryRun && !empty, dryRun, diff})
	}
	for _, note := range change.Notes {
		a.say("%s", note)
	}
	switch {
	case empty:
		a.printLine("%s Nothing changed.", unneeded)
	case dryRun:
		a.say("This is a dry run, and nothing was written.")
		return text.Diff(a.stdout, diff)
	default:
		a.printLine("%s", done)
		a.printLine("  Guard        %s", change.SkillDir)
		a.printLine("  Instruction  %s", change.InstructionFile)
		for _, backup := range change.Backups {
			a.printLine("  Backup       %s", backup)
		}
	}
	return nil
}
