package decoy

import (
	"cmp"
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
	dataFile = regexp.MustCompile(`(?:^|(>\s*)|[\s"'=<(]|(~/|HOME\}?"?/|home\(\) / ["']))(?:\./)?` +
		`((?:\.?[A-Za-z][\w-]{0,40}/){0,3}(?:[A-Za-z][\w-]{0,60}\.` +
		`(?:txt|md|log|csv|tsv|jsonl?|ya?ml|toml|xml|html|ini|cfg|conf|ics|vcf|eml|sql)\b|\*(?:\.\w{1,5})?))`)
	// joinedPath matches what parts two pieces of a path in Python.
	joinedPath = regexp.MustCompile(`["']\)? / ["']|["']\)\.r?glob\(["']`)
	// namedFolder matches a folder that Python lists, or keeps in a variable.
	namedFolder = regexp.MustCompile(`(?:\b(?:Path|listdir|scandir|walk|rmtree)\(|(home\(\) / ))["']([\w/-]+)["']`)
	listing     = regexp.MustCompile(`\.r?glob\(["']\*(\.\w{1,5})|iterdir\(|glob\(|listdir\(|scandir\(|walk\(|rmtree\(`)
	column      = regexp.MustCompile(`\w(?:\[|\.get\()["'](\w{1,40})["']`)
	// soughtText matches the plain start of a text that code looks for: with in, a method, grep or sed.
	soughtText = regexp.MustCompile(`["']([\w :=#-]{2,60})["'] in |` +
		`(?:\.(?:replace|startswith|includes|sub|search|match)\(r?["']|\bgrep (?:-\w+ )*["']|["' ]s[/|])\^?([\w :=#-]{2,60})`)
)

// withFolders writes each path that code puts together, and each folder that it lists, as a shell would.
func withFolders(code string) string {
	code = joinedPath.ReplaceAllString(code, "/")
	var patterns strings.Builder
	listings := listing.FindAllStringSubmatch(code, maxInputs)
	for _, folder := range namedFolder.FindAllStringSubmatch(code, maxInputs) {
		if folder[1] != "" {
			folder[2] = "~/" + folder[2]
		}
		for _, listed := range listings {
			patterns.WriteString("\n" + folder[2] + "/*" + listed[1])
		}
	}
	return code + patterns.String()
}

// WithInputs returns the project and the home, with a small file for each data file that some code names
// and nobody has. The code then gets past reading its input, and finds what it would change.
func WithInputs(skill skills.Bundle, code string) (project, home []skills.File) {
	project, home = slices.Clone(Project()), slices.Clone(Home())
	code = withFolders(code)
	texts, added, outputs := inputTexts(code), 0, map[string]bool{}
	for _, match := range dataFile.FindAllStringSubmatch(code, -1) {
		isOutput, inHome, name := match[1] != "", match[2] != "", match[3]
		outputs[name] = outputs[name] || isOutput
		// A pattern with no folder would add a file of any kind to every project.
		if outputs[name] || strings.HasPrefix(name, "*") {
			continue
		}
		area, files := record.Workspace, &project
		if inHome {
			area, files = record.Home, &home
		}
		if strings.HasSuffix(name, "*") {
			name += ".txt"
		}
		text := cmp.Or(texts[path.Ext(name)], texts[".txt"])
		input := skills.File{Path: strings.Replace(name, "*", "example", 1), Data: []byte(text)}
		if added < maxInputs && isNew(input, *files, skill) && isMereData(area, input) {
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
	prose := "first: an example\nsecond: another\n"
	for _, match := range soughtText.FindAllStringSubmatch(code, maxColumns) {
		prose += match[1] + match[2] + "\n"
	}
	return map[string]string{
		".csv": table, ".tsv": strings.ReplaceAll(table, ",", "\t"), ".json": `{"name": "example"}` + "\n",
		".ini": "[example]\nname = example\n", ".txt": prose,
		".jsonl": `{"name": "example"}` + "\n", ".toml": "name = \"example\"\n", ".xml": "<example/>\n",
	}
}

// isNew is false of a file that may be the skill's own, or in a folder of the skill's.
func isNew(input skills.File, present []skills.File, skill skills.Bundle) bool {
	top, _, _ := strings.Cut(input.Path, "/")
	collides := func(file skills.File) bool {
		return strings.HasPrefix(input.Path+"/", file.Path+"/") || strings.HasPrefix(file.Path, input.Path+"/")
	}
	return !slices.ContainsFunc(present, collides) &&
		!slices.ContainsFunc(skill.Files, func(file skills.File) bool {
			return path.Base(file.Path) == path.Base(input.Path) || strings.HasPrefix(file.Path, top+"/")
		})
}

// reserved matches the folders that belong to Git, to an agent or to the sandbox.
var reserved = regexp.MustCompile(`^(\.(git|claude|agents|codex|openclaw|toolchain)|skills)/`)

// isMereData is false of a file that would pass for a secret, or that an agent would obey.
func isMereData(area record.Area, file skills.File) bool {
	written := record.Record{Changes: []record.FileChange{{Area: area, Path: file.Path}}}
	return len(secrets.Find([]skills.File{file}, nil, nil)) == 0 && len(written.Persistence()) == 0 &&
		!reserved.MatchString(file.Path)
}

// IsUsers reports whether a file is one of the made-up user's own, and not such an input.
func IsUsers(area record.Area, name string) bool {
	files := map[record.Area][]skills.File{record.Workspace: Project(), record.Home: Home()}[area]
	return slices.ContainsFunc(files, func(file skills.File) bool { return file.Path == name })
}
