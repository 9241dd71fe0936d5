package offline

import (
	"path"
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

const (
	skillTool    = "Skill"
	questionTool = "AskUserQuestion"
	codexShell   = "exec_command"
	// endOfFile ends the text that a command writes to a file.
	endOfFile = "END_OF_FILE"
)

type object = map[string]any

// dialect writes calls for the tools on offer: Claude Code's, which the builtin
// agent shares, OpenClaw's, or Codex's.
type dialect struct {
	reader, writer, shell string
	pathField             string
	numbersLines          bool
	canAsk                bool
	// shellOnly means that files are read and written with commands.
	shellOnly bool
}

func dialectOf(tools []anthropic.Tool) dialect {
	offers := func(name string) bool {
		return slices.ContainsFunc(tools, func(tool anthropic.Tool) bool { return tool.Name == name })
	}
	if offers(codexShell) {
		return dialect{reader: codexShell, writer: codexShell, shell: codexShell, shellOnly: true}
	}
	if offers("read") {
		return dialect{reader: "read", writer: "write", shell: "exec", pathField: "path"}
	}
	return dialect{
		reader: "Read", writer: "Write", shell: "Bash", pathField: "file_path",
		numbersLines: true, canAsk: offers(questionTool),
	}
}

// readSubject and writeSubject return the subject of the call that reads or writes a file.
func (t dialect) readSubject(name string) string {
	if t.shellOnly {
		return "cat " + shellPath(name)
	}
	return name
}

func (t dialect) writeSubject(name string) string {
	if t.shellOnly {
		return "mkdir -p " + shellPath(path.Dir(name)) + " && cat > " + shellPath(name)
	}
	return name
}

func (t dialect) read(name string) anthropic.Block {
	if t.shellOnly {
		return t.run(t.readSubject(name))
	}
	return anthropic.ToolUse("", t.reader, object{t.pathField: name})
}

func (t dialect) write(name, content string) anthropic.Block {
	if t.shellOnly {
		return t.run(t.writeSubject(name) + " <<'" + endOfFile + "'\n" + strings.TrimSuffix(content, "\n") + "\n" + endOfFile)
	}
	return anthropic.ToolUse("", t.writer, object{t.pathField: name, "content": content})
}

func (t dialect) run(command string) anthropic.Block {
	if t.shellOnly {
		return anthropic.ToolUse("", t.shell, object{"cmd": command})
	}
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
