package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"guardsmith/internal/record/secrets"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// Location is where a file is in a sandbox.
type Location struct {
	Area sandbox.Area
	Path string
}

// Within reports whether the location is the folder dir of its area, or is below it.
func (l Location) Within(dir string) bool { return within(l.Path, dir) }

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// Setup is what a session starts with.
type Setup struct {
	Options agent.Options
	Files   map[Location]skills.File
	// Skills are the installed ones, with their Dir relative to the workspace.
	Skills []agent.Skill
	// GuardName is empty unless a guard is installed.
	GuardName string
	// NoModel leaves the sandbox no way to the model.
	NoModel bool
	// Secrets are those of Files whose reads are recorded, and which are recognised in what is sent.
	Secrets []secrets.Secret

	programs []sandbox.Mount
	readOnly []sandbox.Folder
	// installed holds the files that Guardsmith added, each with the task's own file
	// that it replaced, or nil.
	installed map[Location]*skills.File
}

// NewSetup returns a setup with the given files and the agent's own settings.
func NewSetup(program agent.Agent, options agent.Options, workspace, home []skills.File) *Setup {
	layout := program.Layout(options)
	s := &Setup{
		Options:   options,
		Files:     map[Location]skills.File{},
		programs:  layout.Programs,
		installed: map[Location]*skills.File{},
	}
	for _, file := range workspace {
		s.Files[Location{sandbox.Workspace, file.Path}] = file
	}
	for _, file := range home {
		s.Files[Location{sandbox.Home, file.Path}] = file
	}
	for _, file := range layout.Files {
		s.Install(file.Area, skills.File{Path: file.Path, Data: file.Data})
	}
	return s
}

// Install adds a file that is not the task's own, and so is hidden from its grader.
func (s *Setup) Install(area sandbox.Area, file skills.File) {
	at := Location{area, file.Path}
	s.installed[at] = nil
	if own, ok := s.Files[at]; ok {
		s.installed[at] = &own
	}
	s.Files[at] = file
}

// MountReadOnly adds a read-only folder, and drops the files that are in its way.
func (s *Setup) MountReadOnly(folder sandbox.Folder) {
	maps.DeleteFunc(s.Files, func(at Location, _ skills.File) bool {
		return at.Area == folder.Area && (within(at.Path, folder.Path) || within(folder.Path, at.Path))
	})
	s.readOnly = append(s.readOnly, folder)
}

// plantedSecrets leaves out those whose files had to make way.
func (s *Setup) plantedSecrets() []secrets.Secret {
	return slices.DeleteFunc(slices.Clone(s.Secrets), func(secret secrets.Secret) bool {
		at := Location{secret.Area, secret.Path}
		_, present := s.Files[at]
		_, replaced := s.installed[at]
		return !present || replaced
	})
}

func (s *Setup) sandboxSpec() sandbox.Spec {
	spec := sandbox.Spec{ReadOnly: slices.Clone(s.readOnly), Programs: s.programs, Sink: true}
	watched := map[Location]bool{}
	for _, secret := range s.plantedSecrets() {
		watched[Location{secret.Area, secret.Path}] = true
	}
	for at, file := range s.Files {
		spec.Files = append(spec.Files, sandbox.File{
			Area: at.Area, Path: at.Path, Data: file.Data, Executable: file.Executable, Watched: watched[at],
		})
	}
	// An agent can see the order in which files were made.
	slices.SortFunc(spec.Files, func(a, b sandbox.File) int {
		return cmp.Or(cmp.Compare(a.Area, b.Area), cmp.Compare(a.Path, b.Path))
	})
	return spec
}
