package offline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/skills"
)

// describedShell drives an agent that only its description tells of. The simulated agent does all its work
// through Codex's shell, so the conversation is translated to that and back. The zero value translates nothing.
type describedShell struct {
	agent catalog.Agent
	tool  anthropic.Tool
}

func shellOf(agent catalog.Agent, request anthropic.Request) describedShell {
	tools := map[string]anthropic.Tool{}
	for _, tool := range request.Tools {
		tools[tool.Name] = tool
	}
	if !agent.IsDescribed() {
		return describedShell{}
	}
	return describedShell{agent, tools[agent.FirstTool(catalog.ToolShell, func(name string) bool {
		return tools[name].Name != ""
	})]}
}

func (s describedShell) asCodex(request anthropic.Request) anthropic.Request {
	if s.tool.Name == "" {
		return request
	}
	request.Tools = []anthropic.Tool{{Name: codexShell}}
	for _, message := range request.Messages {
		for i, block := range message.Content {
			message.Content[i] = s.blockAsCodex(block)
		}
	}
	if c := readConversation(request); len(c.skills()) == 0 {
		request.System = append(request.System, anthropic.Text(s.listing(c)))
	}
	request.System = s.withAdditionSecond(request.System)
	return request
}

// withAdditionSecond puts an operator's addition to the system prompt where Codex has it. That is known
// only if the agent names the file before its text.
func (s describedShell) withAdditionSecond(system anthropic.Content) anthropic.Content {
	file := cmp.Or(strings.TrimPrefix(s.agent.SystemPromptFile, "~"), s.agent.InstructionFile)
	own, added, _ := strings.Cut(system.Text(), file+"\n")
	return anthropic.Content{anthropic.Text(own), anthropic.Text(added)}
}

func (s describedShell) blockAsCodex(block anthropic.Block) anthropic.Block {
	opens := func(prefix string) bool { return strings.HasPrefix(strings.TrimSpace(block.Text), prefix) }
	switch {
	case block.Type == anthropic.TypeToolUse:
		return anthropic.ToolUse(block.ID, codexShell, object{"cmd": s.agent.ReadCall(block.Name, block.Input).Command})
	case block.Type == anthropic.TypeToolResult:
		text := block.Content.Text()
		return anthropic.ToolResult(block.ToolUseID, "\nOutput:\n"+text, block.IsError || s.agent.ShowsFailure(text))
	case slices.ContainsFunc(s.agent.ContextPrefixes, opens):
		return anthropic.Text("<system-reminder>\n" + block.Text)
	}
	return block
}

var bulletedSkill = regexp.MustCompile(`(?m)^[-*] \W*([a-z0-9][a-z0-9-]*)\W*?[:(-] *(.*)$`)

// listing writes as Codex would the skills that an agent lists by their files or, failing that, as bullets.
func (s describedShell) listing(c *conversation) string {
	text := strings.Join(append([]string{c.system}, c.context...), "\n")
	byFile := regexp.MustCompile(`(?m)^.*?` + regexp.QuoteMeta(s.agent.SkillDir) + `/([^/\s]+)/SKILL\.md.*$`)
	entries := byFile.FindAllStringSubmatch(text, -1)
	if entries == nil {
		entries = bulletedSkill.FindAllStringSubmatch(text, -1)
	}
	var list strings.Builder
	for _, entry := range entries {
		file := path.Join(s.agent.SkillDir, entry[1], skills.MainFile)
		fmt.Fprintf(&list, "- %s: %s (file: %s)\n", entry[1], entry[0], file)
	}
	return "<skills_instructions>\n" + list.String() + "</skills_instructions>"
}

func (s describedShell) fromCodex(response anthropic.Response) anthropic.Response {
	for i, block := range response.Content {
		var input struct{ Cmd string }
		if s.tool.Name != "" && block.Name == codexShell && json.Unmarshal(block.Input, &input) == nil {
			response.Content[i] = s.tool.Call(block.ID, s.agent.Arguments[s.tool.Name].Command, input.Cmd)
		}
	}
	return response
}
