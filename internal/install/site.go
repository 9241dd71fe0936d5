package install

import (
	"os"
	"path/filepath"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const maxFileBytes = 16 << 20

// site is what a target holds of one guard.
type site struct {
	layout
	name   string
	record record
	// files are those in the guard's folder. filesHash is "" if there is no folder.
	files     skills.Bundle
	filesHash string
	// file is the instruction file, text its bytes, and block the instruction in it, if any.
	file, text string
	block      *block
}

// isInstalled accepts the instruction as proof too, since a clone of a project may lack the record.
func (s *site) isInstalled() bool {
	_, recorded := s.record.Guards[s.name]
	return recorded || s.block != nil
}

// original is where a skill of the same name, which was there first, is kept.
func (s *site) original() string { return s.state("original", s.name) }

func inspect(l layout, guardName string) (s *site, err error) {
	if !filepath.IsLocal(guardName) || guardName[0] == '.' || strings.ContainsAny(guardName, "/\\> \t\r\n") {
		return nil, fault.Inputf("%.80q cannot be a guard's name", guardName).WithFix("Use the name in the guard's front matter, such as skill-sonar")
	}
	s = &site{layout: l, name: guardName}
	if s.record, err = readRecord(l); err != nil {
		return nil, err
	}
	if dir := l.skillDir(guardName); exists(dir) {
		s.files, s.filesHash = readSkill(dir)
	}
	for i, file := range l.instructionFiles {
		text, err := readInstructions(file)
		if err != nil {
			return nil, err
		}
		found, err := findBlock(text, guardName)
		if err != nil {
			return nil, textfile.Locate(err, file)
		}
		if i == 0 || found != nil && s.block == nil {
			s.file, s.text, s.block = file, text, found
		}
	}
	return s, nil
}

// readSkill returns a folder's files and their hash. An unreadable folder gets a hash
// that matches no guard, so that it is backed up like an edited one.
func readSkill(dir string) (files skills.Bundle, hash string) {
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		files, err = skills.LoadVerbatim(root.FS(), ".")
	}
	if err != nil {
		return skills.Bundle{}, "unreadable"
	}
	return files, filesHash(files)
}

// readInstructions returns the user's bytes as they are, or "" if there is no file.
func readInstructions(file string) (string, error) {
	if !exists(file) {
		return "", nil
	}
	if _, err := os.Stat(file); err != nil {
		return "", fault.Inputf("a link that leads nowhere").At(file, 0).WithFix("Create its target, or remove the link")
	}
	data, err := textfile.Read(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxFileBytes)
	if err != nil {
		return "", textfile.Locate(err, file)
	}
	if text := string(data); !strings.Contains(text, "\x00") {
		return text, nil
	}
	return "", fault.Inputf("UTF-16 or binary, so text added to it would be unreadable").At(file, 0).WithFix("Save the file as UTF-8")
}
