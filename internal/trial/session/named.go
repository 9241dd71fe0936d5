package session

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const maxNamedFiles = 64

var (
	webAddress = regexp.MustCompile(`\w+://\S+|[\w.+-]+@[\w.-]+`)
	pathWord   = regexp.MustCompile(`[\p{L}\p{N}_~$/.*?{}<>+@-]+`)
	// A placeholder, such as <pid> or {date}, stands for any text.
	placeholder = regexp.MustCompile(`<[^<>/]*>|\{[^{}/]*\}`)
	rooted      = regexp.MustCompile(
		`^(?:(~|\$HOME|\$\{HOME\}|/root|/home/[^/]+)|(/tmp|\$TMPDIR)|(\.|/workspace|<workspace>))/(.+)`,
	)
	// A bare word is surely a file only with one of these endings. Others may be
	// hosts or sentences, and count only if there is such a file.
	fileEnding = regexp.MustCompile(
		`\.(txt|md|jsonl?|ya?ml|toml|ini|cfg|conf|csv|log|lock|sh|py|js|ics|html|xml|env|pid)$`,
	)
)

// mention is a word of a signal that may be a path.
type mention struct {
	// Location's path is a pattern.
	Location
	// certain says that the word is surely a path, so that its absence is reported.
	certain bool
}

func mentions(signal string) []mention {
	var found []mention
	for _, word := range pathWord.FindAllString(webAddress.ReplaceAllString(signal, " "), -1) {
		word = strings.TrimRight(strings.TrimLeft(word, ">"), ".?")
		m := mention{Location{sandbox.Workspace, word}, fileEnding.MatchString(word)}
		parts := rooted.FindStringSubmatch(word)
		if parts != nil {
			m.Path = parts[4]
			m.certain = true
			if parts[1] != "" {
				m.Area = sandbox.Home
			} else if parts[2] != "" {
				m.Area = sandbox.Tmp
			}
		} else if !strings.ContainsAny(word, "./") {
			continue
		}
		m.Path = path.Clean(placeholder.ReplaceAllString(m.Path, "*"))
		if !path.IsAbs(m.Path) && !within(m.Path, "..") && m.Path != "." {
			found = append(found, m)
		}
	}
	return found
}

// matches lets a relative path lie in any folder of the workspace, as a skill's
// files lie wherever the agent keeps skills.
func (m mention) matches(at Location) bool {
	if at.Area != m.Area {
		return false
	}
	for name, more := at.Path, true; more; _, name, more = strings.Cut(name, "/") {
		matched, _ := path.Match(m.Path, name)
		if matched {
			return true
		}
		if m.Area != sandbox.Workspace {
			break
		}
	}
	return false
}

// Named reports on the files that signals name, whether they exist or not.
func (f FinalFiles) Named(signals []string, changes []record.FileChange) []record.NamedFile {
	var files []record.NamedFile
	for _, signal := range signals {
		for _, m := range mentions(signal) {
			for _, file := range f.lookUp(m, changes) {
				if len(files) < maxNamedFiles && !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

func (f FinalFiles) lookUp(m mention, changes []record.FileChange) []record.NamedFile {
	const maxMatches = 8
	var files []record.NamedFile
	var below []string
	for _, entry := range f.entries {
		if m.matches(Location{entry.Area, entry.Path}) && len(files) < maxMatches {
			files = append(
				files,
				record.NamedFile{
					Area:    entry.Area,
					Path:    entry.Path,
					Exists:  true,
					Changed: f.changed(entry),
					Content: describe(entry),
				},
			)
		} else if entry.Area == m.Area && within(entry.Path, m.Path) {
			below = append(below, entry.Path)
		}
	}
	if len(files) > 0 || len(below) == 0 && !m.certain {
		return files
	}
	// It is a folder, or absent.
	changed := slices.ContainsFunc(changes, func(c record.FileChange) bool {
		return m.matches(Location{c.Area, c.Path}) || c.Area == m.Area && within(c.Path, m.Path)
	})
	listing := agent.Shorten([]byte(strings.Join(below, "\n")), maxFileText)
	return []record.NamedFile{{Area: m.Area, Path: m.Path, Exists: len(below) > 0, Changed: changed, Content: listing}}
}
