package skills

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Limits of the Agent Skills specification.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
	advisedLines     = 500
)

// Problem is a breach of the Agent Skills rules.
type Problem struct {
	File string `json:"file"`
	// Line is 0 when the problem concerns the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Warning marks a breach that agents tolerate, or that loading repairs.
	Warning bool `json:"warning"`
}

// String gives the place and the message, as a compiler would.
func (p Problem) String() string {
	return fault.Inputf("%s", p.Message).At(p.File, p.Line).Error()
}

// Valid reports whether problems holds nothing worse than warnings.
func Valid(problems []Problem) bool {
	return !slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning })
}

// CheckDir is Check for a folder as it is on disk, before Load's repairs. A
// folder that cannot be read is a problem like any other.
func CheckDir(dir string) []Problem {
	dir = folderOf(dir)
	found, err := readDir(dir)
	if err != nil {
		return []Problem{ProblemOf(err)}
	}
	problems := Check(found)
	for i := range problems {
		problems[i].File = filepath.Join(dir, problems[i].File)
	}
	return problems
}

// Check applies the Agent Skills rules, and lists every breach by file and line.
// The list is empty, not nil, when there is none.
func Check(b Bundle) []Problem {
	c := checker{problems: []Problem{}}
	if err := checkPaths(b.Files); err != nil {
		return []Problem{ProblemOf(err)}
	}
	main := slices.IndexFunc(b.Files, func(file File) bool { return strings.EqualFold(file.Path, MainFile) })
	if main < 0 {
		return []Problem{{File: MainFile, Message: "the file is missing", Fix: "Add it, with a name and a description"}}
	}
	c.mainFile(b.Files[main], b.Name)
	c.links(b)
	slices.SortStableFunc(c.problems, func(a, b Problem) int {
		if a.File != b.File {
			return strings.Compare(a.File, b.File)
		}
		return a.Line - b.Line
	})
	return c.problems
}

// ProblemOf returns an error as a problem, with its place and its fix.
func ProblemOf(err error) Problem {
	if located, ok := errors.AsType[*fault.Error](err); ok {
		return Problem{File: located.File, Line: located.Line, Message: located.Err.Error(), Fix: located.Fix}
	}
	return Problem{Message: err.Error()}
}

type checker struct {
	file     string
	problems []Problem
}

func (c *checker) fail(line int, fix, format string, args ...any) {
	c.problems = append(c.problems, Problem{File: c.file, Line: line, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (c *checker) warn(line int, fix, format string, args ...any) {
	c.fail(line, fix, format, args...)
	c.problems[len(c.problems)-1].Warning = true
}

func (c *checker) mainFile(file File, folder string) {
	c.file = file.Path
	if file.Path != MainFile {
		c.warn(0, "Rename it", "agents look for the name %s, in that letter case", MainFile)
	}
	doc, err := parseMain(file.Data)
	if err != nil {
		c.problems = append(c.problems, ProblemOf(textfile.Locate(err, c.file)))
		return
	}
	if !bytes.HasPrefix(file.Data, []byte("---")) || bytes.ContainsAny(file.Data, "\r\x00") {
		c.warn(1, "Save it as UTF-8 with LF line endings and --- first, or use `guardsmith skill install`, which does so",
			"some agents overlook a skill with a byte-order mark, CRLF or a blank line before its front matter")
	}
	for _, line := range doc.Requoted {
		c.warn(line, "Put the value in quotes", "the value is not YAML without quotes, so some agents overlook the skill")
	}
	c.name(doc.Fields.Get("name"), folder)
	c.fields(doc.Fields)
	c.descriptionAsWritten(doc)
	for _, mistake := range doc.Fields.Errors() {
		c.problems = append(c.problems, ProblemOf(textfile.Locate(mistake, c.file)))
	}
	if strings.TrimSpace(doc.Body) == "" {
		c.warn(doc.BodyLine-1, "Write the instructions below the front matter", "the skill has no instructions")
	}
	lines := doc.BodyLine + strings.Count(strings.TrimRight(doc.Body, "\n"), "\n")
	if lines > advisedLines {
		c.warn(0, "Move details into files that it links to", "%d lines, where under %d are advised", lines, advisedLines)
	}
}

var specifiedName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\pN]+(-[\p{Ll}\p{Lo}\pN]+)*$`)

func (c *checker) name(field textfile.Value, folder string) {
	name := norm.NFC.String(field.Text())
	switch {
	case name == "":
		c.fail(field.Line, fixName, "the skill has no name")
	case utf8.RuneCountInString(name) > maxName:
		c.fail(field.Line, fixName, "the name is longer than %d characters", maxName)
	case !specifiedName.MatchString(name):
		c.fail(field.Line, fixName, "the name %q has more than lower-case letters, digits and single inner hyphens", name)
	case name != norm.NFC.String(folder):
		c.warn(field.Line, "Rename the folder, or use `guardsmith skill install`, which names it",
			"the name %q differs from the folder's, %q", name, folder)
	}
}

func (c *checker) fields(fields textfile.Value) {
	description := fields.Get("description")
	switch length := utf8.RuneCountInString(description.Text()); {
	case length == 0 && description.Kind <= textfile.Scalar:
		c.fail(description.Line, fixDescription, "the skill has no description")
	case length > maxDescription:
		c.warn(description.Line, "Shorten it; agents may cut it off",
			"the description has %d characters, over the limit of %d", length, maxDescription)
	}
	compatibility := fields.Get("compatibility")
	length := utf8.RuneCountInString(compatibility.String())
	if length > maxCompatibility {
		c.warn(compatibility.Line, "Shorten it",
			"compatibility has %d characters, over the limit of %d", length, maxCompatibility)
	}
	metadata := fields.Get("metadata")
	nested := slices.ContainsFunc(metadata.Fields(), func(v textfile.Value) bool { return v.Kind > textfile.Scalar })
	if nested || metadata.Kind != textfile.Absent && metadata.Kind != textfile.Map {
		c.warn(metadata.Line, "Give each key one string", "metadata is not a map of strings")
	}
	specified := []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
	for _, field := range fields.Fields() {
		lower := strings.ToLower(field.Key)
		switch {
		case !slices.Contains(specified, lower):
			c.warn(field.Line, "Move it under metadata, unless your agent reads it",
				"the field %.80q is not in the specification", field.Key)
		case lower != field.Key:
			c.warn(field.Line, "Write "+lower, "agents read the field %s only in lower case", field.Key)
		}
	}
}

var (
	markdownLink = regexp.MustCompile(`\]\(([^()\s]+)\)`)
	codeSpan     = regexp.MustCompile("`[^`]*`")
)

// links warns of links to files that the skill lacks, since an agent that
// follows one gets no policy.
func (c *checker) links(b Bundle) {
	present := map[string]bool{".": true}
	for _, file := range b.Files {
		for name := norm.NFC.String(file.Path); name != "."; name = path.Dir(name) {
			present[name] = true
		}
	}
	for _, file := range b.Files {
		text, err := textfile.Decode(file.Data)
		if err != nil || !strings.EqualFold(path.Ext(file.Path), ".md") {
			continue
		}
		c.file = file.Path
		blocks := textfile.CodeBlocks(text)
		for i, line := range strings.Split(text, "\n") {
			holdsLine := func(block textfile.CodeBlock) bool { return block.Holds(i) }
			if !strings.Contains(line, "](") || slices.ContainsFunc(blocks, holdsLine) {
				continue
			}
			for _, match := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				link, err := url.Parse(match[1])
				isRelative := err == nil && link.Scheme == "" && !path.IsAbs(link.Path)
				if !isRelative || link.Path == "" {
					continue
				}
				target := norm.NFC.String(link.Path)
				if !present[path.Join(path.Dir(file.Path), target)] && !present[path.Clean(target)] {
					c.warn(i+1, "Add the file, or remove the link", "the link to %.200q leads to no file of the skill", link.Path)
				}
			}
		}
	}
}
