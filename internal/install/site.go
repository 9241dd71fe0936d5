package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	// origin is the zero value if the folder has none that can be read.
	origin skills.Origin
	// candidates are the files that may hold the instruction, the one that the agent reads first.
	// instructionFile is the first of them that does hold it, or else the first.
	candidates []instructionFile
	instructionFile
	// pending is set if this site is what a plan would leave, and is not on disk yet.
	pending *Plan
	// ignored holds what the agent said of the settings files that it refuses.
	ignored findings
}

// instructionFile is a file with its bytes, and a guard's instruction in them, if any.
type instructionFile struct {
	file, text string
	block      *block
}

// ownsFolder reports whether an install wrote the guard's folder, for any agent. The
// instruction is proof too, since a clone of a project may lack the record.
func (s *site) ownsFolder() bool {
	_, recorded := s.record.Guards[s.name]
	return recorded || s.block != nil
}

// isInstalled reports whether the guard is installed for this agent.
func (s *site) isInstalled() bool {
	entry, recorded := s.record.Guards[s.name]
	if !recorded {
		// The instruction alone may be another agent's, in a file that both read.
		return s.block != nil && s.filesHash != ""
	}
	return len(entry.Agents) == 0 || entry.Agents[s.agent.Name] != ""
}

// filesEdited and instructionEdited compare with the record, and are false without one.
func (s *site) filesEdited() bool {
	entry, recorded := s.record.Guards[s.name]
	return recorded && entry.Files != s.filesHash
}

func (s *site) instructionEdited() bool {
	_, recorded := s.record.Guards[s.name]
	return recorded && s.block != nil && !s.wrote(s.instructionFile)
}

// wrote reports whether the block of a file is one that an install wrote, for any agent.
func (s *site) wrote(f instructionFile) bool {
	entry := s.record.Guards[s.name]
	return slices.Contains(append(slices.Collect(maps.Values(entry.Agents)), entry.Instruction),
		textHash(f.block.in(f.text)))
}

// installedSites returns each guard that is installed in a target, by name.
func installedSites(target Target) (sites []*site, err error) {
	l, err := target.layout()
	if err != nil {
		return nil, err
	}
	r, err := readRecord(l)
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(r.Guards))
	for _, file := range l.instructionFiles {
		text, err := readUserText(file)
		if err != nil {
			return nil, err
		}
		for _, match := range beginMarker.FindAllStringSubmatch(text, -1) {
			if exists(l.skillDir(match[1])) {
				names = append(names, match[1])
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		s, err := inspect(l, name)
		if err != nil {
			return nil, err
		}
		if s.isInstalled() {
			sites = append(sites, s)
		}
	}
	return sites, nil
}

// findInstalled returns the named guard, or with "" the only one. It returns nil if there is none.
func findInstalled(target Target, guardName string) (*site, error) {
	if guardName != "" {
		l, err := target.layout()
		if err != nil {
			return nil, err
		}
		s, err := inspect(l, guardName)
		// An instruction that has lost its folder and its record can still be removed by name.
		if err != nil || !s.isInstalled() && (s.block == nil || s.filesHash != "") {
			return nil, err
		}
		return s, nil
	}
	sites, err := installedSites(target)
	if err != nil || len(sites) == 0 {
		return nil, err
	}
	if len(sites) == 1 {
		return sites[0], nil
	}
	var names []string
	for _, s := range sites {
		names = append(names, s.name)
	}
	return nil, fault.Inputf("several guards are installed: %s", strings.Join(names, ", ")).WithFix("Name one of them")
}

// original is where a skill of the same name, which was there first, is kept.
func (s *site) original() string { return s.state("original", s.name) }

func inspect(l layout, guardName string) (s *site, err error) {
	if !filepath.IsLocal(guardName) || guardName[0] == '.' || strings.ContainsAny(guardName, "/\\> \t\r\n") {
		return nil, fault.Inputf("%.80q cannot be a guard's name", guardName).
			WithFix("Use the name in the guard's front matter, such as skill-sonar")
	}
	s = &site{layout: l, name: guardName}
	s.record, err = readRecord(l)
	if err != nil {
		return nil, err
	}
	dir := l.skillDir(guardName)
	if exists(dir) {
		s.files, s.filesHash = readSkill(dir)
		s.origin, _ = skills.ReadOrigin(dir) // An install replaces a damaged one, and a status reports it.
	}
	files := slices.Clone(l.instructionFiles)
	// The settings that chose the file may have changed since. A cloned record may name no file outside its project.
	recorded := s.record.Guards[guardName].InstructionFiles[l.agent.Name]
	if filepath.IsLocal(recorded) && l.project != "" {
		file := filepath.Join(l.project, recorded)
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for i, file := range files {
		candidate := instructionFile{file: file}
		candidate.text, err = readUserText(file)
		if err != nil {
			return nil, err
		}
		candidate.block, err = findBlock(candidate.text, guardName)
		if err != nil {
			return nil, textfile.Locate(err, file)
		}
		if slices.ContainsFunc(s.candidates, func(other instructionFile) bool { return sameFile(other.file, file) }) {
			continue
		}
		s.candidates = append(s.candidates, candidate)
		if i == 0 || candidate.block != nil && s.block == nil {
			s.instructionFile = candidate
		}
	}
	if slices.Contains(l.alsoRead, s.file) {
		i := slices.Index(s.candidates, s.instructionFile)
		s.candidates[0], s.candidates[i] = s.candidates[i], s.candidates[0]
	}
	return s, nil
}

// sameFile reports whether two paths lead to one file that exists.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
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
	files = files.WithoutOrigin()
	return files, filesHash(files)
}

// readUserText returns the user's bytes as they are, or "" if there is no file.
func readUserText(file string) (string, error) {
	if !exists(file) {
		return "", nil
	}
	if _, err := os.Stat(file); err != nil {
		return "", fault.Inputf("a link that leads nowhere").At(file, 0).
			WithFix("Create its target, or remove the link")
	}
	data, err := textfile.Read(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxFileBytes)
	if err != nil {
		return "", textfile.Locate(err, file)
	}
	text := string(data)
	if !strings.Contains(text, "\x00") {
		return text, nil
	}
	return "", fault.Inputf("UTF-16 or binary, so text added to it would be unreadable").At(file, 0).
		WithFix("Save the file as UTF-8")
}
