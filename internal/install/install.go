// Package install puts a guard and its invocation instruction where a user's
// own agent reads them, and takes them out again. It plans before it writes,
// and never changes a byte of the user's own text.
package install

import (
	"path/filepath"
	"strings"
	"unicode/utf8"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent/catalog"
	"guardsmith/skills"
)

// Install plans to install or upgrade a guard. The plan is empty if the guard
// and the instruction are in place already.
func Install(target Target, guard skills.Bundle, instruction string) (*Plan, error) {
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
	plan := newPlan(s)
	content := InstructionBlock(guard.Name, strings.ReplaceAll(instruction, "\r\n", "\n"))
	text := withBlock(s.text, s.block, content)
	hashes := installed{Files: filesHash(guard), Instruction: textHash(content)}
	filesChange := !s.isInstalled() || s.filesHash != hashes.Files
	if !filesChange && text == s.text {
		return plan, nil
	}
	plan.Notes = append(plan.Notes, l.notes...)
	if target.Agent == catalog.OpenClaw && utf8.RuneCountInString(text) > openClawCap {
		plan.note("%s has over %d characters, so OpenClaw may cut the instruction; raise agents.defaults.bootstrapMaxChars", s.file, openClawCap)
	}
	s.record.willCreate(l, filepath.Dir(plan.SkillDir))
	s.record.willCreate(l, s.file)

	if filesChange {
		plan.clearSkillDir()
	}
	// The record comes before the files, so that an install that was cut short
	// is never taken for a skill of the user's own.
	plan.do(func() error {
		s.record.Guards[guard.Name] = hashes
		return s.record.save(l)
	})
	if filesChange {
		plan.do(func() error { return guard.WriteTo(plan.SkillDir) })
		plan.show(plan.SkillDir, s.files, guard)
	}
	if text != s.text {
		plan.rewriteInstructions(text)
	}
	return plan, nil
}
