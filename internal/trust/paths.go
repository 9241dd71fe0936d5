package trust

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxLinks bounds a chain of links, as the kernel does.
const maxLinks = 40

// realPath is where a path leads, even if its end does not exist yet: a write through a dangling link creates it.
func realPath(path string) string {
	absolute, err := filepath.Abs(path)
	if err == nil {
		path = absolute
	}
	links := 0
	var resolve func(path string) string
	resolve = func(path string) string {
		real, err := filepath.EvalSymlinks(path)
		if err == nil {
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

// isInside reports whether a path leads to somewhere below a folder, and not into one of the entries excepted.
// A repository's .git is never inside: no clone brings it, it holds tokens, and Git runs what it names.
func isInside(path, folder string, excepted ...string) bool {
	relative, err := filepath.Rel(realPath(folder), realPath(path))
	if err != nil || relative == "." || !filepath.IsLocal(relative) {
		return false
	}
	names := strings.Split(relative, string(filepath.Separator))
	return !hasName(names, ".git") && !hasName(excepted, names[0])
}

// hasName ignores case, as some file systems do.
func hasName(names []string, wanted string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
}

// OfWriting lists what writing to some paths needs.
func OfWriting(paths ...string) Needs {
	var needs Needs
	for _, path := range paths {
		needs = append(needs, Need{Grant: Grant{Kind: Write, What: realPath(path)}})
	}
	return needs
}

// OfLink lists what writing to a path needs, which is nothing unless a link leads it out of the folder.
func OfLink(path, folder string) Needs {
	if isInside(path, folder) {
		return nil
	}
	return OfWriting(path)
}

// OfLinks lists what the links in a folder need that lead out of it. Guardsmith makes none, and would write
// through them. The skipped entries, which lie directly in the folder, are not searched. So a link into one of
// them needs a grant too, as a second link there could lead anywhere.
func OfLinks(folder string, skipped ...string) Needs {
	var needs Needs
	for _, link := range linksUnder(realPath(folder), skipped) {
		if !isInside(link, folder, skipped...) {
			needs = append(needs, OfWriting(link)...)
		}
	}
	return needs
}

// linksUnder is not filepath.WalkDir, which spends most of its time on a large store sorting names.
func linksUnder(dir string, skipped []string) []string {
	// What cannot be listed is absent or another account's, and so did not come with a download.
	opened, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	entries, _ := opened.ReadDir(-1)
	opened.Close()
	var links []string
	for _, entry := range entries {
		switch {
		case slices.Contains(skipped, entry.Name()):
		case entry.IsDir():
			links = append(links, linksUnder(filepath.Join(dir, entry.Name()), nil)...)
		case entry.Type() == fs.ModeSymlink:
			links = append(links, filepath.Join(dir, entry.Name()))
		}
	}
	return links
}
