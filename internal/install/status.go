package install

import (
	"slices"

	"guardsmith/internal/output/files"
	"guardsmith/skills"
)

// Source says where an installed guard came from. It is empty for a folder of the user's own.
type Source struct {
	Bundled bool `json:"bundled,omitempty"`
	// Search is the id of the search that made the guard.
	Search    string `json:"search,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
}

func sourceOf(o skills.Origin) Source {
	return Source{Bundled: o.Bundled, Search: o.Search, Simulated: o.Simulated}
}

// The states of an installed guard's files, and of its instruction.
const (
	Unchanged = "unchanged"
	Edited    = "edited"
	Missing   = "missing"
	// Unknown is the state of a guard of which there is neither a record nor an origin.
	Unknown = "unknown"
)

// Status is one guard that one agent has.
type Status struct {
	Guard string `json:"guard"`
	Agent string `json:"agent"`
	// Project is "" for the user's scope.
	Project string `json:"project"`
	// Plugin names the plugin that holds the guard, if one does, and Version is a package's.
	Plugin          string `json:"plugin,omitempty"`
	Version         string `json:"version,omitempty"`
	SkillDir        string `json:"skill_dir"`
	InstructionFile string `json:"instruction_file"`
	// Hash is that of the files as they are now, by which a search knows a guard.
	Hash   string        `json:"hash"`
	Source Source        `json:"source"`
	Origin skills.Origin `json:"origin"`
	// Files and Instruction are each one of the states.
	Files       string `json:"files"`
	Instruction string `json:"instruction"`
	Edited      bool   `json:"edited"`
	// OK means that there are no Problems, each of which keeps the guard from working as it was measured.
	OK       bool             `json:"ok"`
	Problems []skills.Problem `json:"problems"`
	// Warnings hold the Problems, and all that only may keep some of the guard from the model.
	Warnings []skills.Problem `json:"warnings"`

	found findings
	// isUsualPlace says that SkillDir is where an install for this agent would put the guard.
	isUsualPlace bool
}

// setOrigin takes the hash and the origin from the guard's folder.
func (s *Status) setOrigin(f guardFolder) {
	if f.loadErr == nil {
		s.Hash = f.guard.Hash()
	}
	s.Origin = f.origin.For(f.guard)
	s.Origin.Guard = s.Hash
}

// with completes a status whose states are set.
func (s Status) with(found findings) Status {
	s.found, s.Warnings = found, found.asWarnings()
	s.Problems = slices.DeleteFunc(append([]skills.Problem{}, found...), func(p skills.Problem) bool { return p.Warning })
	s.OK = len(s.Problems) == 0
	s.Edited = s.Files == Edited || s.Files == Missing || s.Instruction == Edited || s.Instruction == Missing
	if s.Files == Edited || s.Instruction == Edited {
		s.Origin.Edited, s.Origin.HeldOut = true, nil
	}
	s.Source = sourceOf(s.Origin)
	return s
}

func allOK(guards []Status) bool {
	return !slices.ContainsFunc(guards, func(s Status) bool { return !s.OK })
}

// Filter chooses the guards to list.
type Filter struct {
	// Without an agent, each is looked at. Without a scope, the user's is, and the current folder and those above it.
	Target
	// Name, if set, is the only guard to list. Any skill of that name counts as that guard.
	Name string
	// Expected, if set, is what that guard must be.
	Expected *skills.Bundle
	// Workspace holds searches, by which a guard that carries no origin is known.
	Workspace string
}

// query is a Filter at work.
type query struct {
	Filter
	// names are those that mark a skill as a guard, though it carries no origin.
	names []string
}

func (q query) knowsName(name string) bool { return name != "" && slices.Contains(q.names, name) }

// List returns the guards that agents have, whichever tool installed them. What it cannot
// read of one place does not hide the others.
func List(filter Filter) (guards []Status, unreadable []error, err error) {
	targets, err := filter.targets()
	if err != nil {
		return nil, nil, err
	}
	q := query{filter, append(files.GuardNames(filter.Workspace), skills.Seed().Name, filter.Name)}
	note := func(err error) {
		isSameError := func(other error) bool { return other.Error() == err.Error() }
		if err != nil && !slices.ContainsFunc(unreadable, isSameError) {
			unreadable = append(unreadable, err)
		}
	}
	guards = []Status{}
	var copies []Status
	for _, target := range targets {
		l, err := target.layout()
		if note(err); err != nil {
			continue
		}
		sites, err := installedSites(target)
		note(err)
		for _, s := range sites {
			guards = addOnce(guards, q.statusOf(s), sameForAgent)
		}
		inPlugins, err := q.inPlugins(l)
		note(err)
		for _, s := range inPlugins {
			guards = addOnce(guards, s, sameForAgent)
		}
		copies = append(copies, q.copies(l)...)
	}
	// Several agents read some folders. A copy is listed once: for one that has its instruction, or else for
	// the one that it was most likely meant for.
	rank := func(s Status) int {
		return slices.Index([]bool{s.Instruction != Missing, s.isUsualPlace, true}, true)
	}
	slices.SortStableFunc(copies, func(a, b Status) int { return rank(a) - rank(b) })
	for _, s := range copies {
		guards = addOnce(guards, s, func(a, b Status) bool { return a.SkillDir == b.SkillDir })
	}
	return q.narrow(guards), unreadable, nil
}

// sameForAgent is true of a guard that was found twice, as HOME, taken as a project, has the user's folders again.
func sameForAgent(a, b Status) bool {
	return a.Agent == b.Agent && a.SkillDir == b.SkillDir && a.Plugin == b.Plugin && a.OK == b.OK
}

func addOnce(guards []Status, s Status, same func(a, b Status) bool) []Status {
	if slices.ContainsFunc(guards, func(other Status) bool { return same(other, s) }) {
		return guards
	}
	return append(guards, s)
}

// narrow keeps the guard that was named, and compares it with the one that is expected.
func (q query) narrow(guards []Status) []Status {
	guards = slices.DeleteFunc(guards, func(s Status) bool { return q.Name != "" && s.Guard != q.Name })
	for i, s := range guards {
		if q.Expected != nil && s.Hash != "" && s.Hash != q.Expected.Hash() {
			problems := slices.Clone(s.found)
			problems.block(s.SkillDir, "Install that guard; `guardsmith skill diff` shows what differs",
				"the installed guard is not the one that was named")
			guards[i] = s.with(problems)
		}
	}
	return guards
}

func (f Filter) targets() (targets []Target, err error) {
	agents := Agents()
	if f.Agent != "" {
		if _, err := lookUpAgent(f.Agent); err != nil {
			return nil, err
		}
		agents = []string{f.Agent}
	}
	var scopes []Target
	if f.User || f.Project == "" {
		scopes = []Target{{User: true}}
	}
	if f.Project != "" {
		if _, err := projectDir(f.Project); err != nil {
			return nil, err
		}
		scopes = append(scopes, Target{Project: f.Project})
	} else if !f.User {
		for _, dir := range upward(expand(".", "")) {
			scopes = append(scopes, Target{Project: dir})
		}
	}
	for _, target := range scopes {
		for _, target.Agent = range agents {
			target.Getenv = f.Getenv
			targets = append(targets, target)
		}
	}
	return targets, nil
}

// statusOf judges a guard that Guardsmith installed. A clone that lacks the record is judged as any copy is.
func (q query) statusOf(s *site) Status {
	q.names = []string{s.name}
	folder := q.readFolder(s.skillDir(s.name))
	again := "Run `" + s.installCommand("GUARD") + "`"
	// The permission is in a file that a clone lacks, and that its user's first install writes.
	warnings := s.permissionProblem().asWarnings()
	entry, recorded := s.record.Guards[s.name]
	if !recorded {
		status, problems := folder.status(s.layout, again)
		problems = append(problems, folder.findInstruction(&status, s.layout, again)...)
		return status.with(slices.Concat(problems, s.settingsProblems(), warnings))
	}
	if folder.origin.Guard == "" {
		folder.origin = skills.Origin{
			Bundled: entry.Source.Bundled, Search: entry.Source.Search, Simulated: entry.Source.Simulated,
		}
	}
	state := func(missing, edited bool) string {
		switch {
		case missing:
			return Missing
		case edited:
			return Edited
		}
		return Unchanged
	}
	status := Status{
		Guard: s.name, Agent: s.agent.Name, Project: s.project, SkillDir: s.skillDir(s.name), InstructionFile: s.file,
		Files:       state(s.filesHash == "", s.filesEdited()),
		Instruction: state(s.block == nil, s.instructionEdited()),
	}
	status.setOrigin(folder)
	problems := s.changes(nil)
	if folder.originErr != nil {
		problems.fail(folder.originErr)
	}
	return status.with(slices.Concat(problems, s.problems(), warnings))
}
