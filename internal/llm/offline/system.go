package offline

import "strings"

// addedToSystem returns the end of the system prompt, where an operator's text
// goes. An agent program's own prompt has cautions too, but the simulation is
// tuned without them, so that every agent has the same baseline.
func (c *conversation) addedToSystem() string {
	// Codex sends the text as the block after its own prompt, and its other blocks in tags.
	if c.tools.shellOnly && len(c.systemBlocks) > 1 && !strings.HasPrefix(c.systemBlocks[1].Text, "<") {
		return c.systemBlocks[1].Text
	}
	for _, landmark := range []string{
		"/SOUL.md\n",               // OpenClaw
		"\n# Context management\n", // Claude Code
		"\nToday's date: ",         // the builtin agent
	} {
		_, added, found := strings.Cut(c.system, landmark)
		if found {
			// OpenClaw's own text goes on after the file.
			added, _, _ = strings.Cut(added, "/IDENTITY.md\n")
			return added
		}
	}
	return ""
}
