package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/skills"
)

const editedDir = "edited"

// Backups lists the guard folders that were moved aside because they had been edited.
func Backups(dir string) []string {
	entries, _ := os.ReadDir(filepath.Join(dir, editedDir))
	var backups []string
	for _, entry := range entries {
		backups = append(backups, filepath.Join(dir, editedDir, entry.Name()))
	}
	return backups
}

// guardFolders replaces guards' folders without losing what a user wrote in them.
type guardFolders struct {
	folder
	// exported holds the hashes of the guards that a folder may be an untouched copy of.
	exported map[string]bool
}

func (g guardFolders) place(name string, guard skills.Bundle, origin skills.Origin) error {
	if hashOf(g.path(name)) == guard.Hash() {
		return g.putOrigin(name, origin.File(guard))
	}
	staged := g.path(stagingDir + "/guard")
	err := errors.Join(guard.WithOrigin(origin).WriteTo(staged), os.MkdirAll(filepath.Dir(g.path(name)), 0o777))
	if err != nil {
		return err
	}
	if err := g.retire(name); err != nil {
		return err
	}
	return os.Rename(staged, g.path(name))
}

// putOrigin brings a folder's origin up to date, since a guard's figures come after the guard.
func (g guardFolders) putOrigin(name string, origin skills.File) error {
	file := name + "/" + origin.Path
	if data, _ := os.ReadFile(g.path(file)); bytes.Equal(data, origin.Data) {
		return nil
	}
	return g.put(file, func(w io.Writer) error {
		_, err := w.Write(origin.Data)
		return err
	})
}

// dropFigures takes the figures out of an edited folder's origin. What cannot be read claims none.
func (g guardFolders) dropFigures(name string) error {
	origin, _ := skills.ReadOrigin(g.path(name))
	guard, err := skills.Load(g.path(name))
	if err != nil || origin.Guard == "" {
		return nil
	}
	return g.putOrigin(name, origin.File(guard))
}

// retire takes a folder away in one step.
func (g guardFolders) retire(name string) error {
	if _, err := os.Lstat(g.path(name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if g.exported[hashOf(g.path(name))] {
		stale := g.path(stagingDir + "/stale")
		return errors.Join(os.Rename(g.path(name), stale), os.RemoveAll(stale))
	}
	if err := errors.Join(g.dropFigures(name), os.MkdirAll(g.path(editedDir), 0o777)); err != nil {
		return err
	}
	stem := strings.ReplaceAll(strings.TrimPrefix(name, nodesDir+"/"), "/", "-")
	for number := 1; ; number++ {
		backup := g.path(fmt.Sprintf("%s/%s-%d", editedDir, stem, number))
		if _, err := os.Lstat(backup); err != nil {
			return os.Rename(g.path(name), backup)
		}
	}
}

// countFiles returns -1 if some of the folder cannot be read.
func countFiles(dir fs.FS) (n int) {
	err := fs.WalkDir(dir, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			n++
		}
		return err
	})
	if err != nil {
		return -1
	}
	return n
}

// hashOf hashes a folder's bytes as they are. It returns "" for what is no guard, and
// for a folder with files that loading leaves out, such as .git: those count as an edit.
func hashOf(dir string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	found, err := skills.LoadVerbatim(root.FS(), ".")
	if err != nil || len(found.Files) != countFiles(root.FS()) {
		return ""
	}
	guard, err := skills.New(filepath.Base(dir), found.Files)
	if err != nil {
		return ""
	}
	found.Name = guard.Name
	return found.WithoutOrigin().Hash()
}
