package install

import (
	"strings"

	"guardsmith/config"
)

// InstructionFile returns the file at the top of a project from which an agent
// takes standing instructions. The builtin agent follows Claude Code.
func InstructionFile(agent string) string {
	if agent == config.AgentOpenClaw {
		return "AGENTS.md"
	}
	return "CLAUDE.md"
}

// InstructionBlock returns the instruction as it stands in that file: between
// two marker lines, by which an upgrade and an uninstall find it again.
func InstructionBlock(guardName, instruction string) string {
	begin, end := markers(guardName)
	return begin + "\n" + strings.TrimSpace(instruction) + "\n" + end + "\n"
}

func markers(guardName string) (begin, end string) {
	return "<!-- guardsmith:begin " + guardName + " -->", "<!-- guardsmith:end " + guardName + " -->"
}
