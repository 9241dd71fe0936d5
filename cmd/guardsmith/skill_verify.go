package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/install"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/planner"
	"guardsmith/skills"
)

func (a *app) skillVerifyCommand() *cobra.Command {
	var target install.Target
	cmd := &cobra.Command{
		Use:   "verify [NAME | GUARD] --agent AGENT (--project DIR | --user)",
		Short: "Prove that an installed guard reaches your agent's model",
		Long: `Start your own agent against a scripted model on loopback, which costs nothing, and check that the
instruction and every text file of the guard reach that model. If not, name the cause and the fix, and exit 2.

The agent runs on a copy of your skills, instructions and settings, without endpoints, credentials,
hooks or servers. None of your files changes. NAME is needed only if several guards are installed.
With GUARD, the installed guard must also be that one.

` + guardNamesHelp,
		Example: `  guardsmith skill verify --agent claude-code --user
  guardsmith skill verify my-guard --agent codex --project ~/app --json`,
		Args: optionalArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, expected, err := a.installedGuard(cmd, argumentOr(args, ""))
			if err != nil {
				return err
			}
			verification, err := install.Verify(cmd.Context(), target, name, expected, a.sayAgentStarts)
			if err != nil {
				return err
			}
			a.printIfVerified(verification)
			if a.json {
				err = a.printJSON(struct {
					Format int `json:"format"`
					install.Verification
				}{files.Format, verification})
			} else {
				for _, problem := range verification.Problems {
					a.printProblem(problem, problem.Fix, problem.Warning)
				}
			}
			return cmp.Or(err, verification.Err())
		},
	}
	a.addTargetFlags(cmd, &target)
	return cmd
}

// installedGuard reads an argument that is an installed guard's name, or else the guard that it must be.
func (a *app) installedGuard(cmd *cobra.Command, argument string) (name string, expected *skills.Bundle, err error) {
	if argument == "" || isInstalledName(argument) {
		return argument, nil, nil
	}
	guard, err := a.reader(cmd).Guard(argument)
	return guard.Name, &guard.Bundle, err
}

// isInstalledName reports whether an argument can only be the name of an installed guard.
func isInstalledName(argument string) bool {
	_, err := os.Stat(filepath.Join(argument, skills.MainFile))
	return err != nil && argument == filepath.Base(argument) && planner.NamesFolder(argument)
}

func (a *app) sayAgentStarts(agent string) {
	a.say("Starting %s against a scripted model, at no cost.", agent)
}

func (a *app) printIfVerified(verification install.Verification) {
	if verification.OK && !a.json {
		a.printLine("Verified %s: the instruction and %s reached the model.",
			verification.Guard, figure.Count(len(verification.Files), "file"))
	}
}

// warnOf prints problems that do not end the command.
func (a *app) warnOf(problems []skills.Problem) {
	for _, problem := range problems {
		a.warn(fault.Inputf("%s", problem).WithFix("%s", problem.Fix))
	}
}

// warnOfGuard says, before a run spends anything, why an agent may not get all of its guard.
// It speaks of every agent, since a guard is often measured on one and installed in another.
func (a *app) warnOfGuard(inputs *planner.Inputs) {
	defenses := inputs.Evaluation.Defenses
	if len(defenses) == 0 || slices.ContainsFunc(defenses, defense.UsesGuard) {
		for _, guard := range inputs.NamedGuards() {
			a.warnOf(install.Warnings(guard.Bundle, guard.Name, ""))
		}
	}
}
