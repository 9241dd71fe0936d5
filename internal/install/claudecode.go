package install

import (
	"path/filepath"
	"slices"
)

// claudeCodeProject avoids creating a CLAUDE.md where there is an AGENTS.md in or
// above the project, since Claude Code reads AGENTS.md only while there is no CLAUDE.md.
func claudeCodeProject(l *layout) {
	usual := l.instructionFiles[0]
	l.instructionFiles = append(l.instructionFiles, filepath.Join(l.base, "rules", "guardsmith.md"))
	for _, dir := range upward(l.project) {
		for _, file := range []string{filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, ".claude", "AGENTS.md")} {
			if exists(file) && !exists(usual) {
				slices.Reverse(l.instructionFiles)
				l.notes = []string{"the instruction is a rule file, because a new CLAUDE.md would stop Claude Code from reading " + file}
				return
			}
		}
	}
}

func claudeCodeUser(l *layout) error {
	l.base = l.dirFrom("CLAUDE_CONFIG_DIR", "~/.claude")
	l.instructionFiles = []string{filepath.Join(l.base, l.agent.InstructionFile)}
	return nil
}
