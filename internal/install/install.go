// Package install puts a guard and its invocation instruction where a user's own
// agent reads them, verifies that they reach the model, and takes them out again.
// It also packages a guard for an agent's own installer, and checks guards that other tools installed.
// An install works or changes nothing, and never changes a byte of the user's own text.
package install

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// Install plans to install or upgrade a guard. The plan is empty if the guard, the
// instruction and the permission to read the guard are in place already. It refuses
// an install that the agent would not use, or that would hide a file of the user's.
// In the instruction, {{name}} stands for the guard's name.
func Install(target Target, guard skills.Bundle, instruction string, origin skills.Origin) (*Plan, error) {
	if err := checkGuard(guard, instruction); err != nil {
		return nil, err
	}
	l, err := target.layout()
	if err != nil {
		return nil, err
	}
	s, err := inspect(l, guard.Name)
	if err != nil {
		return nil, err
	}
	content := skills.InstructionBlock(guard.Name, named(instruction, guard.Name))
	read, after := s.candidates[0], *s
	after.files, after.filesHash = guard, filesHash(guard)
	after.origin = origin.For(guard)
	// A bare copy of the installed guard does not cost it its origin.
	if origin.Search == "" && s.origin.Guard == guard.Hash() && s.origin.Search != "" &&
		named(s.origin.Instruction, guard.Name) == named(instruction, guard.Name) {
		after.origin = s.origin
	}
	after.file = read.file
	after.text = withBlock(read.text, read.block, content)
	after.hiding = "" // moveInstruction sees to that.
	after.block, err = findBlock(after.text, guard.Name)
	if err != nil {
		return nil, err
	}
	problems := append(after.problems(), l.hiddenFromOthers(after.file)...)
	if err := problems.refusal(guard.Name); err != nil {
		return nil, err
	}

	plan := newPlan(s)
	plan.InstructionFile = after.file
	plan.Warnings = problems.asWarnings()
	plan.after = &after
	old, recorded := s.record.Guards[guard.Name]
	source := sourceOf(after.origin)
	entry := after.entry(old, source)

	filesChange := !s.ownsFolder() || s.filesHash != entry.Files
	if filesChange {
		plan.clearSkillDir()
		isThisAgent := func(name string) bool { return name == l.agent.Name }
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(old.Agents)), isThisAgent)
		if len(others) > 0 {
			plan.note("this also changes the guard for %s, which read the same folder", strings.Join(others, " and "))
		}
	} else if source == (Source{}) && old.Files == entry.Files {
		entry.Source = old.Source
	}
	// The record comes before the files, so that an install that was cut short
	// is never taken for a skill of the user's own.
	plan.do(func(j *journal) error {
		s.record.Guards[guard.Name] = entry
		return s.record.save(j, l)
	})
	originChanges := !reflect.DeepEqual(s.origin, after.origin)
	if filesChange {
		plan.do(func(j *journal) error { return j.writeSkill(plan.SkillDir, guard.WithOrigin(after.origin)) })
		plan.show(plan.SkillDir, s.files, guard)
	} else if originChanges {
		file := after.origin.File(guard)
		plan.do(func(j *journal) error { return j.writeFile(filepath.Join(plan.SkillDir, file.Path), file.Data) })
	}
	if after.text != read.text {
		plan.rewriteInstructions(read, after.text)
	}
	if err := plan.moveInstruction(target); err != nil {
		return nil, err
	}
	rules := after.missingRules()
	switch {
	case len(guard.Files) == 1 && old.Granted:
		plan.revoke()
		entry.Granted = false
	case len(rules) == 0:
	case s.checkGrant(rules) == nil:
		s.record.willCreate(l, l.permissionFiles[0])
		plan.changeRules(Permission{File: l.permissionFiles[0], Rules: rules})
		entry.Granted = true
	default:
		return nil, after.permissionProblem().refusal(guard.Name)
	}
	after.pending = plan

	recordChanges := recorded && (s.filesEdited() || s.instructionEdited() || !s.isInstalled())
	if !filesChange && !originChanges && len(plan.texts) == 0 && len(plan.Permissions) == 0 && !recordChanges {
		plan.steps = nil
		return plan, nil
	}
	plan.Notes = append(plan.Notes, l.notes...)
	s.record.willCreate(l, filepath.Dir(plan.SkillDir))
	s.record.willCreate(l, after.file)
	return plan, plan.checkWritable()
}

const namePlaceholder = defense.NamePlaceholder

// named returns an instruction for the skill of that name.
func named(instruction, name string) string {
	return strings.TrimSpace(strings.NewReplacer(namePlaceholder, name, "\r\n", "\n").Replace(instruction))
}

// checkGuard refuses a guard or an instruction that no agent should get.
func checkGuard(guard skills.Bundle, instruction string) error {
	for _, problem := range skills.Check(guard) {
		if !problem.Warning {
			return fault.Inputf("%s", problem.Message).At(problem.File, problem.Line).WithFix("%s", problem.Fix)
		}
	}
	if strings.TrimSpace(instruction) == "" || strings.Contains(instruction, "<!-- guardsmith:") {
		return fault.Inputf("the invocation instruction is empty or holds a guardsmith marker").
			WithFix("Give the plain text that was evaluated")
	}
	return nil
}

// entry returns the record of a site that an install is about to write, given the guard's earlier one.
func (s *site) entry(old installed, source Source) installed {
	entry := installed{
		Files: s.filesHash, Instruction: textHash(s.block.in(s.text)), Granted: old.Granted, Source: source,
		Agents: map[string]string{}, InstructionFiles: map[string]string{},
	}
	maps.Copy(entry.Agents, old.Agents)
	maps.Copy(entry.InstructionFiles, old.InstructionFiles)
	entry.Agents[s.agent.Name] = entry.Instruction
	name, err := filepath.Rel(s.project, s.file)
	if err == nil && s.project != "" {
		entry.InstructionFiles[s.agent.Name] = name
	}
	return entry
}

// moveInstruction takes an earlier instruction out of the files that the agent does not read, or should not.
func (p *Plan) moveInstruction(target Target) error {
	s := p.site
	for _, f := range s.candidates[1:] {
		// In any other file, an instruction may be another agent's.
		if f.file == s.hiding || f.file == s.file && s.isInstalled() {
			p.removeInstruction(target, f)
		}
	}
	text, changes := p.texts[s.hiding]
	if s.hiding != "" && (!changes || text != "") {
		return fault.Inputf("an install made this file, and it stops %s from reading %s", s.agent.Title, s.hidden).
			At(s.hiding, 0).WithFix("Uninstall every guard that it names, and install them again")
	}
	return nil
}
