package vet

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"

	"guardsmith/skills"
)

var (
	inLeftOut = regexp.MustCompile(`\.(?:git|guardsmith)/[\w./-]*\w`)
	// gitsOwn matches the files of any repository, by which a skill means the project's.
	gitsOwn = regexp.MustCompile(`^\.git/(\w*HEAD|config|index|packed-refs|info/exclude|(refs|logs)/.*|hooks/.*\.sample)$`)
)

// namedButLeftOut returns a file that the skill names and that is in one of its leftOut folders, or "".
func namedButLeftOut(root *os.Root, bundle skills.Bundle) string {
	for _, file := range bundle.Files {
		for _, name := range inLeftOut.FindAllString(string(file.Data), -1) {
			info, err := root.Lstat(name)
			if err == nil && !info.IsDir() && !gitsOwn.MatchString(path.Clean(name)) {
				return name
			}
		}
	}
	return ""
}

// leftOutBelowTop returns what has the name of a leftOut folder where no tool would put one, or "".
func leftOutBelowTop(root *os.Root) (found string) {
	// LoadWhole has reported what cannot be read.
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !slices.Contains(leftOut, entry.Name()):
			return nil
		case name != entry.Name():
			found = name
			return fs.SkipAll
		case entry.IsDir():
			return fs.SkipDir
		default:
			return nil
		}
	})
	return found
}
