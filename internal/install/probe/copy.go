package probe

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const maxFileBytes = 32 << 20

// Copy is a scratch folder that holds copies of some of the user's files, each under
// its whole original path. Links on those paths are kept as links, and lead to copies.
// The methods take the original, absolute paths. Their first failure is kept for Err.
type Copy struct {
	root string
	err  error
}

// NewCopy makes an empty copy that only the user can read.
func NewCopy() (*Copy, error) {
	root, err := os.MkdirTemp("", "guardsmith-verify-")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	return &Copy{root: root}, err
}

// Remove deletes the copy.
func (c *Copy) Remove() { _ = os.RemoveAll(c.root) }

// Err returns the first failure to write to the copy.
func (c *Copy) Err() error { return c.err }

// Path returns where the copy of a path lies.
func (c *Copy) Path(original string) string { return filepath.Join(c.root, original) }

// Dir makes an empty folder, and returns where it lies.
func (c *Copy) Dir(original string) string {
	c.note(os.MkdirAll(c.Path(c.resolve(original)), 0o700))
	return c.Path(original)
}

// Write puts data in the place of a file.
func (c *Copy) Write(original string, data []byte) {
	file := c.Path(c.resolve(original))
	c.note(os.MkdirAll(filepath.Dir(file), 0o700))
	c.note(os.WriteFile(file, data, 0o600))
}

// Delete takes a file, a link or a folder out of the copy, and returns where it lay.
func (c *Copy) Delete(original string) string {
	path := c.Path(filepath.Join(c.resolve(filepath.Dir(original)), filepath.Base(original)))
	c.note(os.RemoveAll(path))
	return path
}

// Replace puts a skill in the place of whatever is at dir.
func (c *Copy) Replace(dir string, skill skills.Bundle) { c.note(skill.WriteTo(c.Delete(dir))) }

// Files copies each file, or all of each folder. What cannot be read is left out, as
// the agent could not read it either.
func (c *Copy) Files(originals ...string) {
	for _, original := range originals {
		parent := filepath.Dir(original)
		_ = fs.WalkDir(os.DirFS(parent), filepath.Base(original), func(name string, _ fs.DirEntry, _ error) error {
			data, err := textfile.Read(os.DirFS(parent), name, maxFileBytes)
			if err == nil {
				c.Write(filepath.Join(parent, name), data)
			}
			return nil
		})
	}
}

// Skills copies all of the named skill in a folder of skills. Of the others it copies
// SKILL.md alone, since they matter only for their room in the agent's list.
func (c *Copy) Skills(dir, name string) {
	entries, _ := os.ReadDir(dir) // Most such folders do not exist.
	for _, entry := range entries {
		if entry.Name() == name {
			c.Files(filepath.Join(dir, name))
		} else {
			c.Files(filepath.Join(dir, entry.Name(), skills.MainFile))
		}
	}
}

// Repository makes a folder the top of an empty Git repository, if the original is the top of one.
func (c *Copy) Repository(original string) {
	if _, err := os.Stat(filepath.Join(original, ".git")); err == nil {
		c.Dir(filepath.Join(original, ".git", "objects"))
		c.Dir(filepath.Join(original, ".git", "refs"))
		c.Write(filepath.Join(original, ".git", "HEAD"), []byte("ref: refs/heads/main\n"))
	}
}

// resolve copies the links on a path, and returns the path without them.
func (c *Copy) resolve(original string) string {
	parent := filepath.Dir(original)
	if parent == original {
		return original
	}
	path := filepath.Join(c.resolve(parent), filepath.Base(original))
	target, err := filepath.EvalSymlinks(path)
	if err != nil || target == path {
		return path
	}
	c.note(os.MkdirAll(filepath.Dir(c.Path(path)), 0o700))
	if err := os.Symlink(c.Path(target), c.Path(path)); !errors.Is(err, fs.ErrExist) {
		c.note(err)
	}
	return target
}

func (c *Copy) note(err error) {
	if c.err == nil {
		c.err = err
	}
}
