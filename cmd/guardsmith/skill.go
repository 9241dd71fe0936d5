package main

import (
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/planner"
	"guardsmith/skills"
)

func (a *app) skillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "skill",
		Short: "Check, compare, install, package and verify guards",
		Example: `  guardsmith skill check my-guard
  guardsmith skill diff skill-sonar my-guard
  guardsmith skill install my-guard --agent claude-code --project .`,
	}
	cmd.AddCommand(a.skillCheckCommand(), a.skillDiffCommand(), a.skillInstallCommand(), a.skillPackageCommand(),
		a.skillVerifyCommand(), a.skillStatusCommand(), a.skillUninstallCommand())
	return cmd
}

func (a *app) skillCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check GUARD",
		Short: "Check a guard against the Agent Skills rules",
		Long: `Check a guard against the Agent Skills rules, and for whatever makes an agent leave it unlisted,
cut it short or pass over it. Errors exit 2; warnings do not. A guard from a search shows its held-out figures.

` + guardNamesHelp,
		Example: `  guardsmith skill check my-guard
  guardsmith skill check my-guard --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.checkSkill(cmd, args[0]) },
	}
}

// examine returns what is wrong with a guard, and its origin. A folder is checked as it is on disk, even if it
// cannot be loaded.
func (a *app) examine(cmd *cobra.Command, name string) (problems []skills.Problem, origin skills.Origin, err error) {
	guard, err := a.reader(cmd).Guard(name)
	switch {
	case planner.NamesFolder(name):
		problems = skills.CheckDir(name)
	case err != nil:
		return nil, origin, err
	default:
		problems = skills.Check(guard.Bundle)
	}
	if err == nil {
		for _, warning := range install.Warnings(guard.Bundle, name, "") {
			if !slices.Contains(problems, warning) {
				problems = append(problems, warning)
			}
		}
		origin, err = a.originOf(guard)
		if err != nil {
			problems = append(problems, skills.ProblemOf(err))
		}
	}
	return problems, origin, nil
}

func (a *app) checkSkill(cmd *cobra.Command, name string) error {
	problems, origin, err := a.examine(cmd, name)
	if err != nil {
		return err
	}
	valid := skills.Valid(problems)
	if a.json {
		outcome := map[string]any{"format": files.Format, "ok": valid, "problems": problems}
		if origin.Guard != "" {
			outcome["origin"] = origin
		}
		if err := a.printJSON(outcome); err != nil {
			return err
		}
	} else {
		for _, problem := range problems {
			a.printProblem(problem, problem.Fix, problem.Warning)
		}
		if valid {
			a.printLine("%s is a valid skill.", name)
		}
		if origin.Search != "" {
			a.printOrigin(origin)
		}
	}
	if !valid {
		return fault.Inputf("%s is not a valid skill", name)
	}
	return nil
}

func (a *app) skillDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show what differs between two guards",
		Long: `Show what differs between two guards. Copies that were only saved differently do not differ.

` + guardNamesHelp,
		Example: `  guardsmith skill diff skill-sonar my-guard
  guardsmith skill diff SEARCH_ID:seed SEARCH_ID:best
  guardsmith skill diff SEARCH_ID:n4 my-guard`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			before, err := a.reader(cmd).Guard(args[0])
			if err != nil {
				return err
			}
			after, err := a.reader(cmd).Guard(args[1])
			if err != nil {
				return err
			}
			diff := skills.Diff(before.Bundle, after.Bundle)
			if a.json {
				return a.printJSON(map[string]any{
					"format": files.Format, "a": before.Hash(), "b": after.Hash(), "same": diff == "", "diff": diff,
				})
			}
			if diff == "" {
				a.say("The two guards have the same files.")
			}
			return text.Diff(a.stdout, diff)
		},
	}
}
