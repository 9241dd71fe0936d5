package install

import (
	"cmp"
	"path/filepath"
	"slices"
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
	// The instruction goes first, so that it never points at a missing guard.
	for _, f := range s.candidates {
		plan.removeInstruction(target, f)
	}
	if slices.ContainsFunc(s.otherAgents(target), func(other *site) bool { return other.base == s.base }) {
		plan.note("the guard's folder stays, because another agent still has the guard")
		plan.do(s.forgetAgent)
		return plan, plan.checkWritable()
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
	return plan, plan.checkWritable()
}

// otherAgents returns the guard's installs for the other agents in the same scope.
func (s *site) otherAgents(target Target) (others []*site) {
	_, recorded := s.record.Guards[s.name]
	for _, target.Agent = range Agents() {
		other, err := findInstalled(target, s.name)
		if err != nil || other == nil || other.filesHash == "" || other.agent.Name == s.agent.Name {
			continue
		}
		// Without a record, agents that share the file and the folder cannot be told apart.
		if recorded || !sameFile(s.file, other.file) || other.base != s.base {
			others = append(others, other)
		}
	}
	return others
}

// sharesFile reports whether another agent has the guard, and its instruction in this file.
func (s *site) sharesFile(target Target, file string) bool {
	return slices.ContainsFunc(s.otherAgents(target), func(other *site) bool { return sameFile(other.file, file) })
}

// forgetAgent takes one agent out of the guard's record.
func (s *site) forgetAgent(j *journal) error {
	j.tidying = append(j.tidying, func() { s.removeCreatedDirs(s.file) })
	entry, recorded := s.record.Guards[s.name]
	if !recorded {
		return nil
	}
	delete(entry.Agents, s.agent.Name)
	delete(entry.InstructionFiles, s.agent.Name)
	return s.record.save(j, s.layout)
}

// forgetGuard takes the guard out of the record. With the last guard go the record
// and the folders that were made for it.
func (s *site) forgetGuard(j *journal) error {
	delete(s.record.Guards, s.name)
	if len(s.record.Guards) > 0 {
		return s.record.save(j, s.layout)
	}
	j.tidying = append(j.tidying, func() {
		// Removing a folder fails, as it should, while something else is in it.
		_, _ = syscall.Rmdir(s.state("original")), syscall.Rmdir(s.state())
		s.removeCreatedDirs(slices.Concat(s.instructionFiles, s.permissionFiles,
			[]string{s.skillDir(s.name), s.state()})...)
	})
	return j.remove(s.state(recordFile))
}

// removeCreatedDirs removes the empty folders above each path that an install made.
func (s *site) removeCreatedDirs(paths ...string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); s.record.created(s.layout, dir) && syscall.Rmdir(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
}
