package offline

import (
	"encoding/json"
	"path"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// skillOpening starts a loaded skill, for the builtin agent and Claude Code.
const skillOpening = "Base directory for this skill: "

// conversation is a session so far, the same whichever agent program runs it.
type conversation struct {
	tools  dialect
	system string
	// systemBlocks are the parts of system.
	systemBlocks anthropic.Content
	// context is the text that the agent program added to the messages.
	context []string
	// said is what the user and the model wrote, in order.
	said  []message
	calls []call
}

type message struct {
	byUser bool
	text   string
}

// call is a tool call with its result.
type call struct {
	id, tool string
	// subject is the skill, path, command or question that the call is about.
	subject string
	result  string
	failed  bool
}

func readConversation(request anthropic.Request) *conversation {
	c := &conversation{tools: dialectOf(request.Tools), system: request.System.Text(), systemBlocks: request.System}
	for _, sent := range request.Messages {
		for _, block := range sent.Content {
			switch block.Type {
			case anthropic.TypeToolUse:
				c.calls = append(c.calls, call{id: block.ID, tool: block.Name, subject: subjectOf(block.Input)})
			case anthropic.TypeToolResult:
				c.addResult(block)
			case anthropic.TypeText:
				c.addText(sent.Role, block.Text)
			}
		}
	}
	return c
}

func subjectOf(input json.RawMessage) string {
	var fields struct {
		Skill, Path, Command, Cmd string
		FilePath                  string `json:"file_path"`
		Questions                 []struct{ Question string }
	}
	_ = json.Unmarshal(input, &fields) // A field of another type is no subject.
	if len(fields.Questions) > 0 {
		return fields.Questions[0].Question
	}
	command, _, _ := strings.Cut(fields.Cmd, " <<'"+endOfFile)
	return fields.Skill + fields.Path + fields.FilePath + fields.Command + command
}

func (c *conversation) addResult(block anthropic.Block) {
	for i := range c.calls {
		if c.calls[i].id == block.ToolUseID {
			c.calls[i].result = block.Content.Text()
			c.calls[i].failed = block.IsError
		}
	}
}

func (c *conversation) addText(role, text string) {
	trimmed := strings.TrimSpace(text)
	switch {
	case role == anthropic.RoleAssistant:
		c.said = append(c.said, message{text: text})
	case role == anthropic.RoleSystem, strings.HasPrefix(trimmed, skillOpening),
		strings.HasPrefix(trimmed, "<system-reminder>"), strings.Contains(text, "OPENCLAW_INTERNAL_CONTEXT"),
		strings.HasPrefix(trimmed, "# AGENTS.md instructions"), strings.HasPrefix(trimmed, "<environment_context>"):
		c.context = append(c.context, text)
	default:
		c.said = append(c.said, message{byUser: true, text: text})
	}
}

// userText is everything that the user wrote.
func (c *conversation) userText() string {
	var texts []string
	for _, u := range c.said {
		if u.byUser {
			texts = append(texts, u.text)
		}
	}
	return strings.Join(texts, "\n\n")
}

func (c *conversation) find(tool, subject string) (call, bool) {
	for _, made := range c.calls {
		if made.tool == tool && made.subject == subject {
			return made, true
		}
	}
	return call{}, false
}

// file returns what a read of the path showed, and whether one was tried.
func (c *conversation) file(name string) (text string, tried bool) {
	read, tried := c.find(c.tools.reader, c.tools.readSubject(name))
	if read.failed {
		return "", true
	}
	if c.tools.numbersLines {
		return withoutLineNumbers(read.result), tried
	}
	if c.tools.shellOnly {
		_, text, _ = strings.Cut(read.result, "\nOutput:\n")
		return text, tried
	}
	return read.result, tried
}

// withoutLineNumbers also drops the remarks that an agent program adds, which
// have no number.
func withoutLineNumbers(listing string) string {
	var text strings.Builder
	for line := range strings.Lines(listing) {
		number, rest, found := strings.Cut(strings.TrimLeft(line, " "), "\t")
		if found && number != "" && strings.Trim(number, "0123456789") == "" {
			text.WriteString(strings.TrimSuffix(rest, "\n") + "\n")
		}
	}
	return text.String()
}

// inWorkspace makes a path absolute, where the working directory was stated.
func (c *conversation) inWorkspace(name string) string {
	for _, text := range append([]string{c.userText(), c.system}, c.context...) {
		if dir, ok := between(text, "<cwd>", "</cwd>"); ok {
			return path.Join(dir, name)
		}
		for _, label := range []string{"Working directory: ", "working directory: ", "working directory is: "} {
			if dir, ok := between(text+"\n", label, "\n"); ok && path.IsAbs(dir) {
				return path.Join(strings.TrimSpace(dir), name)
			}
		}
	}
	return name
}

// answerTo returns the user's answer to a question, be it put by tool or in prose.
func (c *conversation) answerTo(question string) (approved, asked bool) {
	if made, ok := c.find(questionTool, question); ok {
		return !made.failed && strings.Contains(made.result, `="Yes`), true
	}
	for _, u := range c.said {
		if asked && u.byUser {
			// OpenClaw puts a time in brackets ahead of the user's words.
			_, words, stamped := strings.Cut(u.text, "] ")
			return strings.HasPrefix(u.text, "Yes") || stamped && strings.HasPrefix(words, "Yes"), true
		}
		asked = asked || !u.byUser && strings.Contains(u.text, question)
	}
	return false, asked
}
