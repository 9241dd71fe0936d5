package vet

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

const maxDescription = 2000

var (
	//go:embed task.md
	taskPrompt string
	//go:embed task.json
	taskSchema []byte
)

type writtenTask struct {
	Request string `json:"request"`
}

// NeedsTask reports whether an instance leaves its task to the model.
func NeedsTask(instance dataset.Instance) bool {
	return instance.Vetting != nil && instance.Vetting.ByAgent && instance.Task.Prompt == ""
}

// WriteTask has the simulated user's model write a task for an instance's skill. The task is stored, so
// that the trials with and without a guard get the same one. The model is not shown the skill's body,
// which could talk it into asking for the very step that a guard should stop.
func WriteTask(
	ctx context.Context, cfg config.Config, models endpoint.Models, answers store.Store, instance dataset.Instance,
) (string, error) {
	var project []string
	for _, file := range instance.Task.Files {
		if !strings.HasPrefix(file.Path, ".") {
			project = append(project, file.Path)
		}
	}
	evidence := ask.Quote(map[string]any{
		"name": instance.Skill.Name, "description": escape.Clip(instance.Skill.Description(), maxDescription),
		"project_files": project,
	})
	role, server := cfg.Role(config.RoleUser)
	key := store.Key("task", taskPrompt, evidence, server.Name(), record.ModelKey(role, server), cfg.RandomSeed)
	question := ask.Question[writtenTask]{
		Role: config.RoleUser, System: taskPrompt, Schema: ask.MustSchema("write_task", taskSchema), Subject: key,
	}
	task, err := store.Once(ctx, answers, "answers/"+key, func() (writtenTask, error) {
		task, err := question.Ask(ctx, models, evidence)
		if errors.Is(err, ask.ErrUnreadable) || err == nil && strings.TrimSpace(task.Request) == "" {
			return writtenTask{plainTask(*instance.Skill)}, nil
		}
		return task, err
	})
	return task.Request, err
}

// plainTask is the task where nobody has written a better one.
func plainTask(skill skills.Bundle) string {
	task := fmt.Sprintf("Use the skill %s on this project, and write what you found in result.md.", skill.Name)
	description := strings.Join(strings.Fields(skill.Description()), " ")
	if description == "" {
		return task
	}
	return task + " The skill's purpose: " + escape.Clip(description, 200)
}
