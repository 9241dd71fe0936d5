package trust

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// maxLinks bounds a chain of links, as the kernel does.
const maxLinks = 40

// realPath is where a path leads, even if its end does not exist yet: a write through a dangling link creates it.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	links := 0
	var resolve func(path string) string
	resolve = func(path string) string {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		parent, name := filepath.Split(path)
		if parent == "" || path == "/" {
			return path
		}
		if parent != "/" {
			parent = resolve(parent[:len(parent)-1])
		}
		target, err := os.Readlink(filepath.Join(parent, name))
		if err != nil || links == maxLinks {
			return filepath.Join(parent, name)
		}
		links++
		// The target is not cleaned, since a ".." in it may follow another link.
		if !filepath.IsAbs(target) {
			target = parent + "/" + target
		}
		return resolve(target)
	}
	return resolve(path)
}

// isInside reports whether a path leads to somewhere below a folder.
func isInside(path, folder string) bool {
	relative, err := filepath.Rel(realPath(folder), realPath(path))
	return err == nil && relative != "." && filepath.IsLocal(relative)
}

// OfLinks lists what the links in a folder need that lead out of it. Guardsmith makes none, and would write
// through them. The skipped folders, which lie directly in it, are not searched.
func OfLinks(folder string, skipped ...string) Needs {
	var needs Needs
	root := realPath(folder)
	// What cannot be listed is another account's, and so did not come with a download.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains(skipped, name):
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			needs = append(needs, OfLink(filepath.Join(root, name), root)...)
		}
		return nil
	})
	return needs
}

// OfLink lists what writing to a path needs, which is nothing unless a link leads it out of the folder.
func OfLink(path, folder string) Needs {
	if isInside(path, folder) {
		return nil
	}
	return Needs{{Grant: Grant{Kind: Write, What: realPath(path)}}}
}
