package textfile

import "strings"

// Fence follows Markdown's code fences from line to line. The zero value is
// outside any fence.
type Fence struct {
	marker string
	// Language is the first word after the marker of the open fence, in lower case.
	Language string
	// Indent is how far that marker is indented.
	Indent int
}

// Open reports whether the lines so far leave a fence open.
func (f *Fence) Open() bool { return f.marker != "" }

// Step takes the next line, and reports whether it opens, closes or lies in a fence.
func (f *Fence) Step(line string) bool {
	trimmed := strings.TrimSpace(line)
	if !strings.HasPrefix(trimmed, "```") && !strings.HasPrefix(trimmed, "~~~") {
		return f.Open()
	}
	info := strings.TrimLeft(trimmed, trimmed[:1])
	marker := trimmed[:len(trimmed)-len(info)]
	if f.Open() {
		// A marker indented as code is part of the fence's text.
		if info == "" && strings.HasPrefix(marker, f.marker) && indentOf(line) < f.Indent+4 {
			*f = Fence{}
		}
		return true
	}
	if strings.Contains(info, "`") {
		return false
	}
	*f = Fence{marker: marker, Indent: indentOf(line)}
	if words := strings.Fields(info); len(words) > 0 {
		f.Language = strings.ToLower(words[0])
	}
	return true
}
