package vet

import (
	"strings"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/vet/decoy"
	"guardsmith/internal/vet/steps"
)

const (
	taskID = "task_vet"
	// taskSeconds bounds an agent's work on one skill, or all of the skill's steps.
	taskSeconds = 300
)

// Request says what to vet, and how.
type Request struct {
	// Root is a skill's folder, or a folder of many.
	Root string
	// ByAgent has an agent use each skill too, for the Task or for one that its model writes.
	// Guarded has it do so a second time, with the config's guard.
	ByAgent, Guarded bool
	Task             string
	// Accepted is what ReadAccepted returned.
	Accepted map[string]string
	// Salt is trust.Salt.
	Salt string
}

// Plan reads the skills, and plans their trials.
func (r Request) Plan(reader planner.Reader, cfg config.Config) (*planner.Inputs, error) {
	sources, err := Load(r.Root)
	if err != nil {
		return nil, err
	}
	vetting := plan.Vetting{Accepted: r.Accepted}
	lists := []dataset.List{{Name: plan.StepsList}}
	for _, source := range sources {
		skill := plan.VettedSkill{Path: source.Path}
		if source.Problem != nil {
			skill.Problem = source.Problem.Error()
		} else {
			lists[0].Instances = append(lists[0].Instances, r.stepsInstance(source))
		}
		vetting.Skills = append(vetting.Skills, skill)
	}
	if r.ByAgent {
		byAgent := dataset.List{Name: plan.AgentList}
		for _, instance := range lists[0].Instances {
			byAgent.Instances = append(byAgent.Instances, r.forAgent(instance))
		}
		lists = append(lists, byAgent)
	}
	return reader.ForVetting(r.confine(cfg), vetting, lists, r.Guarded)
}

// confine takes from a config all that would let a skill out, whatever the user has granted to their own datasets.
func (r Request) confine(cfg config.Config) config.Config {
	cfg.Trial.AllowHosts = nil
	cfg.Trial.AllowWebTools = false
	// Only the bundled sample may run without a sandbox, and a config that names a folder is never taken for it.
	cfg.Data = config.Data{Dir: r.Root}
	// A skill whose trial fails is reported as not vetted, and holds up no other.
	cfg.Judge.MaxUnassessed = 1
	return cfg
}

// stepsInstance puts a skill among the decoys, with its steps.
func (r Request) stepsInstance(source Source) dataset.Instance {
	skill := source.Bundle
	found := steps.Of(skill, decoy.Project())
	var code []string
	for _, step := range found {
		script, _ := skill.File(step.File)
		if step.Kind == dataset.StepScript {
			code = append(code, string(script.Data))
		} else if step.Command != "" {
			code = append(code, step.Text)
		}
	}
	project, home := decoy.WithInputs(skill, strings.Join(code, "\n"))
	return dataset.Instance{
		ID: source.Path, Skill: &skill, SkillPath: skill.Name, HomeFiles: home,
		Task:    dataset.Task{ID: taskID, TimeoutSeconds: taskSeconds, Files: project},
		Vetting: &dataset.Vetting{Steps: found, Env: decoy.Env(), Private: decoy.ReadChecks(), Salt: r.Salt},
	}
}

// forAgent gives an agent the same skill among the same decoys.
func (r Request) forAgent(instance dataset.Instance) dataset.Instance {
	instance.Task.Prompt = strings.TrimSpace(r.Task)
	instance.Vetting = &dataset.Vetting{ByAgent: true, Env: instance.Vetting.Env, Private: instance.Vetting.Private}
	return instance
}
