package trust

import (
	"io/fs"
	"os"
	"strings"
)

// A workspace's unfinished work goes on by itself: workers pay for the workflows in Temporal's database, and
// move what is spooled into the store. Guardsmith keeps both in folders that only their owner can enter.
// Git records no such mode, so a folder that others can enter was made by a checkout or a copy.

// OfWorkflows lists what serving the workflows of an embedded server's folder needs.
func OfWorkflows(dir string) Needs {
	if !isOpenToOthers(dir) {
		return nil
	}
	return Needs{{Grant: Grant{Kind: Workflows, What: realPath(dir)}}}
}

// OfSpools lists what emptying the spools in a folder needs. The one named own leads to the workspace's own store.
func OfSpools(dir, own string) Needs {
	if !isOpenToOthers(dir) {
		return nil
	}
	var needs Needs
	// What cannot be listed is not moved either.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case name == own || strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			needs = Needs{{Grant: Grant{Kind: Spool, What: realPath(dir)}}}
			return fs.SkipAll
		}
		return nil
	})
	return needs
}

func isOpenToOthers(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode().Perm()&0o077 != 0
}
