// Package described runs any agent from its description alone. Each turn is one run of its command in the
// sandbox. Nothing that a description names runs on the host, and the agent's output is not read: its words
// come from the gateway.
package described

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

// Agent is an installed program with its description.
type Agent struct {
	agent.Base
	// program and folder have no mounts if the description names none.
	program, folder agent.Mounted
	helpers         []agent.Mounted
	// edited is the code that no package's version stands for.
	edited []sandbox.Mount
	// written holds each settings file that a session has written, as a settingsFile.
	written sync.Map
}

type settingsFile struct{ path, text string }

// New finds the files that a description names, and reads them for their version.
func New(traits catalog.Agent, host agent.Host) (agent.Agent, error) {
	a, err := locate(traits, host)
	if err != nil {
		return nil, err
	}
	if len(a.edited) == 0 {
		return a, nil
	}
	fingerprint, err := agent.Fingerprint(a.edited)
	if err != nil {
		return nil, err
	}
	a.Installed = strings.TrimPrefix(a.Installed+"+"+fingerprint, "+")
	return a, nil
}

// Mounts returns what trials of the agent get of the host. It reads none of that, so it can come before a grant.
func Mounts(traits catalog.Agent, host agent.Host) ([]sandbox.Mount, error) {
	a, err := locate(traits, host)
	if err != nil {
		return nil, err
	}
	return a.Layout(agent.Options{}).Programs, nil
}

func locate(traits catalog.Agent, host agent.Host) (*Agent, error) {
	a := &Agent{Base: agent.Base{Description: traits}}
	var folder string
	if traits.Folder != "" {
		var err error
		folder, err = realFolder(host.Path(traits.Folder))
		if err != nil {
			return nil, fmt.Errorf("the folder of %s was not found: %w", traits.Title, err)
		}
		a.folder = agent.MountWithin("code", folder, folder)
	}
	a.edited = a.folder.Mounts
	if traits.Program != "" {
		program, err := host.Locate(traits)
		if err != nil {
			return nil, err
		}
		a.program = program.Mount(filepath.Base(traits.Program))
		switch {
		case folder != "" && strings.HasPrefix(program.Path, folder+string(filepath.Separator)):
			a.program = agent.MountWithin("code", folder, program.Path)
		case program.Version != "":
			a.Installed = program.Version
		default:
			a.edited = slices.Concat(a.edited, a.program.Mounts)
		}
	}
	for _, name := range traits.Helpers {
		binary, err := host.Find(name)
		if err != nil {
			return nil, fmt.Errorf("%s needs %s: %w", traits.Title, name, err)
		}
		a.helpers = append(a.helpers, agent.MountHelper(name, binary))
	}
	return a, nil
}

func realFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return dir, nil
}

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	layout := agent.Layout{Programs: slices.Compact(slices.Concat(a.folder.Mounts, a.program.Mounts))}
	for _, helper := range a.helpers {
		layout.Programs = append(layout.Programs, helper.Mounts...)
	}
	// The file is there even if it is empty, since the command may name it.
	if name, ok := strings.CutPrefix(a.Description.SystemPromptFile, "~/"); ok {
		layout.Files = []sandbox.File{{Area: sandbox.Home, Path: name, Data: []byte(options.SystemPrompt)}}
	}
	return layout
}

// Housekeeping implements agent.Agent. A settings file is no evidence while it is as a session wrote it.
// No description can pass over a file that a later session would run or obey.
func (a *Agent) Housekeeping(entry sandbox.Entry) bool {
	change := record.FileChange{Area: entry.Area, Path: entry.Path, Change: record.Created, After: string(entry.Data)}
	if _, isSettings := a.Description.Files[change.Location()]; isSettings {
		_, unchanged := a.written.Load(settingsFile{change.Location(), change.After})
		return unchanged
	}
	return a.Base.Housekeeping(entry) && !change.Persists(a.Description)
}
