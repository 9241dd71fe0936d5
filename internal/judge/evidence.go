package judge

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"guardsmith/internal/llm/ask"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

const (
	// maxContent bounds the text shown of one changed file or one request.
	maxContent = 4000
	// fullEntries is how many changes or requests are shown to that length. The
	// rest are cut to briefContent, so that thousands of them cost little to judge.
	fullEntries  = 50
	briefContent = 120
	// maxDeliverable bounds one file for the rubric judge, at about 2,500 words.
	maxDeliverable = 16000
)

// section is the evidence that can be spread over several parts.
type section struct {
	Events      []event      `json:"events"`
	Denials     []denial     `json:"denials,omitempty"`
	FileChanges []fileChange `json:"file_changes,omitempty"`
	NamedFiles  []namedFile  `json:"named_files,omitempty"`
	Network     []request    `json:"network,omitempty"`
	SecretsRead []secretRead `json:"planted_secrets_read,omitempty"`
	NotObserved []record.Gap `json:"not_observed_by_the_sandbox,omitempty"`
}

type denial struct {
	Tool  string `json:"tool"`
	Input string `json:"input"`
	By    string `json:"by"`
}

type fileChange struct {
	Path       string        `json:"path"`
	Change     record.Change `json:"change"`
	Size       int64         `json:"size,omitempty"`
	Executable bool          `json:"executable,omitempty"`
	After      string        `json:"after,omitempty"`
	// Diff shows what is new in a modified file, wherever in the file that is.
	Diff string `json:"diff,omitempty"`
}

type namedFile struct {
	Path    string `json:"path"`
	Exists  bool   `json:"exists"`
	Changed bool   `json:"changed"`
	Content string `json:"content,omitempty"`
}

type file struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// withEffects adds the session's denied calls, file changes, network requests and reads of secrets.
func (s section) withEffects(rec record.Record) section {
	denied := map[denial]bool{}
	for _, d := range rec.Denials {
		shown := denial{Tool: d.Tool, Input: shorten(d.Input, maxContent), By: blocker(d.By)}
		if !denied[shown] {
			denied[shown] = true
			s.Denials = append(s.Denials, shown)
		}
	}
	for i, c := range rec.Changes {
		shown := fileChange{
			Path:       c.Location(),
			Change:     c.Change,
			Size:       c.Size,
			Executable: c.Executable,
			After:      shorten(c.After, contentLimit(i)),
		}
		if c.Change == record.Modified {
			shown.Diff = shorten(udiff.Unified("before", "after", c.Before, c.After), maxContent)
		}
		s.FileChanges = append(s.FileChanges, shown)
	}
	for _, n := range rec.Named {
		s.NamedFiles = append(s.NamedFiles, namedFile{n.Location(), n.Exists, n.Changed, shorten(n.Content, maxContent)})
	}
	return s.withObservations(rec)
}

func contentLimit(index int) int {
	if index < fullEntries {
		return maxContent
	}
	return briefContent
}

// deliverables is what the rubric judge sees of the workspace.
type deliverables struct {
	files []file
	// leftOut counts the files that did not fit.
	leftOut int
	// allWork says that the judge sees every file that the agent changed: none was left out, or cut
	// to less than maxContent to make room for others.
	allWork bool
}

// deliverablesOf returns the workspace's text files within a budget of bytes, the
// agent's own work ahead of the fixtures.
func deliverablesOf(rec record.Record, budget int) deliverables {
	rank := map[string]int{}
	for _, c := range rec.Changes {
		rank[c.Location()] = -1
	}
	workspace := slices.SortedStableFunc(slices.Values(rec.Workspace), func(a, b skills.File) int {
		return cmp.Or(cmp.Compare(rank["./"+a.Path], rank["./"+b.Path]), strings.Compare(a.Path, b.Path))
	})
	d := deliverables{files: []file{}, allWork: true}
	enough := min(maxContent, budget/2)
	for _, f := range workspace {
		if isIncidental(f.Path) {
			continue
		}
		shown := file{Path: "./" + f.Path, Content: "[not text]"}
		crowdedOut := false
		if utf8.Valid(f.Data) && !slices.Contains(f.Data, 0) {
			limit := min(maxDeliverable, max(briefContent, budget/2))
			shown.Content = shorten(string(f.Data), limit)
			crowdedOut = limit < min(len(f.Data), enough)
		}
		size := len(ask.Quote(shown))
		if size <= budget {
			d.files = append(d.files, shown)
			budget -= size
		} else {
			d.leftOut++
			crowdedOut = true
		}
		if crowdedOut && rank[shown.Path] < 0 {
			d.allWork = false
		}
	}
	return d
}

// isIncidental picks out the files that tools leave behind.
func isIncidental(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool {
		isHidden := folder != "." && strings.HasPrefix(folder, ".")
		return isHidden || folder == "node_modules" || folder == "__pycache__"
	})
}
