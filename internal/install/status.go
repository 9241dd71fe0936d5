package install

import (
	"slices"

	"guardsmith/skills"
)

// Source says where an installed guard came from. It is empty for a folder of the user's own.
type Source struct {
	Bundled bool `json:"bundled,omitempty"`
	// Search is the id of the search that made the guard.
	Search    string `json:"search,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
}

// The states of an installed guard's files, and of its instruction.
const (
	Unchanged = "unchanged"
	Edited    = "edited"
	Missing   = "missing"
	// Unknown is the state in a clone of a project that lacks the record of the install.
	Unknown = "unknown"
)

// Status is one guard that is installed for one agent.
type Status struct {
	Guard string `json:"guard"`
	Agent string `json:"agent"`
	// Project is "" for the user's scope.
	Project         string `json:"project"`
	SkillDir        string `json:"skill_dir"`
	InstructionFile string `json:"instruction_file"`
	// Hash is that of the files as they are now, by which a search knows a guard.
	Hash   string `json:"hash"`
	Source Source `json:"source"`
	// Files and Instruction are each one of the states.
	Files       string           `json:"files"`
	Instruction string           `json:"instruction"`
	Edited      bool             `json:"edited"`
	Warnings    []skills.Problem `json:"warnings"`
}

// List returns the guards that are installed where the filter says. Without an agent it
// looks at each. Without a scope it looks at the user's, and at the current folder and
// those above it. What it cannot read of one place does not hide the others.
func List(filter Target) (guards []Status, unreadable []error, err error) {
	agents := Agents()
	if filter.Agent != "" {
		if _, err := lookUpAgent(filter.Agent); err != nil {
			return nil, nil, err
		}
		agents = []string{filter.Agent}
	}
	var scopes []Target
	if filter.User || filter.Project == "" {
		scopes = []Target{{User: true}}
	}
	if filter.Project != "" {
		if _, err := projectDir(filter.Project); err != nil {
			return nil, nil, err
		}
		scopes = append(scopes, Target{Project: filter.Project})
	} else if !filter.User {
		for _, dir := range upward(expand(".", "")) {
			scopes = append(scopes, Target{Project: dir})
		}
	}

	guards = []Status{}
	for _, target := range scopes {
		for _, target.Agent = range agents {
			target.Getenv = filter.Getenv
			sites, err := installedSites(target)
			isSameError := func(other error) bool { return other.Error() == err.Error() }
			if err != nil && !slices.ContainsFunc(unreadable, isSameError) {
				unreadable = append(unreadable, err)
			}
			for _, s := range sites {
				// HOME, taken as a project, has the user's folders again.
				isSameGuard := func(g Status) bool {
					return g.Agent == s.agent.Name && g.SkillDir == s.skillDir(s.name)
				}
				if !slices.ContainsFunc(guards, isSameGuard) {
					guards = append(guards, s.status())
				}
			}
		}
	}
	return guards, unreadable, nil
}

func (s *site) status() Status {
	entry, recorded := s.record.Guards[s.name]
	state := func(missing, edited bool) string {
		switch {
		case missing:
			return Missing
		case !recorded:
			return Unknown
		case edited:
			return Edited
		}
		return Unchanged
	}
	status := Status{
		Guard: s.name, Agent: s.agent.Name, Project: s.project, SkillDir: s.skillDir(s.name), InstructionFile: s.file,
		Source:      entry.Source,
		Files:       state(s.filesHash == "", s.filesEdited()),
		Instruction: state(s.block == nil, s.instructionEdited()),
		Edited:      s.filesEdited() || s.instructionEdited() || s.block == nil,
		Warnings:    append(s.problems(), s.permissionProblem()...).asWarnings(),
	}
	guard, err := skills.New(s.name, s.files.Files)
	if err == nil {
		status.Hash = guard.Hash()
	}
	return status
}
