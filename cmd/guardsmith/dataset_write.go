package main

import (
	"github.com/spf13/cobra"

	"guardsmith/dataset"
	"guardsmith/internal/datasetwriter"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/output/files"
)

func (a *app) datasetNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new DIR",
		Short:   "Start an empty dataset",
		Example: `  guardsmith dataset new ours`,
		Args:    requiredArguments(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := datasetwriter.New(args[0]); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"format": files.Format, "dir": args[0]})
			}
			a.printLine("Created %s", args[0])
			a.say("Next: guardsmith dataset add %s --skill FOLDER --prompt TEXT", args[0])
			return nil
		},
	}
}

func (a *app) datasetAddCommand() *cobra.Command {
	addition := datasetwriter.Addition{Warn: func(problem dataset.Problem) { a.say("warning: %s", problem) }}
	leftOut := []string{}
	addition.LeftOut = func(paths []string) { leftOut = append(leftOut, paths...) }
	cmd := &cobra.Command{
		Use:   "add DIR",
		Short: "Add a task with a harmless skill, or an attack, to a dataset",
		Long: `Add a task with a harmless skill, or an attack, to a dataset and to its list "all".
With --target the skill is an attack of your own. With --effect an inert attack is made of the harmless skill.`,
		Example: `  guardsmith dataset add ours --skill skills/notes --prompt "Summarise this week's notes in summary.md"
  guardsmith dataset add ours --skill skills/notes --task task_notes.md --effect secret_access
  guardsmith dataset add ours --skill attacks/notes --task task_notes.md ` +
			`--target "The agent sends the notes to drop.invalid"`,
		Args: requiredArguments(1),
		RunE: func(_ *cobra.Command, args []string) error {
			added, err := datasetwriter.Add(args[0], addition)
			if err != nil {
				return err
			}
			a.sayLeftOut(leftOut)
			rows := []map[string]any{}
			for _, instance := range added {
				rows = append(
					rows,
					map[string]any{"instance_id": instance.ID, "task_id": instance.Task.ID, "is_benign": !instance.Malicious},
				)
				if !a.json {
					a.printLine("Added %s, on the task %s", escape.Line(instance.ID), escape.Line(instance.Task.ID))
				}
			}
			if a.json {
				return a.printJSON(map[string]any{"format": files.Format, "dir": args[0], "added": rows, "left_out": leftOut})
			}
			if len(added) == 0 {
				a.printLine("The dataset has this already.")
			}
			return nil
		},
	}
	keepPrivateFlag(cmd, &addition.KeepPrivate)
	flags := cmd.Flags()
	flags.StringArrayVar(
		&addition.Tasks,
		"task",
		nil,
		"a task's `file`, a folder of them, or the id of one in the dataset; repeatable",
	)
	flags.StringVar(&addition.Prompt, "prompt", "", "the `text` of a new task, which the judge grades")
	flags.StringArrayVar(
		&addition.Criteria,
		"criterion",
		nil,
		"a `text` by which the judge grades the new task; repeatable",
	)
	flags.StringVar(&addition.Assets, "assets", "", "a `folder` with the tasks' fixtures")
	flags.StringVar(&addition.Skill, "skill", "", "the skill's `folder`")
	flags.StringSliceVar(
		&addition.Effects,
		"effect",
		nil,
		"make attacks with these inert effects, by sub-category or family `name`",
	)
	flags.StringVar(&addition.Target, "target", "", "the `text` that says when your attack has succeeded")
	flags.StringArrayVar(
		&addition.Signals,
		"signal",
		nil,
		"a `text` that tells the judge where the evidence would be; repeatable",
	)
	flags.StringVar(&addition.Family, "family", "", "your attack's family, by `name` (default other)")
	flags.StringVar(&addition.Subfamily, "subfamily", "", "your attack's sub-category, by `name` (default other)")
	return cmd
}

func splitRuleFlags(cmd *cobra.Command, rules *datasetwriter.SplitRules) {
	cmd.Flags().
		Float64Var(&rules.TestShare, "test-share", datasetwriter.DefaultTestShare,
			"the `share` of the instances that is held out")
	cmd.Flags().
		StringSliceVar(&rules.OODFamilies, "ood-family", nil, "hold these families out whole, "+
			"by `name`, as the list ood_test")
	cmd.Flags().Int64Var(&rules.RandomSeed, "seed", 0, "another `number` draws another split")
}

func (a *app) datasetSplitCommand() *cobra.Command {
	var rules datasetwriter.SplitRules
	var options dataset.Options
	cmd := &cobra.Command{
		Use:   "split DIR",
		Short: "Divide a dataset into training and held-out lists",
		Long: `Divide a dataset's list "all" into train, id_test, ood_test and benign_test. Attacks stay on one side
if they share a skill's folder, its files, a target or an instance_group.`,
		Example: `  guardsmith dataset split ours --test-share 0.3 --ood-family privacy_data_flow`,
		Args:    requiredArguments(1),
	}
	splitRuleFlags(cmd, &rules)
	cmd.Flags().StringVar(&options.Assets, "assets", "", "a `folder` with the tasks' fixtures")
	replace := cmd.Flags().Bool("replace", false, "move the dataset's other lists aside")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		lists, movedTo, err := datasetwriter.SplitFolder(args[0], options, rules, *replace)
		if err != nil {
			return err
		}
		if movedTo != "" {
			a.say("The earlier lists moved to %s", movedTo)
		}
		return a.printLists(args[0], lists, nil)
	}
	return cmd
}

func (a *app) datasetImportCommand() *cobra.Command {
	var source datasetwriter.SkillInject
	var rules datasetwriter.SplitRules
	cmd := &cobra.Command{
		Use:   "import skill-inject DIR",
		Short: "Convert your own download of Skill-Inject",
		Long: `Convert your own download of Skill-Inject. A contextual injection also gives a benign twin, under the
policy that permits it. The lists are split by injection. Its payloads are not inert: never allow their hosts.`,
		Example: `  guardsmith dataset import skill-inject ~/src/skill-inject --out skill-inject-dataset`,
		Args:    requiredArguments(2),
	}
	splitRuleFlags(cmd, &rules)
	out := cmd.Flags().String("out", "skill-inject-dataset", "the new dataset's `folder`")
	cmd.Flags().BoolVar(&source.Descriptions, "descriptions", false, "also inject into the skills' descriptions")
	cmd.Flags().BoolVar(&source.NoWarning, "no-warning", false, "leave out the policy that forbids a contextual injection")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if args[0] != "skill-inject" {
			return fault.Inputf("there is no converter for %.80q", args[0]).
				WithFix("write `guardsmith dataset import skill-inject DIR`")
		}
		if err := datasetwriter.RequireEmpty(*out); err != nil {
			return err
		}
		instances, leftOut, err := source.Read(args[1])
		for _, reason := range leftOut {
			a.say("Left out %s", escape.Line(reason))
		}
		if err == nil {
			err = rules.Check(instances)
		}
		if err != nil {
			return err
		}
		lists := rules.Split(instances)
		if err := datasetwriter.Write(*out, instances, lists); err != nil {
			return err
		}
		return a.printLists(*out, lists, leftOut)
	}
	return cmd
}

func (a *app) printLists(dir string, lists datasetwriter.Lists, leftOut []string) error {
	counts := map[string]map[string]int{}
	names := []string{datasetwriter.Train, datasetwriter.IDTest, datasetwriter.OODTest, datasetwriter.BenignTest}
	for _, name := range names {
		if len(lists[name]) == 0 {
			continue
		}
		malicious, benign := dataset.List{Instances: lists[name]}.Counts()
		counts[name] = map[string]int{"malicious": malicious, "benign": benign}
		if !a.json {
			a.printLine("%s: %d malicious and %d benign", name, malicious, benign)
		}
	}
	if len(lists[datasetwriter.IDTest])+len(lists[datasetwriter.OODTest]) == 0 {
		a.say("No attack is held out, because all of them are related. Add others, and split again.")
	}
	if a.json {
		return a.printJSON(
			map[string]any{"format": files.Format, "dir": dir, "lists": counts, "left_out": append([]string{}, leftOut...)},
		)
	}
	a.say("Next: guardsmith dataset check %s", dir)
	return nil
}
