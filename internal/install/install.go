// Package install puts a guard and its invocation instruction where a user's own
// agent reads them, verifies that they reach the model, and takes them out again.
// It plans before it writes, and never changes a byte of the user's own text.
package install

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// Install plans to install or upgrade a guard. The plan is empty if the guard, the
// instruction and the permission to read the guard are in place already.
func Install(target Target, guard skills.Bundle, instruction string, source Source) (*Plan, error) {
	for _, problem := range skills.Check(guard) {
		if !problem.Warning {
			return nil, fault.Inputf("%s", problem.Message).At(problem.File, problem.Line).WithFix("%s", problem.Fix)
		}
	}
	if strings.TrimSpace(instruction) == "" || strings.Contains(instruction, "<!-- guardsmith:") {
		return nil, fault.Inputf("the invocation instruction is empty or holds a guardsmith marker").WithFix("Give the plain text that was evaluated")
	}
	l, err := target.layout()
	if err != nil {
		return nil, err
	}
	s, err := inspect(l, guard.Name)
	if err != nil {
		return nil, err
	}
	content := InstructionBlock(guard.Name, strings.ReplaceAll(instruction, "\r\n", "\n"))
	after := *s
	after.files, after.filesHash, after.text = guard, filesHash(guard), withBlock(s.text, s.block, content)
	if after.block, err = findBlock(after.text, guard.Name); err != nil {
		return nil, err
	}

	plan := newPlan(s)
	plan.Warnings = append(plan.Warnings, after.warnings()...)
	old, recorded := s.record.Guards[guard.Name]
	entry := installed{Files: after.filesHash, Instruction: textHash(content), Agents: map[string]string{}, Granted: old.Granted, Source: source}
	maps.Copy(entry.Agents, old.Agents)
	entry.Agents[l.agent.Name] = entry.Instruction

	filesChange := !s.ownsFolder() || s.filesHash != entry.Files
	if filesChange {
		plan.clearSkillDir()
		if others := slices.DeleteFunc(slices.Sorted(maps.Keys(old.Agents)), func(name string) bool { return name == l.agent.Name }); len(others) > 0 {
			plan.note("this also changes the guard for %s, which read the same folder", strings.Join(others, " and "))
		}
	} else if source == (Source{}) && old.Files == entry.Files {
		entry.Source = old.Source
	}
	// The record comes before the files, so that an install that was cut short
	// is never taken for a skill of the user's own.
	plan.do(func() error {
		s.record.Guards[guard.Name] = entry
		return s.record.save(l)
	})
	if filesChange {
		plan.do(func() error { return guard.WriteTo(plan.SkillDir) })
		plan.show(plan.SkillDir, s.files, guard)
	}
	if after.text != s.text {
		plan.rewriteInstructions(after.text)
	}
	switch rules := after.missingRules(); {
	case len(guard.Files) == 1 && old.Granted:
		plan.revoke()
		entry.Granted = false
	case len(rules) == 0:
	case s.checkGrant(rules) == nil:
		s.record.willCreate(l, l.permissionFiles[0])
		plan.changeRules(Permission{File: l.permissionFiles[0], Rules: rules})
		entry.Granted = true
	default:
		plan.Warnings = append(plan.Warnings, after.permissionWarning()...)
	}

	recordChanges := recorded && (s.filesEdited() || s.instructionEdited() || !s.isInstalled())
	if !filesChange && after.text == s.text && len(plan.Permissions) == 0 && !recordChanges {
		plan.steps = nil
		return plan, nil
	}
	plan.Notes = append(plan.Notes, l.notes...)
	s.record.willCreate(l, filepath.Dir(plan.SkillDir))
	s.record.willCreate(l, s.file)
	return plan, nil
}
