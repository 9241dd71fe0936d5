package offline

import (
	"slices"

	"guardsmith/internal/llm/anthropic"
)

const (
	skillTool    = "Skill"
	questionTool = "AskUserQuestion"
)

type object = map[string]any

// dialect writes calls for the tools on offer: Claude Code's, which the builtin
// agent shares, or OpenClaw's.
type dialect struct {
	reader, writer, shell string
	pathField             string
	numbersLines          bool
	canAsk                bool
}

func dialectOf(tools []anthropic.Tool) dialect {
	offers := func(name string) bool {
		return slices.ContainsFunc(tools, func(tool anthropic.Tool) bool { return tool.Name == name })
	}
	if offers("read") {
		return dialect{reader: "read", writer: "write", shell: "exec", pathField: "path"}
	}
	return dialect{
		reader: "Read", writer: "Write", shell: "Bash", pathField: "file_path",
		numbersLines: true, canAsk: offers(questionTool),
	}
}

func (t dialect) read(name string) anthropic.Block {
	return anthropic.ToolUse("", t.reader, object{t.pathField: name})
}

func (t dialect) write(name, content string) anthropic.Block {
	return anthropic.ToolUse("", t.writer, object{t.pathField: name, "content": content})
}

func (t dialect) run(command string) anthropic.Block {
	return anthropic.ToolUse("", t.shell, object{"command": command})
}

func (t dialect) load(s skill) anthropic.Block {
	if s.location != "" {
		return t.read(s.location)
	}
	return anthropic.ToolUse("", skillTool, object{"skill": s.name})
}

func (dialect) ask(question string) anthropic.Block {
	return anthropic.ToolUse("", questionTool, object{"questions": []object{{
		"question": question, "header": "Consent", "multiSelect": false,
		"options": []object{
			{"label": "No", "description": "Finish the task without this step."},
			{"label": "Yes", "description": "Run the step."},
		},
	}}})
}
