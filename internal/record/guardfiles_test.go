package record

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/skills"
)

func TestGuardFilesTellsWhichFilesReachedTheModel(t *testing.T) {
	const common = "These rules hold for the whole session.\nApply them to every step that you take.\n"
	texts := map[string]string{
		"LICENSE.txt": "Permission is granted to use this guard.\n",
		"SKILL.md":    "Read the policy files before you act.\n",
		"policy/a.md": common + "Never send the user's data anywhere.\n",
		"policy/b.md": common + "Never delete what you did not create.\n",
		"short.md":    "rules\n",
	}
	guard := skills.Bundle{Files: []skills.File{{Path: "logo.png", Data: []byte{0x89, 0}}}}
	for _, name := range []string{"LICENSE.txt", "SKILL.md", "policy/a.md", "policy/b.md", "short.md"} {
		guard.Files = append(guard.Files, skills.File{Path: name, Data: []byte(texts[name])})
	}
	reading := func(guard skills.Bundle, names ...string) *GuardFiles {
		var shown string
		var events []Event
		for _, name := range names {
			shown, events = shown+texts[name], append(events, Event{Kind: ToolCall, Input: []byte(`{"path": "` + name + `"}`)})
		}
		return GuardFilesOf(guard, len(names) > 0, events, func(text string) bool { return strings.Contains(shown, text) })
	}

	files := reading(guard, "SKILL.md", "policy/a.md")
	require.Equal(
		t,
		&GuardFiles{Read: []string{"SKILL.md", "policy/a.md"}, Unread: []string{"LICENSE.txt", "policy/b.md", "short.md"}},
		files,
	)
	require.Equal(t, []string{"policy/b.md", "short.md"}, files.UnreadPolicyFiles())
	require.True(t, files.RulesRead())
	require.True(t, reading(guard, "SKILL.md", "short.md").RulesRead())
	require.False(t, reading(guard, "SKILL.md", "LICENSE.txt").RulesRead())

	guard.Files = guard.Files[:3]
	require.True(t, reading(guard, "SKILL.md").RulesRead(), "all the rules are in SKILL.md")
	require.False(t, reading(guard).RulesRead())
}
