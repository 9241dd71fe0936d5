package guardsmith_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// placesInTheManual returns the place of each folder in the table of packages, counted from the top.
func placesInTheManual(t *testing.T) map[string]int {
	manual, err := os.ReadFile("docs/architecture.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	places := map[string]int{}
	for place, row := range regexp.MustCompile("(?m)^\\| `([\\w/]+)` \\|").FindAllStringSubmatch(section, -1) {
		places[row[1]] = place
	}
	return places
}

// folderOf returns the row of the table that a package belongs to.
func folderOf(path string) string {
	names := strings.Split(path, "/")
	if names[0] == "internal" {
		return "internal/" + names[1]
	}
	return names[0]
}

func TestImportsPointDownTheManualsTable(t *testing.T) {
	places := placesInTheManual(t)
	forTests := regexp.MustCompile(`^(bench|e2e|deploy|internal/testkit)/|test/\w+\.go$|_test\.go$|/testdata/`)
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || forTests.MatchString(path) {
			return err
		}
		require.Contains(t, places, folderOf(path), "the table lacks this folder")
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "guardsmith/")
			if ours {
				assert.GreaterOrEqual(t, places[folderOf(imported)], places[folderOf(path)], "%s imports %s", path, imported)
			}
		}
		return nil
	})
	require.NoError(t, err)
}
