package install

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const (
	recordFile   = "installed.json"
	recordFormat = 1
)

// record is what installs have written to one target.
type record struct {
	Format int                  `json:"format"`
	Guards map[string]installed `json:"guards"`
	// Created lists the files, folders and settings (FILE#KEY) that were not there before,
	// relative to the layout's base. Uninstalling removes those that it leaves empty.
	Created []string `json:"created"`

	// asRead is the file's text, by which a plan notices another install.
	asRead string
}

// installed holds the hashes by which a user's edit is recognised.
type installed struct {
	Files       string `json:"files"`
	Instruction string `json:"instruction"`
	// Agents holds the hash of each agent's instruction, since several agents can read
	// one folder. A record may lack it.
	Agents map[string]string `json:"agents,omitempty"`
	// InstructionFiles says where in a project each agent's instruction is. A record may lack it.
	InstructionFiles map[string]string `json:"instruction_files,omitempty"`
	// Granted says that an install added the permission to read the guard.
	Granted bool   `json:"granted,omitempty"`
	Source  Source `json:"source,omitzero"`
}

func readRecord(l layout) (record, error) {
	r := record{Format: recordFormat}
	file := l.state(recordFile)
	// Files are moved into and out of these folders, so a link in an untrusted project
	// must not redirect them.
	for _, dir := range []string{l.state(), l.state("original"), l.state("backups")} {
		info, err := os.Lstat(dir)
		if err == nil && !info.IsDir() {
			return r, fault.Inputf("a link or a file, where Guardsmith keeps a folder of its own").At(dir, 0).
				WithFix("Remove it")
		}
	}
	data, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return r, textfile.Explain(err, file)
	case json.Unmarshal(data, &r) != nil:
		return r, fault.Inputf("the record of installed guards is damaged").At(file, 0).
			WithFix("Delete it and run the command again; the guard is then backed up as if it had been edited")
	case r.Format > recordFormat:
		return r, fault.Inputf("written in format %d by a newer Guardsmith", r.Format).At(file, 0).
			WithFix("Upgrade Guardsmith")
	}
	r.asRead = string(data)
	if r.Guards == nil {
		r.Guards = map[string]installed{}
	}
	return r, nil
}

func (r record) save(j *journal, l layout) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return j.writeFile(l.state(recordFile), append(data, '\n'))
}

// willCreate notes those of a path and its parents that do not exist yet.
func (r *record) willCreate(l layout, path string) {
	for ; !exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		r.noteCreated(l, path)
	}
}

func (r *record) noteCreated(l layout, path string) {
	relative, err := filepath.Rel(l.base, path)
	if err == nil && !slices.Contains(r.Created, relative) {
		r.Created = append(r.Created, relative)
	}
}

func (r record) created(l layout, path string) bool {
	relative, err := filepath.Rel(l.base, path)
	return err == nil && slices.Contains(r.Created, relative)
}

// filesHash leaves out the name and the modes, which some file systems do not keep.
func filesHash(guard skills.Bundle) string {
	files := slices.Clone(guard.Files)
	for i := range files {
		files[i].Executable = false
	}
	return skills.Bundle{Files: files}.Hash()
}

func textHash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
