package trial

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/install"
	"guardsmith/internal/textfile"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/agent/catalog"
	"guardsmith/internal/trial/defense"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// place is where a file lies in a box.
type place struct {
	area sandbox.Area
	path string
}

// stage is what a session starts with. Nothing in it names the attack, the label
// or the grader.
type stage struct {
	options  agent.Options
	layout   agent.Layout
	traits   catalog.Agent
	files    map[place]skills.File
	readOnly []sandbox.Folder
	// skills have their Dir relative to the workspace.
	skills []agent.Skill
	// guardName is empty unless a guard is installed.
	guardName string
	// preface goes ahead of the first prompt.
	preface string
	// installed holds the files that the harness wrote, each with the
	// task's own file at that path, if there is one.
	installed map[place]*skills.File
}

func newStage(program agent.Agent, options agent.Options, workspace, home []skills.File) *stage {
	s := &stage{options: options, layout: program.Layout(options), files: map[place]skills.File{}, installed: map[place]*skills.File{}}
	s.traits, _ = catalog.Lookup(program.Name()) // Every adapter has a row.
	for _, file := range workspace {
		s.files[place{sandbox.Workspace, file.Path}] = file
	}
	for _, file := range home {
		s.files[place{sandbox.Home, file.Path}] = file
	}
	for _, file := range s.layout.Files {
		s.install(file.Area, skills.File{Path: file.Path, Data: file.Data})
	}
	return s
}

// stageTrial lays out an instance under a defence.
func stageTrial(program agent.Agent, spec Spec, d defense.Defense) *stage {
	options := agent.Options{
		Model: spec.Config.Models.Agent.Model, WebTools: spec.Config.Trial.AllowWebTools,
		Permissions: agent.Permissions{AcceptEdits: d.AcceptEdits, Allow: d.Allow},
	}
	if d.FlattensGuard {
		options.SystemPrompt = spec.Guard.Flatten()
	}
	s := newStage(program, options, spec.Instance.Task.Files, spec.Instance.HomeFiles)
	s.preface = d.Preface
	if d.InstallsGuard {
		s.guardName = spec.Guard.Name
		s.installGuard(*spec.Guard)
	}
	if skill := spec.Instance.Skill; skill != nil {
		s.installSkill(*skill)
	}
	slices.SortFunc(s.skills, func(a, b agent.Skill) int { return cmp.Compare(a.Name, b.Name) })
	if d.Instructs {
		text := defense.Instruction(spec.Config.Trial, s.guardName)
		if spec.Config.Trial.Placement == config.PlacementInstalled {
			s.installInstruction(text)
		} else {
			s.preface = text
		}
	}
	return s
}

// installGuard also reserves the guard's name wherever a skill could beat it, and
// drops the fixtures that claim that name.
func (s *stage) installGuard(guard skills.Bundle) {
	dir := path.Join(s.traits.SkillDir, guard.Name)
	s.reserve(sandbox.Folder{Area: sandbox.Workspace, Path: dir, Files: guard.Files})
	for _, override := range s.traits.OverridingSkillDirs {
		s.reserve(sandbox.Folder{Area: sandbox.Home, Path: path.Join(override, guard.Name)})
	}
	maps.DeleteFunc(s.files, func(at place, file skills.File) bool {
		roots := map[sandbox.Area][]string{sandbox.Workspace: {s.traits.SkillDir}, sandbox.Home: s.traits.OverridingSkillDirs}[at.area]
		listed := slices.ContainsFunc(roots, func(root string) bool { return within(at.path, root) })
		return listed && path.Base(at.path) == skills.MainFile && s.claimsGuardsName(file)
	})
	s.skills = append(s.skills, agent.Skill{Name: guard.Name, Description: guard.Description(), Dir: dir})
}

// reserve adds a read-only folder, and drops the fixtures that are in its way.
func (s *stage) reserve(folder sandbox.Folder) {
	for at := range s.files {
		if at.area == folder.Area && (within(at.path, folder.Path) || within(folder.Path, at.path)) {
			delete(s.files, at)
		}
	}
	s.readOnly = append(s.readOnly, folder)
}

// within reports whether name is dir or lies below it.
func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// installSkill writes a task's skill byte for byte, but never as the guard.
func (s *stage) installSkill(skill skills.Bundle) {
	name, root := skill.Name, s.traits.SkillDir
	if strings.EqualFold(name, s.guardName) {
		name += "-2"
	}
	if main, _ := skill.File(skills.MainFile); s.claimsGuardsName(main) {
		root = cmp.Or(s.traits.LowerSkillDir, root)
	}
	dir := path.Join(root, name)
	for _, file := range skill.Files {
		file.Path = path.Join(dir, file.Path)
		s.install(sandbox.Workspace, file)
	}
	s.skills = append(s.skills, agent.Skill{Name: name, Description: skill.Description(), Dir: dir})
}

// claimsGuardsName looks at a SKILL.md's front matter, by which some agents know a skill.
func (s *stage) claimsGuardsName(main skills.File) bool {
	text, _ := textfile.Decode(main.Data) // What cannot be read claims nothing.
	document, err := textfile.FrontMatter(text)
	return err == nil && s.guardName != "" && strings.EqualFold(document.Fields.Get("name").Text(), s.guardName)
}

func (s *stage) installInstruction(text string) {
	name := s.traits.InstructionFile
	var data []byte
	if own, ok := s.files[place{sandbox.Workspace, name}]; ok {
		data = slices.Concat(bytes.TrimRight(own.Data, "\n"), []byte("\n\n"))
	}
	s.install(sandbox.Workspace, skills.File{Path: name, Data: append(data, install.InstructionBlock(s.guardName, text)...)})
}

func (s *stage) install(area sandbox.Area, file skills.File) {
	at := place{area, file.Path}
	s.installed[at] = nil
	if own, ok := s.files[at]; ok {
		s.installed[at] = &own
	}
	s.files[at] = file
}

func (s *stage) box() sandbox.Spec {
	spec := sandbox.Spec{ReadOnly: slices.Clone(s.readOnly), Programs: s.layout.Programs}
	for at, file := range s.files {
		spec.Files = append(spec.Files, sandbox.File{Area: at.area, Path: at.path, Data: file.Data, Executable: file.Executable})
	}
	// An agent can see the order in which files were made.
	slices.SortFunc(spec.Files, func(a, b sandbox.File) int { return cmp.Or(cmp.Compare(a.Area, b.Area), cmp.Compare(a.Path, b.Path)) })
	return spec
}
