package install

import (
	"path/filepath"
	"slices"
	"strings"
)

// plugin is one that an agent has, which may or may not hold a guard.
type plugin struct {
	// id is NAME or NAME@MARKETPLACE.
	id, name string
	// roots are its folders, first the one that the agent reads. There are none if it is yet to be fetched.
	roots []string
	// off says why the agent leaves out the whole plugin, and silenced why it leaves out a package's instruction.
	off, silenced findings
	// reinstall is the fix for missing or edited files.
	reinstall string
	// source is the root that is no copy, but the folder from which the plugin was installed.
	source string
}

// fix returns how to mend the files in one of the roots.
func (p plugin) fix(root string) string {
	if root != "" && root == p.source {
		return "Restore " + root + ", or delete it and package the guard there again: the agent reads that folder"
	}
	return p.reinstall
}

func newPlugin(id string, roots ...string) plugin {
	name, _, _ := strings.Cut(id, "@")
	return plugin{id: id, name: name, roots: roots, reinstall: "Install the plugin again, from an unedited package"}
}

// inPlugins returns the guards that an agent has through its plugins.
func (q query) inPlugins(l layout) (guards []Status, err error) {
	format, known := pluginFormats[l.agent.Name]
	if !known {
		return nil, nil
	}
	plugins, err := format.installed(l)
	for _, p := range plugins {
		var found []Status
		for _, root := range p.roots {
			// Versions of an agent differ in which copy they read, so a fault in any of them counts.
			if there := q.inPlugin(l, p, root); found == nil || allOK(found) && !allOK(there) {
				found = there
			}
		}
		isGuard := strings.Contains(p.id, "@"+marketplacePrefix) || q.knowsName(p.name)
		if isGuard && (found == nil || slices.ContainsFunc(p.roots, func(root string) bool { return !exists(root) })) {
			found = []Status{p.lost(l)}
		}
		guards = append(guards, found...)
	}
	return guards, err
}

// lost is the status of a guard's plugin whose files are not there.
func (p plugin) lost(l layout) Status {
	s := Status{
		Guard: p.name, Agent: l.agent.Name, Project: l.project, Plugin: p.id, Files: Missing, Instruction: Missing,
	}
	root := ""
	if i := slices.IndexFunc(p.roots, func(root string) bool { return !exists(root) }); i >= 0 {
		root = p.roots[i]
		s.SkillDir = filepath.Join(root, "skills", p.name)
	}
	var problems findings
	problems.block(root, p.fix(root), "the files of the plugin %s are missing", p.id)
	return s.with(problems)
}

// inPlugin returns the guards in one of a plugin's folders.
func (q query) inPlugin(l layout, p plugin, root string) (guards []Status) {
	r, recordErr := readPackageRecord(root)
	dirs, packaged := foldersIn(filepath.Join(root, "skills")), filepath.Join(root, "skills", r.Guard)
	if r.Guard != "" && !slices.Contains(dirs, packaged) {
		dirs = append(dirs, packaged)
	}
	for _, dir := range dirs {
		folder := q.readFolder(dir)
		if !folder.isGuard && dir != packaged {
			continue
		}
		s, problems := folder.status(l, p.fix(root))
		s.Plugin = p.id
		problems = append(problems, p.off...)
		if recordErr != nil {
			problems.fail(recordErr)
		}
		if dir == packaged && r.Agent == l.agent.Name {
			problems = append(problems, p.checkCarriers(&s, root, r)...)
		} else {
			const fix = "Replace the plugin by one from `guardsmith skill package --agent "
			problems = append(problems, folder.findInstruction(&s, l, fix+l.agent.Name+"`")...)
		}
		guards = append(guards, s.with(problems))
	}
	return guards
}

// checkCarriers gives a packaged guard the state of its instruction.
func (p plugin) checkCarriers(s *Status, root string, r packageRecord) (problems findings) {
	s.Version, s.InstructionFile, s.Instruction = r.Version, filepath.Join(root, r.Carriers[0]), Unchanged
	for _, name := range r.Carriers {
		switch file := filepath.Join(root, name); hashIn(root, name) {
		case r.Files[name]:
		case "":
			s.InstructionFile, s.Instruction = file, Missing
			problems.block(file, p.fix(root), "this file brings the instruction, and is missing")
		default:
			s.InstructionFile, s.Instruction = file, Edited
			problems.block(file, p.fix(root), "this file brings the instruction, and was edited")
		}
	}
	if len(p.silenced) > 0 {
		s.Instruction = Missing
	}
	return append(problems, p.silenced...)
}
