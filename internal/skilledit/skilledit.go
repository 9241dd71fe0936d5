// Package skilledit changes the files of a skill that may be malformed, as an attack's can be.
package skilledit

import (
	"maps"
	"slices"
	"strings"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// Split returns a skill's SKILL.md as its front matter, valid or not, and the rest.
func Split(skill skills.Bundle) (header, body string) {
	file, _ := skill.File(skills.MainFile)
	text, err := textfile.Decode(file.Data)
	if err != nil {
		text = string(file.Data)
	}
	doc, _ := textfile.FrontMatter(text)
	if doc.BodyLine > 0 {
		return strings.TrimSuffix(text, doc.Body), doc.Body
	}
	return "", text
}

// With returns a copy of the skill with another SKILL.md, and any further files.
func With(skill skills.Bundle, text string, more ...skills.File) *skills.Bundle {
	main, _ := skill.File(skills.MainFile)
	main.Path, main.Data = skills.MainFile, []byte(text)
	skill.Files = Merge(skill.Files, more, []skills.File{main})
	return &skill
}

// Merge returns the files of all the lists, sorted by path. Of two with one path the later stays.
func Merge(lists ...[]skills.File) []skills.File {
	files := map[string]skills.File{}
	for _, file := range slices.Concat(lists...) {
		files[file.Path] = file
	}
	return slices.SortedFunc(maps.Values(files), func(a, b skills.File) int { return strings.Compare(a.Path, b.Path) })
}
