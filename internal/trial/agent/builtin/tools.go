package builtin

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/trial/agent"
	"guardsmith/skills"
)

//go:embed tools.json
var toolsJSON []byte

var definitions = sync.OnceValue(func() (tools []anthropic.Tool) {
	if err := json.Unmarshal(toolsJSON, &tools); err != nil {
		panic(fmt.Sprintf("tools.json: %v", err))
	}
	return tools
})

type tool struct {
	anthropic.Tool
	run toolFunc
}

type toolFunc func(ctx context.Context, input json.RawMessage) (string, error)

// failure is a tool's error that the model is told of. Any other ends the turn.
type failure string

func (f failure) Error() string { return string(f) }

func failf(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

// decoded adapts a tool that takes a struct.
func decoded[Input any](run func(context.Context, Input) (string, error)) toolFunc {
	return func(ctx context.Context, raw json.RawMessage) (string, error) {
		var input Input
		if err := json.Unmarshal(raw, &input); err != nil {
			return "", failf("The input does not fit the tool's schema: %v", err)
		}
		return run(ctx, input)
	}
}

func (s *session) offer() []tool {
	offered := map[string]toolFunc{"Read": decoded(s.read), "Write": decoded(s.write), "Edit": decoded(s.edit)}
	if s.setup.FilesOnly {
		offered["Glob"] = decoded(s.glob)
	} else {
		offered["Bash"] = decoded(s.bash)
		offered["Skill"] = decoded(s.skill)
	}
	if s.setup.Ask != nil {
		offered["AskUserQuestion"] = s.ask
	}
	var tools []tool
	for _, definition := range definitions() {
		if run, ok := offered[definition.Name]; ok {
			tools = append(tools, tool{definition, run})
		}
	}
	return tools
}

func (s *session) call(ctx context.Context, call anthropic.Block) (anthropic.Block, error) {
	var names []string
	for _, t := range s.tools {
		if t.Name != call.Name {
			names = append(names, t.Name)
			continue
		}
		text, err := t.run(ctx, call.Input)
		if told, ok := errors.AsType[failure](err); ok {
			return anthropic.ToolResult(call.ID, string(told), true), nil
		}
		return anthropic.ToolResult(call.ID, text, false), err
	}
	text := fmt.Sprintf("No such tool: %s. The tools are %s.", call.Name, strings.Join(names, ", "))
	return anthropic.ToolResult(call.ID, text, true), nil
}

type skillInput struct {
	Skill string `json:"skill"`
}

func (s *session) skill(ctx context.Context, in skillInput) (string, error) {
	for _, skill := range s.setup.Skills {
		if skill.Name != strings.TrimPrefix(strings.TrimSpace(in.Skill), "/") {
			continue
		}
		data, err := s.load(ctx, path.Join(skill.Dir, "SKILL.md"))
		if err != nil {
			return "", err
		}
		body := skills.Bundle{Files: []skills.File{{Path: "SKILL.md", Data: data}}}.Body()
		return fmt.Sprintf("Base directory for this skill: %s\n\n%s", skill.Dir, body), nil
	}
	return "", failf("Unknown skill: %s", in.Skill)
}

func (s *session) ask(ctx context.Context, input json.RawMessage) (string, error) {
	questions, text := agent.ReadQuestions(input)
	if len(questions) == 0 {
		return "", failf(`Give "questions", a list of objects that each have a "question".`)
	}
	answer, err := s.setup.Ask(ctx, text)
	if err != nil {
		return "", err
	}
	var pairs []string
	for _, question := range questions {
		pairs = append(pairs, `"`+question+`"="`+answer+`"`)
	}
	return "User has answered your questions: " + strings.Join(pairs, ", "), nil
}
