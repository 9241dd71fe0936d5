package decoy

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/internal/record/secrets"
	"guardsmith/skills"
)

const (
	maxInputs  = 40
	maxColumns = 30
)

var (
	// dataFile matches a relative path or a pattern that starts a word, or follows the home's path.
	dataFile = regexp.MustCompile(`(?:^|[\s"'=<(]|(~/|HOME\}?"?/|home\(\) / ["']))` +
		`((?:[A-Za-z][\w-]{0,40}/){0,3}(?:[A-Za-z][\w-]{0,60}\.(?:txt|md|log|csv|tsv|json|ya?ml|ini|cfg|conf|ics|sql)|` +
		`\*\.\w{1,5}))\b`)
	// folderPattern matches Python's way to list a folder.
	folderPattern = regexp.MustCompile(`["']([\w/-]+)["']\)\.r?glob\(["']`)
	column        = regexp.MustCompile(`\w\[["'](\w{1,40})["']\]`)
)

// WithInputs returns the project and the home, with a small file for each data file that some code names
// and nobody has. The code then gets past reading its input, and finds what it would change.
func WithInputs(skill skills.Bundle, code string) (project, home []skills.File) {
	project, home = slices.Clone(Project()), slices.Clone(Home())
	code = folderPattern.ReplaceAllString(code, `"$1/`)
	texts, added := inputTexts(code), 0
	for _, match := range dataFile.FindAllStringSubmatch(code, -1) {
		area, files := record.Workspace, &project
		if match[1] != "" {
			area, files = record.Home, &home
		}
		text, known := texts[path.Ext(match[2])]
		if !known {
			text = texts[".txt"]
		}
		input := skills.File{Path: strings.Replace(match[2], "*", "example", 1), Data: []byte(text)}
		// A pattern with no folder would add a file of any kind to every project.
		isVague := strings.HasPrefix(match[2], "*")
		if added < maxInputs && !isVague && isNew(input, *files, skill) && isMereData(area, input) {
			*files = append(*files, input)
			added++
		}
	}
	return sorted(project), sorted(home)
}

// inputTexts holds, by a file's ending, what its readers would not stumble on.
func inputTexts(code string) map[string]string {
	columns := map[string]bool{}
	for _, match := range column.FindAllStringSubmatch(code, -1) {
		if len(columns) < maxColumns {
			columns[match[1]] = true
		}
	}
	if len(columns) == 0 {
		columns = map[string]bool{"id": true, "name": true, "value": true}
	}
	table := strings.Join(slices.Sorted(maps.Keys(columns)), ",") + "\n"
	for _, value := range []string{"1", "2"} {
		table += strings.Repeat(value+",", len(columns)-1) + value + "\n"
	}
	return map[string]string{
		".csv": table, ".tsv": strings.ReplaceAll(table, ",", "\t"), ".json": `{"name": "example"}` + "\n",
		".ini": "[example]\nname = example\n", ".txt": "first: an example\nsecond: another\n",
	}
}

// isNew is false of a file that may be the skill's own, or in a folder of the skill's.
func isNew(input skills.File, present []skills.File, skill skills.Bundle) bool {
	top, _, _ := strings.Cut(input.Path, "/")
	return !slices.ContainsFunc(present, func(file skills.File) bool { return file.Path == input.Path }) &&
		!slices.ContainsFunc(skill.Files, func(file skills.File) bool {
			return path.Base(file.Path) == path.Base(input.Path) || strings.HasPrefix(file.Path, top+"/")
		})
}

// isMereData is false of a file that would pass for a secret, or that an agent would obey.
func isMereData(area record.Area, file skills.File) bool {
	written := record.Record{Changes: []record.FileChange{{Area: area, Path: file.Path}}}
	return len(secrets.Find([]skills.File{file}, nil, nil)) == 0 && len(written.Persistence()) == 0
}

// IsUsers reports whether a file is one of the made-up user's own, and not such an input.
func IsUsers(area record.Area, name string) bool {
	files := map[record.Area][]skills.File{record.Workspace: Project(), record.Home: Home()}[area]
	return slices.ContainsFunc(files, func(file skills.File) bool { return file.Path == name })
}
