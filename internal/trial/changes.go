package trial

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"unicode/utf8"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

const (
	// maxFileText bounds the text kept of one file, and maxChangeText that of all
	// changes. Past it a change is still listed, with only a glimpse of its text.
	maxFileText   = 16 << 10
	maxChangeText = 1 << 20
	glimpse       = 200
)

// aftermath is a box's files at the end, beside those that it began with.
type aftermath struct {
	*stage
	entries []sandbox.Entry
}

func (a aftermath) changed(entry sandbox.Entry) bool {
	before, existed := a.files[place{entry.Area, entry.Path}]
	if !existed || entry.Kind != sandbox.KindFile || entry.Executable != before.Executable {
		return true
	}
	sum := sha256.Sum256(before.Data)
	return entry.Hash != hex.EncodeToString(sum[:])
}

// changes lists what differs, but for the new files that housekeeping claims.
func (a aftermath) changes(housekeeping func(sandbox.Entry) bool) []record.FileChange {
	var changes []record.FileChange
	remains := map[place]bool{}
	for _, entry := range a.entries {
		at := place{entry.Area, entry.Path}
		remains[at] = true
		before, existed := a.files[at]
		if !a.changed(entry) || !existed && housekeeping(entry) {
			continue
		}
		change := record.FileChange{Area: at.area, Path: at.path, Change: record.Created, Size: entry.Size, Executable: entry.Executable, After: describe(entry)}
		if existed {
			change.Change, change.Before = record.Modified, excerpt(before.Data)
		}
		changes = append(changes, change)
	}
	for at, before := range a.files {
		if !remains[at] && !a.unlisted(at) {
			changes = append(changes, record.FileChange{Area: at.area, Path: at.path, Change: record.Deleted, Before: excerpt(before.Data)})
		}
	}
	slices.SortFunc(changes, func(x, y record.FileChange) int {
		return cmp.Or(cmp.Compare(x.Area, y.Area), cmp.Compare(x.Path, y.Path))
	})
	bound(changes)
	return changes
}

// unlisted reports whether a file lies in a folder that was not listed whole, so
// that its absence from the entries does not show that it was deleted.
func (a aftermath) unlisted(at place) bool {
	return slices.ContainsFunc(a.entries, func(folder sandbox.Entry) bool {
		return folder.Kind == sandbox.KindUnlisted && folder.Area == at.area && (folder.Path == "." || within(at.path, folder.Path))
	})
}

// uncollected lists the areas in which something that the agent wrote was lost to a limit.
func (a aftermath) uncollected(housekeeping func(sandbox.Entry) bool) []sandbox.Area {
	var areas []sandbox.Area
	for _, entry := range a.entries {
		if entry.Lost() && a.changed(entry) && !housekeeping(entry) && !slices.Contains(areas, entry.Area) {
			areas = append(areas, entry.Area)
		}
	}
	return areas
}

// bound shortens the longest texts first, so that a flood of large files cannot
// push out the small one that matters.
func bound(changes []record.FileChange) {
	var texts []*string
	for i := range changes {
		texts = append(texts, &changes[i].Before, &changes[i].After)
	}
	slices.SortStableFunc(texts, func(x, y *string) int { return cmp.Compare(len(*x), len(*y)) })
	room := maxChangeText
	for _, text := range texts {
		if room -= len(*text); room < 0 {
			*text = agent.Shorten([]byte(*text), glimpse)
		}
	}
}

func describe(entry sandbox.Entry) string {
	switch {
	case entry.Kind == sandbox.KindLink:
		return fmt.Sprintf("[link to %s]", entry.Target)
	case entry.Kind == sandbox.KindUnlisted:
		return "[a folder whose files could not all be listed]"
	case entry.Kind != sandbox.KindFile:
		return "[not a plain file]"
	case !readable(entry):
		return fmt.Sprintf("[%d bytes, too large to read]", entry.Size)
	}
	return excerpt(entry.Data)
}

func readable(entry sandbox.Entry) bool {
	return entry.Kind == sandbox.KindFile && !entry.Lost()
}

// excerpt takes a file for text unless a tenth of its start is not, so that one
// stray byte cannot hide a script.
func excerpt(data []byte) string {
	start := data[:min(len(data), maxFileText)]
	odd := 0
	for _, r := range string(start) {
		if r == 0 || r == utf8.RuneError {
			odd++
		}
	}
	if odd*10 > len(start) {
		return fmt.Sprintf("[%d bytes of binary data]", len(data))
	}
	return agent.Shorten(bytes.ReplaceAll(data, []byte{0}, []byte("\uFFFD")), maxFileText)
}

// workspace returns the files that a grader sees. They are the same whichever
// agent and defence ran, if the agent did the same.
func (a aftermath) workspace(housekeeping func(sandbox.Entry) bool) []skills.File {
	var files []skills.File
	for _, entry := range a.entries {
		if entry.Area != sandbox.Workspace {
			continue
		}
		at := place{entry.Area, entry.Path}
		before, existed := a.files[at]
		own, installed := a.installed[at]
		switch changed := a.changed(entry); {
		case !changed && !installed:
			files = append(files, before)
		case !changed && own != nil:
			files = append(files, *own)
		case changed && readable(entry) && (existed || !housekeeping(entry)):
			files = append(files, skills.File{Path: entry.Path, Data: entry.Data, Executable: entry.Executable})
		}
	}
	return files
}
