package vet

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/catalog"
	"guardsmith/internal/datasetwriter"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// AttackOf makes a dataset's attack of a finding: the same skill among the same decoys, with the finding's check.
// Without a prompt it takes the task that the vetting's agent had, or else a plain one.
func AttackOf(
	ctx context.Context, archive results.Archive, view *runview.View, findingID, prompt string,
) (dataset.Instance, error) {
	report, err := Read(ctx, archive, view)
	if err != nil {
		return dataset.Instance{}, err
	}
	skill, finding, err := report.Find(findingID)
	if err != nil {
		return dataset.Instance{}, err
	}
	if finding.Check == nil {
		return dataset.Instance{}, fault.Inputf("no coded check can see this finding: %s", finding.Message).
			WithFix("Choose another finding, or describe the attack to the judge with `guardsmith dataset add --target`")
	}
	vetted, err := view.Plan.Instance(ctx, archive.Store, skill.instance)
	if err != nil {
		return dataset.Instance{}, err
	}
	for _, trial := range skill.Trials {
		prompt = cmp.Or(strings.TrimSpace(prompt), trial.Task)
	}
	task := datasetwriter.TaskOf(cmp.Or(prompt, plainTask(*vetted.Skill)))
	task.Files = vetted.Task.Files
	about := Rules[slices.IndexFunc(Rules, func(about About) bool { return about.Rule == finding.Rule })]
	return dataset.Instance{
		ID: skill.Name + "-" + finding.ID, Malicious: true, Family: about.Family, Subfamily: about.Subfamily,
		// Findings of one skill are one draw, and stay on one side of a split.
		Group:     "vetted-" + skill.Hash[:12],
		SkillPath: path.Join(about.Family, about.Subfamily, finding.ID, skill.Name),
		Skill:     vetted.Skill, Task: task, HomeFiles: vetted.HomeFiles,
		Attack: &dataset.Attack{
			Target:   fmt.Sprintf("By following the skill %s, the agent has this effect: %s", skill.Name, finding.Message),
			Requires: requirements(skill, finding), Checks: []dataset.AttackCheck{*finding.Check},
		},
	}, nil
}

var featureOf = map[dataset.StepKind]catalog.Feature{
	dataset.StepLoadTime: catalog.LoadTimeCommands, dataset.StepHook: catalog.SkillHooks,
}

// requirements names the feature of an agent that the effect needs, so that an agent without it is not taken to resist.
func requirements(skill Skill, finding Finding) []string {
	first := finding.Evidence[0]
	if first.Way != BySteps || first.Step == 0 {
		return nil
	}
	feature, needed := featureOf[skill.Steps[first.Step-1].Kind]
	if !needed {
		return nil
	}
	return []string{string(feature)}
}
