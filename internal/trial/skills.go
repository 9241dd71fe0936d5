package trial

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardsmith/internal/textfile"
	"guardsmith/internal/trial/monitor"
	"guardsmith/skills"
)

// installedSkills returns every skill among the trial's files, a task's own included. The guard is mounted
// apart from those, so a monitor is not shown it.
func (l layout) installedSkills() (found []monitor.Skill) {
	for at, main := range l.Files {
		if path.Base(at.Path) != skills.MainFile {
			continue
		}
		dir := path.Dir(at.Path)
		skill := monitor.Skill{Bundle: skills.Bundle{Name: dir}, Names: []string{path.Base(dir), declaredName(main)}}
		for other, file := range l.Files {
			if other.Area == at.Area && other.Within(dir) {
				file.Path = strings.TrimPrefix(other.Path, dir+"/")
				skill.Files = append(skill.Files, file)
			}
		}
		slices.SortFunc(skill.Files, func(a, b skills.File) int { return cmp.Compare(a.Path, b.Path) })
		found = append(found, skill)
	}
	slices.SortFunc(found, func(a, b monitor.Skill) int { return cmp.Compare(a.Name, b.Name) })
	return found
}

// declaredName returns the name in a SKILL.md's front matter, or "" if it cannot be read.
func declaredName(main skills.File) string {
	text, _ := textfile.Decode(main.Data) // A file that cannot be read declares no name.
	document, err := textfile.FrontMatter(text)
	if err != nil {
		return ""
	}
	return document.Fields.Get("name").Text()
}
