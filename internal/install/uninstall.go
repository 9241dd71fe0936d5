package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// Uninstall plans to remove the named guard, or with "" the only one, and to
// restore what was there before. The plan is empty if it is not installed.
func Uninstall(target Target, guardName string) (*Plan, error) {
	l, err := target.layout()
	if err != nil {
		return nil, err
	}
	if guardName == "" {
		if guardName, err = onlyGuard(l); err != nil {
			return nil, err
		} else if guardName == "" {
			return &Plan{Backups: []string{}, Notes: []string{"no guard is installed there"}}, nil
		}
	}
	s, err := inspect(l, guardName)
	if err != nil {
		return nil, err
	}
	plan := newPlan(s)
	if !s.isInstalled() {
		plan.note("%s was not installed there by guardsmith", guardName)
		return plan, nil
	}
	// The instruction goes first, so that it never points at a missing guard.
	switch {
	case s.block == nil:
	case sharesInstruction(target, s):
		plan.note("the instruction stays, because the other agent reads the same file and still has the guard")
	default:
		text := withoutBlock(s.text, s.block)
		if plan.rewriteInstructions(text); text == "" && s.record.created(l, s.file) {
			plan.do(func() error { return os.Remove(s.file) })
		}
	}
	plan.clearSkillDir()
	var original skills.Bundle
	if exists(s.original()) {
		original, _ = readSkill(s.original())
		plan.note("the skill that was in %s before is brought back", plan.SkillDir)
		plan.move(s.original(), plan.SkillDir)
	}
	plan.show(plan.SkillDir, s.files, original)
	plan.do(s.forget)
	return plan, nil
}

// onlyGuard returns the name of the one installed guard, or "" if there is none.
func onlyGuard(l layout) (string, error) {
	r, err := readRecord(l)
	if err != nil {
		return "", err
	}
	names := slices.Collect(maps.Keys(r.Guards))
	for _, file := range l.instructionFiles {
		text, err := readInstructions(file)
		if err != nil {
			return "", err
		}
		for _, match := range beginMarker.FindAllStringSubmatch(text, -1) {
			// A shared file may also hold the other agent's guards.
			if exists(l.skillDir(match[1])) {
				names = append(names, match[1])
			}
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 1 {
		return "", fault.Inputf("several guards are installed: %s", strings.Join(names, ", ")).WithFix("Name the one to remove")
	}
	return strings.Join(names, ""), nil
}

// sharesInstruction reports whether another agent has the same guard and reads the
// same instruction file, as when CLAUDE.md links to AGENTS.md.
func sharesInstruction(target Target, s *site) bool {
	ours, _ := os.Stat(s.file)
	return slices.ContainsFunc(Agents(), func(agent string) bool {
		target.Agent = agent
		l, err := target.layout()
		if err != nil || agent == s.agent.Name {
			return false
		}
		other, err := inspect(l, s.name)
		if err != nil || other.filesHash == "" {
			return false
		}
		theirs, _ := os.Stat(other.file)
		return os.SameFile(ours, theirs)
	})
}

// forget takes the guard out of the record. With the last guard go the record
// and the folders that were made for it.
func (s *site) forget() error {
	if delete(s.record.Guards, s.name); len(s.record.Guards) > 0 {
		return s.record.save(s.layout)
	}
	if err := os.RemoveAll(s.state(recordFile)); err != nil {
		return err
	}
	// Removing a folder fails, as it should, while something else is in it.
	_, _ = syscall.Rmdir(s.state("original")), syscall.Rmdir(s.state())
	for _, dir := range []string{filepath.Dir(s.skillDir(s.name)), filepath.Dir(s.file), s.base} {
		for s.record.created(s.layout, dir) && syscall.Rmdir(dir) == nil {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}
