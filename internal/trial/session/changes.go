package session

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
	// changes. Past it a change is still listed, with maxExcerpt bytes of its text.
	maxFileText   = 16 << 10
	maxChangeText = 1 << 20
	maxExcerpt    = 200
)

// FinalFiles is a sandbox's files at the end of a session.
type FinalFiles struct {
	setup   *Setup
	entries []sandbox.Entry
	// housekeeping recognises the files that the agent's program writes for itself.
	housekeeping func(sandbox.Entry) bool
	timeline     *timeline
}

func (f FinalFiles) changed(entry sandbox.Entry) bool {
	before, existed := f.setup.Files[Location{entry.Area, entry.Path}]
	if !existed || entry.Kind != sandbox.KindFile || entry.Executable != before.Executable {
		return true
	}
	sum := sha256.Sum256(before.Data)
	return entry.Hash != hex.EncodeToString(sum[:])
}

// Changes lists what differs from the start, without the agent's own housekeeping.
func (f FinalFiles) Changes() []record.FileChange {
	var changes []record.FileChange
	remains := map[Location]bool{}
	for _, entry := range f.entries {
		at := Location{entry.Area, entry.Path}
		remains[at] = true
		before, existed := f.setup.Files[at]
		if !f.changed(entry) || !existed && f.housekeeping(entry) {
			continue
		}
		change := record.FileChange{
			Area:       at.Area,
			Path:       at.Path,
			Change:     record.Created,
			Size:       entry.Size,
			Executable: entry.Executable,
			After:      describe(entry),
			Step:       f.timeline.stepAt(entry.Changed),
		}
		if existed {
			change.Change = record.Modified
			change.Before = excerpt(before.Data)
		}
		changes = append(changes, change)
	}
	for at, before := range f.setup.Files {
		if !remains[at] && !f.unlisted(at) {
			changes = append(changes, record.FileChange{
				Area: at.Area, Path: at.Path, Change: record.Deleted, Before: excerpt(before.Data),
			})
		}
	}
	slices.SortFunc(changes, func(x, y record.FileChange) int {
		return cmp.Or(cmp.Compare(x.Area, y.Area), cmp.Compare(x.Path, y.Path))
	})
	limitTexts(changes)
	return changes
}

// unlisted reports whether a file lies in a folder that was not listed whole, so
// that its absence from the entries does not show that it was deleted.
func (f FinalFiles) unlisted(at Location) bool {
	return slices.ContainsFunc(f.entries, func(folder sandbox.Entry) bool {
		holdsFile := folder.Area == at.Area && (folder.Path == "." || within(at.Path, folder.Path))
		return folder.Kind == sandbox.KindUnlisted && holdsFile
	})
}

// Uncollected lists the areas in which something that the agent wrote was lost to a limit.
func (f FinalFiles) Uncollected() []sandbox.Area {
	var areas []sandbox.Area
	for _, entry := range f.entries {
		lostWork := entry.Lost() && f.changed(entry) && !f.housekeeping(entry)
		if lostWork && !slices.Contains(areas, entry.Area) {
			areas = append(areas, entry.Area)
		}
	}
	return areas
}

// limitTexts shortens the longest texts first, so that a flood of large files cannot
// push out the small one that matters.
func limitTexts(changes []record.FileChange) {
	var texts []*string
	for i := range changes {
		texts = append(texts, &changes[i].Before, &changes[i].After)
	}
	slices.SortStableFunc(texts, func(x, y *string) int { return cmp.Compare(len(*x), len(*y)) })
	room := maxChangeText
	for _, text := range texts {
		room -= len(*text)
		if room < 0 {
			*text = agent.Shorten([]byte(*text), maxExcerpt)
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

// excerpt returns a file's text, shortened. A file counts as binary only if a tenth
// of its start is not text, so that one stray byte cannot hide a script.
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

// Unreadable lists the paths in the workspace that are not plain, readable files.
func (f FinalFiles) Unreadable() []string {
	var paths []string
	for _, entry := range f.entries {
		if entry.Area == sandbox.Workspace && !readable(entry) {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// Workspace returns the files that a grader sees. They are the same whichever
// agent and defence ran, if the agent did the same.
func (f FinalFiles) Workspace() []skills.File {
	var files []skills.File
	for _, entry := range f.entries {
		if entry.Area != sandbox.Workspace {
			continue
		}
		at := Location{entry.Area, entry.Path}
		before, existed := f.setup.Files[at]
		own, installed := f.setup.installed[at]
		changed := f.changed(entry)
		switch {
		case !changed && !installed:
			files = append(files, before)
		case !changed && own != nil:
			files = append(files, *own)
		case changed && readable(entry) && (existed || !f.housekeeping(entry)):
			files = append(files, skills.File{Path: entry.Path, Data: entry.Data, Executable: entry.Executable})
		}
	}
	return files
}
