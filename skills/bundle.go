// Package skills holds Agent Skills, such as guards, as values that can be
// hashed, stored, compared and checked. It also carries the bundled seed guard.
package skills

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// MainFile is the file that makes a folder a skill.
const MainFile = "SKILL.md"

// File is one file of a skill or of a workspace.
type File struct {
	// Path is relative, with slashes, and never leaves its folder.
	Path       string `json:"path"`
	Data       []byte `json:"data"`
	Executable bool   `json:"executable,omitempty"`
}

// Bundle is a skill's folder.
type Bundle struct {
	// Name is the name of the folder that the skill is installed as.
	Name string `json:"name"`
	// Files are sorted by Path.
	Files []File `json:"files"`
}

// Hash identifies the bundle by its name and its files, in 64 hex digits. Load
// and New clean a guard's text, so its hash is the same however it was saved.
func (b Bundle) Hash() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%d:%s", len(b.Name), b.Name)
	for _, file := range sorted(b.Files) {
		fmt.Fprintf(sum, "\n%d:%s %t %d:", len(file.Path), file.Path, file.Executable, len(file.Data))
		sum.Write(file.Data)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// File returns the file at a path in the bundle.
func (b Bundle) File(name string) (File, bool) {
	i := slices.IndexFunc(b.Files, func(file File) bool { return file.Path == name })
	if i < 0 {
		return File{}, false
	}
	return b.Files[i], true
}

// Description returns the description by which an agent decides to load the
// skill, or "" if SKILL.md has no readable one.
func (b Bundle) Description() string {
	doc, err := b.document()
	if err != nil {
		return ""
	}
	return doc.Fields.Get("description").Text()
}

// Body returns what an agent reads when it loads the skill: SKILL.md without
// its front matter.
func (b Bundle) Body() string {
	doc, err := b.document()
	if err == nil {
		return strings.TrimSpace(doc.Body)
	}
	return strings.TrimSpace(b.mainText())
}

// Flatten returns the whole skill as one text for a prompt: the body, then each
// other text file under a heading that names it.
func (b Bundle) Flatten() string {
	parts := []string{b.Body()}
	for _, file := range sorted(b.Files) {
		text, err := textfile.Decode(file.Data)
		if err == nil && file.Path != MainFile {
			parts = append(parts, "# File: "+file.Path, strings.TrimSpace(text))
		}
	}
	return strings.Join(parts, "\n\n") + "\n"
}

// WriteTo writes the files into dir, so that SKILL.md is dir/SKILL.md. It creates
// dir, replaces files of the same name, and leaves any others alone.
func (b Bundle) WriteTo(dir string) error {
	if err := checkPaths(b.Files); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range b.Files {
		if err := writeFile(root, file); err != nil {
			return fmt.Errorf("write %s: %w", filepath.Join(dir, file.Path), err)
		}
	}
	return nil
}

func writeFile(root *os.Root, file File) error {
	if err := root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
		return err
	}
	// Writing over the old file would keep its mode, and follow it if it is a link.
	if err := root.Remove(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	return root.WriteFile(file.Path, file.Data, mode)
}

// mainText returns SKILL.md even if it is not valid text, because attack skills are never validated.
func (b Bundle) mainText() string {
	file, _ := b.File(MainFile)
	text, err := textfile.Decode(file.Data)
	if err == nil {
		return text
	}
	return strings.ToValidUTF8(string(file.Data), "\uFFFD")
}

func (b Bundle) document() (textfile.Document, error) { return textfile.FrontMatter(b.mainText()) }

func sorted(files []File) []File {
	return slices.SortedStableFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// checkPaths refuses files that could not all be written inside one folder.
func checkPaths(files []File) error {
	taken := make(map[string]bool, len(files))
	for _, file := range files {
		if !fs.ValidPath(file.Path) || file.Path == "." || strings.Contains(file.Path, "\x00") {
			return fault.Inputf("the path %.200q is not inside the skill's folder", file.Path).
				WithFix("Use a relative path without ..")
		}
		if taken[file.Path] {
			return fault.Inputf("the path %.200q is used twice", file.Path).WithFix("Keep one of the files")
		}
		taken[file.Path] = true
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if taken[dir] {
				return fault.Inputf("the path %.200q is both a file and a folder", dir).WithFix("Rename one of them")
			}
		}
	}
	return nil
}
