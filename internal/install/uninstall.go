package install

import (
	"cmp"
	"os"
	"path/filepath"
	"syscall"

	"guardsmith/skills"
)

// Uninstall plans to remove the named guard, or with "" the only one, and to
// restore what was there before. The plan is empty if it is not installed.
func Uninstall(target Target, guardName string) (*Plan, error) {
	s, err := findInstalled(target, guardName)
	if err != nil {
		return nil, err
	}
	if s == nil {
		plan := newPlan(&site{name: guardName})
		plan.SkillDir = ""
		plan.note("Guardsmith has not installed %s there", cmp.Or(guardName, "a guard"))
		return plan, nil
	}
	plan := newPlan(s)
	sharesFile, sharesFolder := s.sharedWithOtherAgents(target)
	// The instruction goes first, so that it never points at a missing guard.
	switch {
	case s.block == nil:
	case sharesFile:
		plan.note("the instruction stays, because another agent reads the same file and still has the guard")
	default:
		text := withoutBlock(s.text, s.block)
		if plan.rewriteInstructions(text); text == "" && s.record.created(s.layout, s.file) {
			plan.do(func() error { return os.Remove(s.file) })
		}
	}
	if sharesFolder {
		plan.note("the guard's folder stays, because another agent still has the guard")
		plan.do(s.forgetAgent)
		return plan, nil
	}
	plan.revoke()
	plan.clearSkillDir()
	var original skills.Bundle
	if exists(s.original()) {
		original, _ = readSkill(s.original())
		plan.note("the skill that was in %s before is brought back", plan.SkillDir)
		plan.move(s.original(), plan.SkillDir)
	}
	plan.show(plan.SkillDir, s.files, original)
	plan.do(s.forgetGuard)
	return plan, nil
}

// sharedWithOtherAgents reports whether another agent in the same scope has the guard
// and reads the same instruction file, or the same folder of skills.
func (s *site) sharedWithOtherAgents(target Target) (file, folder bool) {
	ours, _ := os.Stat(s.file)
	_, recorded := s.record.Guards[s.name]
	for _, target.Agent = range Agents() {
		other, err := findInstalled(target, s.name)
		if err != nil || other == nil || other.filesHash == "" || other.agent.Name == s.agent.Name {
			continue
		}
		theirs, _ := os.Stat(other.file)
		sameFile, sameFolder := os.SameFile(ours, theirs), other.base == s.base
		// Without a record, agents that share both cannot be told apart.
		if recorded || !sameFile || !sameFolder {
			file, folder = file || sameFile, folder || sameFolder
		}
	}
	return file, folder
}

// forgetAgent takes one agent out of the guard's record.
func (s *site) forgetAgent() error {
	s.removeCreatedDirs(s.file)
	if _, recorded := s.record.Guards[s.name]; !recorded {
		return nil
	}
	delete(s.record.Guards[s.name].Agents, s.agent.Name)
	return s.record.save(s.layout)
}

// forgetGuard takes the guard out of the record. With the last guard go the record
// and the folders that were made for it.
func (s *site) forgetGuard() error {
	if delete(s.record.Guards, s.name); len(s.record.Guards) > 0 {
		return s.record.save(s.layout)
	}
	if err := os.RemoveAll(s.state(recordFile)); err != nil {
		return err
	}
	// Removing a folder fails, as it should, while something else is in it.
	_, _ = syscall.Rmdir(s.state("original")), syscall.Rmdir(s.state())
	s.removeCreatedDirs(append([]string{s.skillDir(s.name), s.file, s.state()}, s.permissionFiles...)...)
	return nil
}

// removeCreatedDirs removes the empty folders above each path that an install made.
func (s *site) removeCreatedDirs(paths ...string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); s.record.created(s.layout, dir) && syscall.Rmdir(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
}
