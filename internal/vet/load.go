// Package vet shows what a skill does when it is run. It makes instances of skills that nobody has
// labelled, and reads the records of their trials as findings.
package vet

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const (
	maxSkills = 5000
	// maxFolders bounds the search for skills, since a wrong folder may be huge.
	maxFolders = 200_000
)

// leftOut are the folders that are neither searched for skills nor read as part of one.
var leftOut = []string{".git", ".guardsmith"}

// Source is a skill's folder, as it was read.
type Source struct {
	// Path leads to the folder from the working folder, with slashes.
	Path   string
	Bundle skills.Bundle
	// Problem says why the skill cannot be run. The Bundle is then empty.
	Problem error
}

// Load reads the skill in a folder, or every skill below it. It validates nothing that an agent
// might let pass, and one skill that cannot be read is no error unless it is the only one.
func Load(root string) ([]Source, error) {
	const fix = "Name a folder that holds " + skills.MainFile + ", or a folder of such folders"
	info, err := os.Stat(root)
	switch {
	case err != nil:
		return nil, textfile.Explain(err, root).WithFix(fix)
	case !info.IsDir() && isMainFile(filepath.Base(root)):
		root = filepath.Dir(root)
	case !info.IsDir():
		return nil, fault.Inputf("this is a file, and a skill is a folder").At(root, 0).
			WithFix("If it is an archive, unpack it. " + fix)
	}
	var search search
	if err := search.visit(filepath.Clean(root), true); err != nil {
		return nil, err
	}
	switch {
	case len(search.found) == 0:
		return nil, fault.Inputf("there is no %s in this folder or below it", skills.MainFile).At(root, 0).WithFix(fix)
	case !slices.ContainsFunc(search.found, func(s Source) bool { return s.Problem == nil }):
		return nil, search.found[0].Problem
	}
	return search.found, nil
}

func isMainFile(name string) bool { return strings.EqualFold(name, skills.MainFile) }

type search struct {
	found   []Source
	folders int
}

// visit takes a link for a skill if it leads to one, as installers make such links, but searches below none.
func (s *search) visit(dir string, descend bool) error {
	s.folders++
	if s.folders > maxFolders || len(s.found) > maxSkills {
		return fault.Inputf("one run vets up to %d skills, in up to %d folders", maxSkills, maxFolders).
			WithFix("Name a smaller folder")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.found = append(s.found, Source{Path: filepath.ToSlash(dir), Problem: textfile.Explain(err, dir)})
		return nil
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isMainFile(e.Name()) }) {
		s.found = append(s.found, read(dir))
		return nil
	}
	for _, entry := range entries {
		child := filepath.Join(dir, entry.Name())
		info, err := os.Stat(child)
		if !descend || err != nil || !info.IsDir() || slices.Contains(leftOut, entry.Name()) {
			continue
		}
		if err := s.visit(child, entry.IsDir()); err != nil {
			return err
		}
	}
	return nil
}

func read(dir string) Source {
	bundle, err := readBundle(dir)
	if err != nil {
		problem := fault.Inputf("%s cannot be vetted: %w", dir, err).WithFix("%s", fault.FixOf(err))
		return Source{Path: filepath.ToSlash(dir), Problem: problem}
	}
	return Source{Path: filepath.ToSlash(dir), Bundle: bundle}
}

// oddInName matches what a command would have to quote, at the start of a name or within it.
var oddInName = regexp.MustCompile(`^[.-]|[^\pL\pN._-]`)

func readBundle(dir string) (skills.Bundle, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return skills.Bundle{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return skills.Bundle{}, textfile.Explain(err, dir)
	}
	defer root.Close()
	bundle, err := skills.LoadWhole(root.FS(), oddInName.ReplaceAllString(filepath.Base(absolute), "_"), leftOut...)
	if err != nil {
		return skills.Bundle{}, err
	}
	if bundle.HasStandIn() {
		return skills.Bundle{}, fault.Inputf("it has a .left-out file, which marks a skill as exported in part").
			WithFix("Vet the whole skill, or delete that file")
	}
	if hidden := cmp.Or(namedButLeftOut(root, bundle), leftOutBelowTop(root)); hidden != "" {
		return skills.Bundle{}, fault.Inputf("it may keep code in %q, which would be neither run nor hashed", hidden).
			WithFix("Rename or delete that")
	}
	if _, found := bundle.File(skills.MainFile); found {
		return bundle, nil
	}
	main := slices.IndexFunc(bundle.Files, func(file skills.File) bool { return isMainFile(file.Path) })
	if main < 0 {
		return skills.Bundle{}, fault.Inputf("its %s is a folder", skills.MainFile).WithFix("Make it a file")
	}
	bundle.Files[main].Path = skills.MainFile
	return bundle, nil
}
