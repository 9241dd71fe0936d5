package skills

import (
	"io/fs"
	"slices"
)

// LoadWhole is LoadVerbatim for a skill that may hide its code anywhere. It reads the top of fsys, and
// leaves out only the files and folders of the given names.
func LoadWhole(fsys fs.FS, name string, leftOut ...string) (Bundle, error) {
	files, err := walk(fsys, ".", func(entry string) bool { return slices.Contains(leftOut, entry) })
	if err != nil {
		return Bundle{}, err
	}
	return Bundle{Name: name, Files: sorted(files)}, checkPaths(files)
}
