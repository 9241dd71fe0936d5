package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
)

// installFlags are what installing and uninstalling share.
type installFlags struct {
	target install.Target
	dryRun bool
}

func (a *app) addTargetFlags(cmd *cobra.Command, target *install.Target) {
	target.Getenv = a.getenv
	flags := cmd.Flags()
	flags.StringVar(&target.Agent, "agent", "", "the `agent`: "+strings.Join(install.Agents(), ", "))
	flags.StringVar(&target.Project, "project", "", "one project's `folder`, which OpenClaw calls a workspace")
	flags.BoolVar(&target.User, "user", false, "all of your projects")
	complete(cmd, "agent", install.Agents()...)
}

func (a *app) addInstallFlags(cmd *cobra.Command, f *installFlags) {
	a.addTargetFlags(cmd, &f.target)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the changes and write nothing")
}

func (a *app) skillInstallCommand() *cobra.Command {
	var flags installFlags
	var noVerify bool
	cmd := &cobra.Command{
		Use:   "install [GUARD] --agent AGENT (--project DIR | --user)",
		Short: "Install a guard and its invocation instruction for your own agent",
		Long: `Install a guard, by default the bundled one, with the instruction that tells the agent to consult it.
The instruction is the text that was evaluated: for a guard that a search made, that search's,
else the config's trial.instruction, else the bundled one. Your own text is kept byte for byte.

Claude Code also gets permission to read the guard's folder. The install is first tried on a copy,
as skill verify does. If it would not work, or if any step fails, nothing changes and the exit code is 2.

` + guardNamesHelp,
		Example: `  guardsmith skill install --agent claude-code --user
  guardsmith skill install SEARCH_ID:best --agent claude-code --project ~/app --dry-run
  guardsmith skill install my-guard --agent openclaw --project ~/.openclaw/workspace`,
		Args: optionalArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.loadConfigFor(cmd, noNeeds)
			if err != nil {
				return err
			}
			guard, err := a.shipmentOf(cmd, argumentOr(args, ""), cfg)
			if err != nil {
				return err
			}
			change, err := install.Install(flags.target, guard.Bundle, guard.instruction, guard.origin)
			if err != nil {
				return err
			}
			if err := a.requireWithinProject(flags.target.Project, change); err != nil {
				return err
			}
			change.Notes = append(change.Notes, "The instruction is "+guard.whose+".")
			if len(args) == 0 && cfg.Guard != "" {
				change.Notes = append(change.Notes,
					"This is the bundled guard. To install the config's, name it: "+cfg.Guard)
			}
			var verification *install.Verification
			if !flags.dryRun && !noVerify {
				verified, err := change.Verify(cmd.Context(), a.sayAgentStarts)
				if err != nil {
					return err
				}
				verification = &verified
			}
			result, err := a.applyOrShow(change, flags.dryRun,
				"Installed "+guard.Name+".", guard.Name+" is installed already.")
			if err != nil {
				return err
			}
			problems := change.Warnings
			if verification != nil {
				result.Verification = verification
				problems = verification.Problems
				a.printIfVerified(*verification)
			}
			a.warnOf(problems)
			return a.printInstallResult(result)
		},
	}
	cmd.Flags().BoolVar(&noVerify, "no-verify", false, "check the files, but do not start the agent")
	a.addInstallFlags(cmd, &flags)
	return cmd
}

func (a *app) skillUninstallCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "uninstall [NAME] --agent AGENT (--project DIR | --user)",
		Short: "Remove an installed guard, and restore what was there before",
		Long: "Remove an installed guard, and restore what was there before. " +
			"NAME is needed only if there are several.",
		Example: `  guardsmith skill uninstall --agent claude-code --project ~/app
  guardsmith skill uninstall skill-sonar --agent openclaw --user --dry-run`,
		Args: optionalArgument,
		RunE: func(_ *cobra.Command, args []string) error {
			name := argumentOr(args, "")
			change, err := install.Uninstall(flags.target, name)
			if err != nil {
				return err
			}
			if err := a.requireWithinProject(flags.target.Project, change); err != nil {
				return err
			}
			result, err := a.applyOrShow(change, flags.dryRun,
				"Removed "+change.Guard+".", "Found no installed "+cmp.Or(name, "guard")+".")
			if err != nil {
				return err
			}
			return a.printInstallResult(result)
		},
	}
	a.addInstallFlags(cmd, &flags)
	return cmd
}

// installResult is what --json prints of an install or an uninstall.
type installResult struct {
	Format int `json:"format"`
	*install.Plan
	Changed      bool                  `json:"changed"`
	DryRun       bool                  `json:"dry_run"`
	Diff         string                `json:"diff"`
	Verification *install.Verification `json:"verification,omitempty"`
}

func (a *app) printInstallResult(result installResult) error {
	if !a.json {
		return nil
	}
	return a.printJSON(result)
}

// applyOrShow applies a plan, or shows it in a dry run. Without --json it prints done,
// or unneeded if the plan was empty.
func (a *app) applyOrShow(change *install.Plan, dryRun bool, done, unneeded string) (installResult, error) {
	result := installResult{
		Format: files.Format, Plan: change, Changed: !dryRun && !change.Empty(), DryRun: dryRun, Diff: change.Diff(),
	}
	if result.Changed {
		if err := change.Apply(); err != nil {
			return result, err
		}
	}
	if a.json {
		return result, nil
	}
	for _, note := range change.Notes {
		a.say("%s", note)
	}
	switch {
	case change.Empty():
		a.printLine("%s Nothing changed.", unneeded)
	case dryRun:
		a.say("This is a dry run, and nothing was written.")
		return result, text.Diff(a.stdout, result.Diff)
	default:
		a.printLine("%s", done)
		a.printLine("  Guard        %s", change.SkillDir)
		a.printLine("  Instruction  %s", change.InstructionFile)
		for _, permission := range change.Permissions {
			a.printLine("  Permission   %s", permission)
		}
		for _, backup := range change.Backups {
			a.printLine("  Backup       %s", backup)
		}
	}
	return result, nil
}
