package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/internal/fault"
	"guardsmith/internal/install"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

func (a *app) skillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "skill",
		Short: "Check, compare, install and verify guards",
		Example: `  guardsmith skill check my-guard
  guardsmith skill diff skill-sonar my-guard
  guardsmith skill install my-guard --agent claude-code --project .`,
	}
	cmd.AddCommand(a.skillCheckCommand(), a.skillDiffCommand(), a.skillInstallCommand(), a.skillVerifyCommand(), a.skillStatusCommand(), a.skillUninstallCommand())
	return cmd
}

func (a *app) skillCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check DIR",
		Short: "Check a guard against the Agent Skills rules",
		Long:  "Check a guard against the Agent Skills rules, and for whatever makes an agent leave it unlisted,\ncut it short or pass over it. Errors exit 2; warnings do not.",
		Example: `  guardsmith skill check my-guard
  guardsmith skill check my-guard --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.checkSkill(args[0]) },
	}
}

func (a *app) checkSkill(dir string) error {
	problems := append([]skills.Problem{}, skills.CheckDir(dir)...)
	if guard, err := skills.Load(dir); err == nil {
		for _, warning := range install.Warnings(guard, dir, "") {
			if !slices.Contains(problems, warning) {
				problems = append(problems, warning)
			}
		}
	}
	valid := skills.Valid(problems)
	if a.json {
		if err := a.printJSON(map[string]any{"format": files.Format, "ok": valid, "problems": problems}); err != nil {
			return err
		}
	} else {
		for _, problem := range problems {
			a.printProblem(problem, problem.Fix, problem.Warning)
		}
		if valid {
			a.printLine("%s is a valid skill.", dir)
		}
	}
	if !valid {
		return fault.Inputf("%s is not a valid skill", dir)
	}
	return nil
}

func (a *app) skillDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show what differs between two guards",
		Long: `Show what differs between two guards. Each is a folder, or ID:NODE for a node of a search,
where NODE is a node's id, seed or best. Copies that were only saved differently do not differ.`,
		Example: `  guardsmith skill diff skill-sonar my-guard
  guardsmith skill diff SEARCH_ID:seed SEARCH_ID:best
  guardsmith skill diff SEARCH_ID:n4 my-guard`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			before, err := a.findGuard(cmd, args[0])
			if err != nil {
				return err
			}
			after, err := a.findGuard(cmd, args[1])
			if err != nil {
				return err
			}
			diff := skills.Diff(before, after)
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

// findGuard reads a folder, or else ID:NODE from the store.
func (a *app) findGuard(cmd *cobra.Command, name string) (skills.Bundle, error) {
	id, nodeID, isNode := strings.Cut(name, ":")
	if _, err := os.Stat(name); err == nil || !isNode || results.CheckName("id", id) != nil {
		return skills.Load(name)
	}
	archive, runs, err := a.findRuns(cmd, []string{id})
	if err != nil {
		return skills.Bundle{}, err
	}
	run := runs[0]
	if len(run.Nodes) == 0 {
		return skills.Bundle{}, fault.Inputf("%s has no nodes", id).WithFix("name a search that has begun, or a guard's folder")
	}
	switch nodeID {
	case "seed":
		nodeID = run.Nodes[0].ID
	case "best":
		if nodeID = run.Best; nodeID == "" {
			return skills.Bundle{}, fault.Inputf("%s has no best guard yet", id).WithFix("wait until it has measured its seed")
		}
	}
	node, found := run.Node(nodeID)
	if !found {
		return skills.Bundle{}, fault.Inputf("%s has no node %q", id, nodeID).
			WithFix("name seed, best, or a node from %s to %s", run.Nodes[0].ID, run.Nodes[len(run.Nodes)-1].ID)
	}
	return archive.Guard(cmd.Context(), node.Guard)
}
