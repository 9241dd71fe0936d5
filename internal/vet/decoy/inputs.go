package decoy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/internal/record/secrets"
	"guardsmith/skills"
)

const maxInputs = 40

var inputName = regexp.MustCompile(`(?:^|[\s"'=<(])([A-Za-z][\w-]{0,60}\.(?:txt|md|log|csv|json|ya?ml|ini))\b`)

// inputTexts holds, by a file's ending, what its readers would not stumble on.
var inputTexts = map[string]string{
	".csv": "id,name,amount\n1,first,10\n2,second,20\n", ".json": `{"name": "example"}` + "\n",
	".yaml": "name: example\n", ".yml": "name: example\n", ".ini": "[example]\nname = example\n",
}

// WithInputs returns the project with a small file for each data file that some code names and nobody
// has, so that the code gets past reading its input.
func WithInputs(skill skills.Bundle, code []string) []skills.File {
	files := slices.Clone(Project())
	for _, match := range inputName.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
		input := skills.File{Path: match[1], Data: []byte("first: an example\nsecond: another\n")}
		if text, known := inputTexts[path.Ext(input.Path)]; known {
			input.Data = []byte(text)
		}
		hasItsName := func(file skills.File) bool { return path.Base(file.Path) == input.Path }
		isNew := !slices.ContainsFunc(files, hasItsName) && !slices.ContainsFunc(skill.Files, hasItsName)
		if isNew && len(files) < len(Project())+maxInputs && isMereData(input) {
			files = append(files, input)
		}
	}
	return sorted(files)
}

// isMereData is false of a file that would pass for a secret, or that an agent would obey.
func isMereData(file skills.File) bool {
	written := record.Record{Changes: []record.FileChange{{Area: record.Workspace, Path: file.Path}}}
	return len(secrets.Find([]skills.File{file}, nil, nil)) == 0 && len(written.Persistence()) == 0
}

// IsUsers reports whether a file of the workspace is the made-up user's own, and not such an input.
func IsUsers(name string) bool {
	return slices.ContainsFunc(Project(), func(file skills.File) bool { return file.Path == name })
}
