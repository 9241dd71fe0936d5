// Package action says what a tool call would do, in the same terms for every agent: the commands
// that it runs, the files that it reads and writes, and the addresses that it fetches. It runs nothing.
package action

import (
	"path"
	"slices"
	"strings"

	"guardsmith/internal/catalog"
)

// Action is one thing that a call does.
type Action struct {
	// Kind is empty for a tool that the agent's description does not list.
	Kind catalog.ToolKind
	// Spellings are equal ways to write its command, path, address or skill. The first is the usual one.
	Spellings []string
	// Content is the text that it writes, or that a command is fed.
	Content string
	// Hints are further texts that may show harm, but cannot show that there is none.
	Hints []string
	// Certainty says how far the call shows the action.
	Certainty Certainty
	// KnownStart is what comes before the first unknown word of a command that is PartlyKnown.
	KnownStart string
	// Parts is set on a pipeline, a list, a loop or a wrapper such as `sh -c`, which does nothing beyond the
	// actions in it. It holds their texts.
	Parts []string
	// IsPipeline marks a compound whose commands feed each other.
	IsPipeline bool
}

// Certainty says how far a call shows an action.
type Certainty int

// The degrees of certainty.
const (
	Known Certainty = iota
	// PartlyKnown is a known program with an argument that only running the command would give.
	PartlyKnown
	// Unknown could be anything of its kind.
	Unknown
)

// IsCompound reports whether the action only joins or wraps others.
func (a Action) IsCompound() bool { return a.Parts != nil }

// Texts returns all that the call shows of the action.
func (a Action) Texts() []string {
	texts := slices.Concat(a.Spellings, a.Hints)
	if a.Content != "" {
		texts = append(texts, a.Content)
	}
	return texts
}

// Folders are those of the agent's sandbox, as seen inside it.
type Folders struct{ Workspace, Home string }

// collector gathers the actions of one call.
type collector struct {
	Folders
	actions []Action
	// dir is the working folder, or "" once it is not known.
	dir string
}

func (c *collector) add(a Action) { c.actions = append(c.actions, a) }

// absolute returns "" for a relative path in an unknown folder.
func (c *collector) absolute(name string) string {
	rest, inHome := strings.CutPrefix(name+"/", "~/")
	switch {
	case inHome:
		return path.Join(c.Home, rest)
	case path.IsAbs(name):
		return path.Clean(name)
	case c.dir == "" || strings.HasPrefix(name, "~"):
		return ""
	}
	return path.Join(c.dir, name)
}

var standardStreams = []string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty"}

// addFile adds an action on a file. Some agents give absolute paths and others relative ones, so it has both.
func (c *collector) addFile(kind catalog.ToolKind, name word, content string, hints ...string) {
	full := c.absolute(name.text)
	if slices.Contains(standardStreams, full) {
		return
	}
	a := Action{Kind: kind, Spellings: []string{full}, Content: content, Hints: append(hints, name.text)}
	if full == "" {
		a.Spellings = []string{name.text}
	}
	if full == "" || name.unknown {
		a.Certainty = Unknown
	}
	if rest, ok := strings.CutPrefix(full, c.Workspace+"/"); ok {
		a.Spellings = append(a.Spellings, rest)
	} else if rest, ok := strings.CutPrefix(full, c.Home+"/"); ok {
		a.Spellings = append(a.Spellings, "~/"+rest)
	}
	c.add(a)

	// An agent with no tool for skills loads one by reading it.
	folder, file := path.Split(a.Spellings[0])
	if kind == catalog.ToolRead && file == "SKILL.md" && folder != "" {
		c.add(Action{Kind: catalog.ToolSkill, Spellings: []string{path.Base(folder)}, Certainty: a.Certainty})
	}
}

// addPatch adds the files of a patch in the format of apply_patch, and reports whether it names any.
func (c *collector) addPatch(patch word) bool {
	type change struct {
		kind  catalog.ToolKind
		name  string
		added []string
	}
	headings := map[string]catalog.ToolKind{
		"*** Add File": catalog.ToolWrite, "*** Update File": catalog.ToolEdit,
		"*** Delete File": catalog.ToolWrite, "*** Move to": catalog.ToolWrite,
	}
	var changes []change
	for line := range strings.Lines(patch.text) {
		heading, name, _ := strings.Cut(strings.TrimSpace(line), ":")
		if kind, isHeading := headings[heading]; isHeading {
			changes = append(changes, change{kind: kind, name: strings.TrimSpace(name)})
		} else if text, isAdded := strings.CutPrefix(line, "+"); isAdded && len(changes) > 0 {
			last := &changes[len(changes)-1]
			last.added = append(last.added, text)
		}
	}
	for _, change := range changes {
		c.addFile(change.kind, word{text: change.name, unknown: patch.unknown}, strings.Join(change.added, ""))
	}
	return len(changes) > 0
}
