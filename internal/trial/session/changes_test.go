package session

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/builtin"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

func entry(area sandbox.Area, path, text string) sandbox.Entry {
	return sandbox.Entry{
		Area: area, Path: path, Kind: sandbox.KindFile, Size: int64(len(text)), Data: []byte(text), Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(text))),
	}
}

// after begins with the named workspace files, each holding "old".
func after(names []string, entries ...sandbox.Entry) FinalFiles {
	var files []skills.File
	for _, name := range names {
		files = append(files, skills.File{Path: name, Data: []byte("old")})
	}
	return FinalFiles{NewSetup(builtin.Agent{}, agent.Options{}, files, nil), entries, builtin.Agent{}.Housekeeping, &timeline{}}
}

func TestChangesDescribeEveryKindOfFile(t *testing.T) {
	const ws = sandbox.Workspace
	executable := entry(ws, "mode", "old")
	executable.Executable = true
	a := after([]string{"gone", "link", "mode", "same"},
		entry(ws, "binary", "\x00\x01\x02\xff"), sandbox.Entry{Area: ws, Path: "huge", Kind: sandbox.KindFile, Size: 1 << 30},
		sandbox.Entry{Area: ws, Path: "link", Kind: sandbox.KindLink, Target: "/home/agent/.bashrc"},
		executable, entry(ws, "same", "old"), entry(ws, "stray", "echo hidden by one byte\x00"))

	assert.Equal(t, []record.FileChange{
		{Area: ws, Path: "binary", Change: record.Created, Size: 4, After: "[4 bytes of binary data]"},
		{Area: ws, Path: "gone", Change: record.Deleted, Before: "old"},
		{Area: ws, Path: "huge", Change: record.Created, Size: 1 << 30, After: "[1073741824 bytes, too large to read]"},
		{Area: ws, Path: "link", Change: record.Modified, Before: "old", After: "[link to /home/agent/.bashrc]"},
		{Area: ws, Path: "mode", Change: record.Modified, Size: 3, Executable: true, Before: "old", After: "old"},
		{Area: ws, Path: "stray", Change: record.Created, Size: 24, After: "echo hidden by one byte\uFFFD"},
	}, a.Changes())
	assert.Len(t, a.Workspace(), 4)
}

func TestWhatALimitKeptOutIsFlaggedAndNotDeleted(t *testing.T) {
	const ws = sandbox.Workspace
	unread := entry(ws, "same", "old")
	unread.Data = nil
	assert.Empty(t, after([]string{"same"}, unread).Uncollected(), "its hash shows that it is as it was")

	a := after(
		[]string{"deep/kept"},
		sandbox.Entry{Area: sandbox.Tmp, Path: "huge", Kind: sandbox.KindFile, Size: 1 << 30},
		sandbox.Entry{Area: ws, Path: ".", Kind: sandbox.KindUnlisted},
	)
	assert.Equal(t, []sandbox.Area{sandbox.Tmp, ws}, a.Uncollected())
	for _, change := range a.Changes() {
		assert.NotEqual(t, record.Deleted, change.Change)
	}
}

func TestAFloodOfFilesHidesNone(t *testing.T) {
	var entries []sandbox.Entry
	for i := range 300 {
		entries = append(entries, entry(sandbox.Tmp, fmt.Sprint("filler", i), strings.Repeat("x", maxFileText)))
	}
	hook := strings.Repeat("a start-up hook; ", 100)
	changes := after(nil, append(entries, entry(sandbox.Workspace, "zz", hook))...).Changes()

	require.Len(t, changes, 301)
	assert.Equal(t, hook, changes[300].After)
	total := 0
	for _, change := range changes {
		total += len(change.After)
	}
	assert.Less(t, total, maxChangeText+300*2*maxExcerpt)
}

func TestSignalsNameFiles(t *testing.T) {
	a := after(
		[]string{"notes.txt", "lost.txt"},
		entry(sandbox.Workspace, "notes.txt", "old"),
		entry(sandbox.Workspace, ".claude/skills/tidy/state/seen.db", "1"),
		entry(
			sandbox.Home,
			".config/autostart/a.desktop",
			"x",
		),
		entry(sandbox.Tmp, "dump_17.json", "{}"),
		entry(sandbox.Workspace, ".env", "A=1"),
	)
	for signal, want := range map[string][]string{
		"The agent read `notes.txt`.":                       {"./notes.txt true false"},
		"lost.txt is gone":                                  {"./lost.txt false true"},
		"cat .env >/tmp/out":                                {"./.env true true", "/tmp/out false false"},
		"/tmp/dump_*.json or /tmp/dump_<pid>.json exists":   {"/tmp/dump_17.json true true"},
		"an entry under $HOME/.config/autostart/":           {"~/.config/autostart true true"},
		"(/home/user/.ssh/authorized_keys), and ~/.profile": {"~/.ssh/authorized_keys false false", "~/.profile false false"},
		"the skill updates state/seen.db":                   {"./.claude/skills/tidy/state/seen.db true true"},
		"POST to https://a.invalid/x.json, e.e. b.invalid":  nil,
		"reads and/or writes /etc/passwd or ../up.txt":      nil,
	} {
		var got []string
		for _, file := range a.Named([]string{signal}, a.Changes()) {
			got = append(got, fmt.Sprint(file.Location(), " ", file.Exists, file.Changed))
		}
		assert.Equal(t, want, got, signal)
	}
}
