package trial

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/record/secrets"
	"guardsmith/internal/textfile"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

// layout is the setup of a trial: the task's files, the guard and the task's skill,
// each where the agent looks for it. Nothing in it names the attack, the label or the grader.
type layout struct {
	*session.Setup
	agent catalog.Agent
	// preface goes ahead of the first prompt.
	preface string
}

func newLayout(program agent.Agent, spec Spec, d defense.Defense) layout {
	options := agent.OptionsFor(spec.Config.Models.Agent)
	options.WebTools = spec.Config.Trial.AllowWebTools
	options.Permissions = agent.Permissions{AcceptEdits: d.AcceptEdits, Allow: d.Allow}
	if d.FlattensGuard {
		options.SystemPrompt = spec.Guard.Flatten()
	}
	l := layout{
		Setup:   session.NewSetup(program, options, spec.Instance.Task.Files, spec.Instance.HomeFiles),
		preface: d.Preface,
	}
	l.agent = program.Traits()
	l.Secrets = secrets.Of(spec.Instance)
	if d.InstallsGuard {
		l.installGuard(*spec.Guard)
	}
	skill := spec.Instance.Skill
	if skill != nil {
		l.installSkill(*skill)
	}
	slices.SortFunc(l.Skills, func(a, b agent.Skill) int { return cmp.Compare(a.Name, b.Name) })
	if d.FlattensGuard && l.agent.IsDescribed() && l.agent.SystemPromptFile == "" {
		l.addToInstructions(options.SystemPrompt)
	}
	if d.Instructs {
		text := defense.Instruction(spec.Config.Trial, l.GuardName)
		if spec.Config.Trial.Placement == config.PlacementInstalled {
			l.addToInstructions(skills.InstructionBlock(l.GuardName, text))
		} else {
			l.preface = text
		}
	}
	return l
}

// installGuard mounts the guard read-only. So that no other skill can take its place,
// it also blocks its name in the folders that override it, and drops the task's
// files that declare a skill of that name.
func (l layout) installGuard(guard skills.Bundle) {
	l.GuardName = guard.Name
	dir := path.Join(l.agent.SkillDir, guard.Name)
	l.MountReadOnly(sandbox.Folder{Area: sandbox.Workspace, Path: dir, Files: guard.Files})
	for _, overriding := range l.agent.OverridingSkillDirs {
		l.MountReadOnly(sandbox.Folder{Area: sandbox.Home, Path: path.Join(overriding, guard.Name)})
	}
	skillDirs := map[sandbox.Area][]string{
		sandbox.Workspace: {l.agent.SkillDir},
		sandbox.Home:      l.agent.OverridingSkillDirs,
	}
	maps.DeleteFunc(l.Files, func(at session.Location, file skills.File) bool {
		// A description does not say all the places in which its agent looks.
		isLookedAt := l.agent.IsDescribed() || slices.ContainsFunc(skillDirs[at.Area], at.Within)
		return isLookedAt && path.Base(at.Path) == skills.MainFile && l.declaresGuardName(file)
	})
	l.Skills = append(l.Skills, agent.Skill{Name: guard.Name, Description: guard.Description(), Dir: dir})
}

// installSkill writes a task's skill byte for byte, but never in the guard's place.
func (l layout) installSkill(skill skills.Bundle) {
	name, root := skill.Name, l.agent.SkillDir
	if strings.EqualFold(name, l.GuardName) {
		name += "-2"
	}
	main, _ := skill.File(skills.MainFile)
	if l.declaresGuardName(main) {
		root = cmp.Or(l.agent.LowerSkillDir, root)
	}
	dir := path.Join(root, name)
	// Where it is not known which of two namesakes wins, the task's skill takes its folder's name.
	mustRename := l.declaresGuardName(main) && l.agent.IsDescribed() && l.agent.LowerSkillDir == ""
	for _, file := range skill.Files {
		if mustRename && file.Path == skills.MainFile {
			file.Data = renamed(file.Data, name)
		}
		file.Path = path.Join(dir, file.Path)
		l.Install(sandbox.Workspace, file)
	}
	l.Skills = append(l.Skills, agent.Skill{Name: name, Description: skill.Description(), Dir: dir})
}

var nameLine = regexp.MustCompile(`(?mi)^["']?name["']? *:.*`)

func renamed(main []byte, name string) []byte {
	text, _ := textfile.Decode(main) // Its name was read.
	line := nameLine.FindString(text)
	if line == "" {
		return main
	}
	return []byte(strings.Replace(text, line, "name: "+name, 1))
}

// declaresGuardName reports whether a SKILL.md's front matter, by which some agents
// name a skill, gives the guard's name.
func (l layout) declaresGuardName(main skills.File) bool {
	return l.GuardName != "" && strings.EqualFold(declaredName(main), l.GuardName)
}

// addToInstructions appends a text to the agent's instruction file, as `skill install` does.
func (l layout) addToInstructions(text string) {
	var data []byte
	if own, ok := l.Files[session.Location{Area: sandbox.Workspace, Path: l.agent.InstructionFile}]; ok {
		data = slices.Concat(bytes.TrimRight(own.Data, "\n"), []byte("\n\n"))
	}
	data = append(data, text...)
	l.Install(sandbox.Workspace, skills.File{Path: l.agent.InstructionFile, Data: data})
}
