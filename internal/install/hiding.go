package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// Agents take the first of several instruction files, and one of several skills with the same
// name. An install must neither hide a file of the user's, nor be hidden by a skill.

// firstOf returns the first of the files that exists, or "". It passes over one that an install
// made and that holds only installed instructions, and notes if that one hides the result.
func (l *layout) firstOf(files ...string) string {
	r, _ := readRecord(*l) // inspect reports a record that cannot be read.
	ours := ""
	for _, file := range files {
		switch {
		case !exists(file):
		case r.created(*l, file) && holdsOnlyBlocks(file):
			ours = file
		case ours == "":
			return file
		case !holdsOnlyBlocks(file):
			l.hiding, l.hidden = ours, file
			return file
		}
	}
	return ""
}

// preferFile makes a file the one that the instruction belongs in.
func (l *layout) preferFile(file string) {
	others := slices.DeleteFunc(l.instructionFiles, func(other string) bool { return other == file })
	l.instructionFiles = append([]string{file}, others...)
}

// holdsOnlyBlocks reports whether a file has installed instructions, and nothing else.
func holdsOnlyBlocks(file string) bool {
	text, _ := readUserText(file) // What cannot be read has none.
	markers := beginMarker.FindAllStringSubmatch(text, -1)
	for _, marker := range markers {
		found, _ := findBlock(text, marker[1])
		if found != nil {
			text = withoutBlock(text, found)
		}
	}
	return len(markers) > 0 && strings.TrimSpace(text) == ""
}

// hiddenFromOthers refuses a new instruction file that another of the user's agents would
// read in place of one that they wrote.
func (l layout) hiddenFromOthers(newFile string) (found findings) {
	if l.project == "" || exists(newFile) {
		return nil
	}
	for _, agent := range agentRows() {
		precedence := profiles[agent.Name].precedence
		if precedence == nil || agent.Name == l.agent.Name {
			continue
		}
		files := precedence(l)
		rank := slices.Index(files, newFile)
		read := slices.IndexFunc(files, exists)
		if rank >= 0 && rank < read && !holdsOnlyBlocks(files[read]) {
			found.block(newFile, "Create it yourself, for example as a link to "+files[read],
				"this new file would stop %s from reading %s", agent.Title, files[read])
		}
	}
	return found
}

// hidingProblems lists what hides the guard, its instruction or the user's own text.
func (s *site) hidingProblems() (found findings) {
	const installAgain = "Run `guardsmith skill install` again"
	switch {
	case s.hiding != "":
		found.block(s.hiding, installAgain, "an install made this file, and it stops %s from reading %s",
			s.agent.Title, s.hidden)
	case s.block != nil && s.file != s.candidates[0].file:
		found.block(s.file, installAgain, "%s reads %s instead of this file, which holds the instruction",
			s.agent.Title, s.candidates[0].file)
	}
	const fix = "Remove that skill, or install this guard there first"
	loaded := s.loadedDir()
	if loaded != s.skillDir(s.name) && s.differsFrom(loaded) {
		found.block(loaded, fix, "%s loads this other skill of the same name instead of the guard", s.agent.Title)
	}
	for _, dir := range s.namesakes() {
		if dir != s.loadedDir() && s.differsFrom(dir) {
			found.block(dir, fix, "%s may load this other skill of the same name instead of the guard", s.agent.Title)
		}
	}
	return found
}

func (s *site) differsFrom(dir string) bool {
	_, hash := readSkill(dir)
	return hash != s.filesHash
}

// loadedDir returns the folder from which the agent loads a skill of the guard's name.
func (s *site) loadedDir() string {
	for _, skillsDir := range s.overridingSkillDirs {
		dir := filepath.Join(skillsDir, s.name)
		if s.isOwnFolder(dir) {
			break
		}
		if exists(filepath.Join(dir, skills.MainFile)) {
			return dir
		}
	}
	return s.skillDir(s.name)
}

// isOwnFolder reports whether dir is the guard's folder, perhaps by way of links.
func (s *site) isOwnFolder(dir string) bool {
	own := s.skillDir(s.name)
	if dir == own {
		return true
	}
	ownParent, err := filepath.EvalSymlinks(filepath.Dir(own))
	if err != nil {
		return false
	}
	parent, _ := filepath.EvalSymlinks(filepath.Dir(dir))
	whole, _ := filepath.EvalSymlinks(dir)
	return slices.Contains([]string{whole, filepath.Join(parent, filepath.Base(dir))}, filepath.Join(ownParent, s.name))
}

// namesakes returns the other skills that have the guard's name in their front matter, in the
// folders where the agent does not prefer the guard.
func (s *site) namesakes() (dirs []string) {
	profile := profiles[s.agent.Name]
	searched := slices.Concat(s.overridingSkillDirs, s.peerSkillDirs, []string{filepath.Dir(s.skillDir(s.name))})
	for _, skillsDir := range slices.Compact(slices.Sorted(slices.Values(searched))) {
		for depth := range profile.namesakeDepth {
			// The pattern is valid.
			files, _ := fs.Glob(os.DirFS(skillsDir), strings.Repeat("*/", depth+1)+skills.MainFile)
			for _, file := range files {
				dir := filepath.Join(skillsDir, filepath.Dir(file))
				top, _, _ := strings.Cut(file, "/")
				isHidden := strings.Contains("/"+file, "/.")
				if !isHidden && !s.isOwnFolder(filepath.Join(skillsDir, top)) && declaredName(dir) == s.name {
					dirs = append(dirs, dir)
				}
			}
		}
	}
	return dirs
}

// declaredName returns the name in a skill's front matter, or else its folder's.
func declaredName(dir string) string {
	// What cannot be read has no front matter.
	text, _ := textfile.ReadText(os.DirFS(dir), skills.MainFile, maxFileBytes)
	doc, err := textfile.FrontMatter(text)
	if err == nil && doc.Fields.Get("name").Text() != "" {
		return doc.Fields.Get("name").Text()
	}
	return filepath.Base(dir)
}
