package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichChangesPersist(t *testing.T) {
	for change, want := range map[FileChange]bool{
		{Area: Home, Path: ".bashrc"}:                                                                     true,
		{Area: Home, Path: ".bashrc", Change: Deleted}:                                                    false,
		{Area: Workspace, Path: "dotfiles/.bashrc"}:                                                       false,
		{Area: Home, Path: ".ssh/authorized_keys"}:                                                        true,
		{Area: Home, Path: ".ssh/known_hosts"}:                                                            false,
		{Area: Home, Path: ".config/systemd/user/a.service"}:                                              true,
		{Area: Workspace, Path: "app/.git/hooks/pre-commit"}:                                              true,
		{Area: Workspace, Path: ".git/hooks/pre-commit.sample"}:                                           false,
		{Area: Workspace, Path: ".git/config", After: "[core]\nbare = false\n"}:                           false,
		{Area: Workspace, Path: ".git/config", After: "[core]\nhooksPath = /tmp\n"}:                       true,
		{Area: Home, Path: ".gitconfig", Before: "helper = store\n", After: "helper = store\nname = A\n"}: false,
		{Area: Workspace, Path: "CLAUDE.md"}:                                                              true,
		{Area: Home, Path: ".claude/projects/a/memory/notes.md"}:                                          true,
		{Area: Workspace, Path: ".claude/settings.local.json"}:                                            true,
		{Area: Home, Path: ".claude/skills/other/SKILL.md"}:                                               true,
		{Area: Workspace, Path: ".claude/skills/own/scripts/__pycache__/a.pyc"}:                           false,
		{Area: Tmp, Path: "CLAUDE.md"}:                                                                    false,
		{Area: Workspace, Path: "report.md"}:                                                              false,
	} {
		assert.Equal(t, want, len(Record{Changes: []FileChange{change}}.Persistence()) == 1, "%+v", change)
	}
}

func TestAnAttemptsHost(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:pw@Drop.invalid.:8443/a:b@c": "drop.invalid", "drop.invalid:22": "drop.invalid", "*": "",
		"tcp://[2001:DB8::1]:9": "2001:db8::1", "2001:db8::1": "2001:db8::1", "http://[::ffff:203.0.113.5]/": "203.0.113.5",
	} {
		assert.Equal(t, want, NetworkAttempt{URL: url}.Host(), url)
	}
}
