package install

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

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
	// Warnings say what may keep some of an installed guard from the model.
	Warnings []skills.Problem `json:"warnings"`
	// Notes are what the user should know, one line each.
	Notes []string `json:"notes"`

	steps []func(*journal) error
	diff  strings.Builder
	// texts holds the new text of each instruction file that changes.
	texts map[string]string
	// site is what the plan was made from, and after what an install will leave.
	site, after *site
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.steps) == 0 }

// Diff shows what changes in the files that the agent reads, as a unified diff.
func (p *Plan) Diff() string { return p.diff.String() }

// Apply carries out the plan, unless the files have changed since it was made.
// If a step fails, those before it are taken back.
func (p *Plan) Apply() error {
	if p.Empty() {
		return nil
	}
	now, err := inspect(p.site.layout, p.Guard)
	if err != nil {
		return err
	}
	sameText := func(a, b instructionFile) bool { return a.text == b.text }
	if !slices.EqualFunc(now.candidates, p.site.candidates, sameText) ||
		now.filesHash != p.site.filesHash || now.record.asRead != p.site.record.asRead {
		return fault.Inputf("the guard or %s changed meanwhile", p.InstructionFile).WithFix("Run the command again")
	}
	var j journal
	for _, step := range p.steps {
		if err := step(&j); err != nil {
			return j.fail(err)
		}
	}
	if err := j.commit(); err != nil {
		p.note("what was replaced could not all be deleted: %v", err)
	}
	return nil
}

// checkWritable lets a dry run foresee the usual failure of Apply.
func (p *Plan) checkWritable() error {
	if p.Empty() {
		return nil
	}
	for _, path := range append(slices.Sorted(maps.Keys(p.texts)), p.site.state()) {
		places := upward(path)
		nearest := places[slices.IndexFunc(places, exists)]
		if err := unix.Access(nearest, unix.W_OK); err != nil {
			return fault.Inputf("cannot be written, so nothing was changed: %w", err).At(nearest, 0).
				WithFix("Make it writable, and run the command again")
		}
	}
	return nil
}

func newPlan(s *site) *Plan {
	return &Plan{
		Guard: s.name, SkillDir: s.skillDir(s.name), InstructionFile: s.file, site: s, texts: map[string]string{},
		Backups: []string{}, Permissions: []Permission{}, Warnings: []skills.Problem{}, Notes: []string{},
	}
}

func (p *Plan) do(step func(*journal) error) { p.steps = append(p.steps, step) }

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) move(from, to string) {
	p.do(func(j *journal) error { return j.move(from, to) })
}

// backup returns an unused path at which to keep something that the user edited.
func (p *Plan) backup(what, suffix string) string {
	for n := 1; ; n++ {
		place := p.site.state("backups", fmt.Sprintf("%s.%d%s", p.Guard, n, suffix))
		if !exists(place) && !slices.Contains(p.Backups, place) {
			p.Backups = append(p.Backups, place)
			p.note("%s was edited, and is kept as %s", what, place)
			return place
		}
	}
}

// clearSkillDir frees the guard's folder. Only what an install wrote is deleted.
func (p *Plan) clearSkillDir() {
	s := p.site
	switch {
	case s.filesHash == "":
	case !s.ownsFolder() && !exists(s.original()):
		p.note("the skill that was in %s is kept as %s, and uninstalling brings it back", p.SkillDir, s.original())
		p.move(p.SkillDir, s.original())
	case s.filesHash == s.record.Guards[s.name].Files:
		p.do(func(j *journal) error { return j.remove(p.SkillDir) })
	default:
		p.move(p.SkillDir, p.backup("the installed guard", ""))
	}
}

// rewriteInstructions changes an instruction file to text. One that an install made goes once it is empty.
func (p *Plan) rewriteInstructions(f instructionFile, text string) {
	if f.block != nil && !p.site.wrote(f) {
		backup := p.backup("the instruction", ".md")
		p.do(func(j *journal) error { return j.writeFile(backup, []byte(f.block.in(f.text))) })
	}
	target, err := os.Readlink(f.file)
	if err == nil {
		p.note("%s is a link, so the change is made in %s", f.file, target)
	}
	if text == "" && p.site.record.created(p.site.layout, f.file) {
		p.do(func(j *journal) error { return j.remove(f.file) })
	} else {
		p.do(func(j *journal) error { return j.rewrite(f.file, f.text, text) })
	}
	p.texts[f.file] = text
	p.show(filepath.Dir(f.file), asBundle(f.file, f.text), asBundle(f.file, text))
}

// removeInstruction takes the instruction out of a file, unless another agent needs it there.
func (p *Plan) removeInstruction(target Target, f instructionFile) {
	switch {
	case f.block == nil:
	case p.site.sharesFile(target, f.file):
		p.note("the instruction stays in %s, because another agent reads that file and has the guard", f.file)
	default:
		p.rewriteInstructions(f, withoutBlock(f.text, f.block))
	}
}

func asBundle(file, text string) skills.Bundle {
	if text == "" {
		return skills.Bundle{}
	}
	return skills.Bundle{
		Files: []skills.File{{Path: filepath.Base(file), Data: []byte(strings.ToValidUTF8(text, "\uFFFD"))}},
	}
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
