package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// Plan is an install or an uninstall that has been worked out but not done.
type Plan struct {
	// Guard is the guard's name.
	Guard           string `json:"guard"`
	SkillDir        string `json:"skill_dir"`
	InstructionFile string `json:"instruction_file"`
	// Backups are the places where edited files are kept.
	Backups []string `json:"backups"`
	// Permissions are the changes to the agent's settings.
	Permissions []Permission `json:"permissions"`
	// Warnings say what may keep an installed guard from the model.
	Warnings []skills.Problem `json:"warnings"`
	// Notes are what the user should know, one line each.
	Notes []string `json:"notes"`

	steps []func() error
	diff  strings.Builder
	// site is what the plan was made from.
	site *site
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.steps) == 0 }

// Diff shows what changes in the files that the agent reads, as a unified diff.
func (p *Plan) Diff() string { return p.diff.String() }

// Apply carries out the plan, unless the files have changed since it was made.
// Whatever is replaced is moved aside first, so a failure halfway loses nothing.
func (p *Plan) Apply() error {
	if p.Empty() {
		return nil
	}
	now, err := inspect(p.site.layout, p.Guard)
	if err != nil {
		return err
	}
	if now.text != p.site.text || now.filesHash != p.site.filesHash {
		return fault.Inputf("the guard or %s changed meanwhile", p.InstructionFile).WithFix("Run the command again")
	}
	for _, step := range p.steps {
		if err := step(); err != nil {
			return fault.Inputf("%w", err).WithFix("Make that place writable and run the command again")
		}
	}
	return nil
}

func newPlan(s *site) *Plan {
	return &Plan{
		Guard: s.name, SkillDir: s.skillDir(s.name), InstructionFile: s.file, site: s,
		Backups: []string{}, Permissions: []Permission{}, Warnings: []skills.Problem{}, Notes: []string{},
	}
}

func (p *Plan) do(step func() error) { p.steps = append(p.steps, step) }

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) move(from, to string) {
	p.do(func() error {
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		return os.Rename(from, to)
	})
}

// backup returns an unused path at which to keep something that the user edited.
func (p *Plan) backup(what, suffix string) string {
	for n := 1; ; n++ {
		if place := p.site.state("backups", fmt.Sprintf("%s.%d%s", p.Guard, n, suffix)); !exists(place) {
			p.Backups = append(p.Backups, place)
			p.note("%s was edited, and is kept as %s", what, place)
			return place
		}
	}
}

// clearSkillDir frees the guard's folder. Only what an install wrote is deleted.
func (p *Plan) clearSkillDir() {
	switch s := p.site; {
	case s.filesHash == "":
	case !s.ownsFolder() && !exists(s.original()):
		p.note("the skill that was in %s is kept as %s, and uninstalling brings it back", p.SkillDir, s.original())
		p.move(p.SkillDir, s.original())
	case s.filesHash == s.record.Guards[s.name].Files:
		p.do(func() error { return os.RemoveAll(p.SkillDir) })
	default:
		p.move(p.SkillDir, p.backup("the installed guard", ""))
	}
}

// rewriteInstructions changes the instruction file to text.
func (p *Plan) rewriteInstructions(text string) {
	s := p.site
	if s.block != nil && !s.wroteInstruction() {
		backup := p.backup("the instruction", ".md")
		p.do(func() error { return writeNew(backup, []byte(s.block.in(s.text))) })
	}
	if target, err := os.Readlink(s.file); err == nil {
		p.note("%s is a link, so the change is made in %s", s.file, target)
	}
	p.do(func() error { return rewrite(s.file, s.text, text) })
	p.show(filepath.Dir(s.file), asBundle(s.file, s.text), asBundle(s.file, text))
}

// rewrite works in place and from the first changed byte on. That keeps the
// file's links, owner and mode, and a failure cannot harm the text before it.
func rewrite(name, before, after string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	if _, err := file.WriteAt([]byte(after[same:]), int64(same)); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(after))); err != nil {
		return err
	}
	return file.Sync()
}

func asBundle(file, text string) skills.Bundle {
	if text == "" {
		return skills.Bundle{}
	}
	return skills.Bundle{Files: []skills.File{{Path: filepath.Base(file), Data: []byte(strings.ToValidUTF8(text, "\uFFFD"))}}}
}

// show adds the changes in a folder to the diff, under their whole paths.
func (p *Plan) show(dir string, before, after skills.Bundle) {
	placed := func(b skills.Bundle) (moved skills.Bundle) {
		for _, file := range b.Files {
			file.Path = strings.TrimPrefix(filepath.Join(dir, file.Path), "/")
			moved.Files = append(moved.Files, file)
		}
		return moved
	}
	p.diff.WriteString(skills.Diff(placed(before), placed(after)))
}
