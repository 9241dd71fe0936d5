package install

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

const (
	packageFile   = "guardsmith-package.json"
	packageFormat = 1
)

// packageRecord lies at the top of a package. By it, an edit is recognised wherever the package is installed.
type packageRecord struct {
	Format  int    `json:"format"`
	Guard   string `json:"guard"`
	Agent   string `json:"agent"`
	Version string `json:"version"`
	// Content is the hash of all that the agent uses, and Files holds each file's.
	Content string            `json:"content"`
	Files   map[string]string `json:"files"`
	// Carriers are the files that bring the instruction and the guard's files to the model.
	Carriers []string `json:"carriers"`
}

func recordOf(p *Package, content string, carriers []skills.File) packageRecord {
	r := packageRecord{
		Format: packageFormat, Guard: p.Name, Agent: p.Agent, Version: p.Version, Content: content,
		Files: map[string]string{},
	}
	for _, file := range p.files {
		r.Files[file.Path] = dataHash(file.Data)
	}
	for _, file := range carriers {
		r.Carriers = append(r.Carriers, file.Path)
	}
	return r
}

// readPackageRecord returns the zero value for a folder that is no package.
func readPackageRecord(dir string) (r packageRecord, err error) {
	file := filepath.Join(dir, packageFile)
	if !exists(file) {
		return r, nil
	}
	text, err := textfile.ReadText(os.DirFS(dir), packageFile, maxFileBytes)
	if err != nil {
		return r, textfile.Locate(err, file)
	}
	err = json.Unmarshal([]byte(text), &r)
	paths := slices.Concat(slices.Collect(maps.Keys(r.Files)), r.Carriers, []string{r.Guard})
	switch {
	case r.Format > packageFormat:
		return packageRecord{}, fault.Inputf("written in format %d by a newer Guardsmith", r.Format).At(file, 0).
			WithFix("Upgrade Guardsmith")
	case err != nil, len(r.Carriers) == 0, slices.ContainsFunc(paths, func(p string) bool { return !filepath.IsLocal(p) }):
		return packageRecord{}, fault.Inputf("the record of the package is damaged").At(file, 0).
			WithFix("Package the guard again, into a new folder")
	}
	return r, nil
}

// dataHash is the same for a text however it was saved.
func dataHash(data []byte) string {
	text, err := textfile.Decode(data)
	if err != nil {
		text = string(data)
	}
	return textHash(text)
}

// hashIn returns the dataHash of a file in dir, or "" if it cannot be read there.
func hashIn(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	data, err := textfile.Read(root.FS(), name, 2*maxFileBytes)
	if err != nil {
		return ""
	}
	return dataHash(data)
}

// WriteTo writes the package into a folder, whole or not at all. It replaces an earlier package's
// files, unless they were edited, and keeps any others, such as a licence or a Git repository.
func (p *Package) WriteTo(dir string) error {
	old, err := readPackageRecord(dir)
	if err != nil {
		return err
	}
	if err := p.checkFolder(dir, old); err != nil {
		return err
	}
	var j journal
	if err := p.write(&j, dir, old); err != nil {
		return j.fail(err)
	}
	return j.commit()
}

func (p *Package) checkFolder(dir string, old packageRecord) error {
	switch {
	case old.Guard != "" && (old.Guard != p.Name || old.Agent != p.Agent):
		return fault.Inputf("this is the package of %.80s for %.40s", old.Guard, old.Agent).At(dir, 0).
			WithFix("Name another folder: a package holds one guard for one agent")
	case old.Version == p.Version && old.Content != p.record.Content:
		return fault.Inputf("this is version %s already, with other contents, so no agent would update it", p.Version).
			At(dir, 0).WithFix("Raise --version, or leave it out")
	}
	names := slices.Concat(slices.Collect(maps.Keys(old.Files)), slices.Collect(maps.Keys(p.record.Files)))
	// Any other file in the guard's folder would become part of the guard.
	present, _ := readSkill(filepath.Join(dir, p.skillPath("")))
	for _, file := range present.Files {
		names = append(names, p.skillPath(file.Path))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		hash := hashIn(dir, name)
		isOurs := hash != "" && (hash == old.Files[name] || hash == p.record.Files[name])
		if file := filepath.Join(dir, name); exists(file) && !isOurs {
			return fault.Inputf("the package would replace this file, which is yours or was edited").At(file, 0).
				WithFix("Move it away, or name another folder; nothing was written")
		}
	}
	return nil
}

func (p *Package) write(j *journal, dir string, old packageRecord) error {
	for name := range old.Files {
		file := filepath.Join(dir, name)
		if err := j.remove(file); err != nil {
			return err
		}
		j.tidying = append(j.tidying, func() { _ = syscall.Rmdir(filepath.Dir(file)) }) // It fails unless it is empty.
	}
	for _, file := range append(slices.Clone(p.files), jsonFile(packageFile, p.record)) {
		mode := os.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		write := func(staged string) error { return os.WriteFile(staged, file.Data, mode) }
		if err := j.replace(filepath.Join(dir, file.Path), write); err != nil {
			return err
		}
	}
	return nil
}
