package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/trial/sandbox"
)

const modulesDir = "node_modules"

// Host is the machine on which an agent's files are looked for.
type Host struct {
	Getenv func(string) string
	// Dir is the folder of the agent's description, which its relative paths start from.
	Dir string
}

// Path returns where a path of the description is on this machine.
func (h Host) Path(name string) string {
	if below, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(h.Getenv("HOME"), below)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Dir, name)
}

// Find returns the real path of a program that a description gives by its name or its path.
// The program's variable overrides either.
func (h Host) Find(program string) (string, error) {
	variable := catalog.Variable(program)
	if strings.Contains(program, "/") && h.Getenv(variable) == "" {
		return realFile(h.Path(program))
	}
	return Find(h.Getenv, variable, program)
}

// Locate finds an agent's program, and runs nothing.
func (h Host) Locate(traits catalog.Agent) (Program, error) {
	found, err := h.Find(traits.Program)
	if err != nil {
		return Program{}, fmt.Errorf("%s was not found: %w", traits.Title, err)
	}
	return ProgramAt(found, traits), nil
}

// Program is an installed program.
type Program struct {
	// Path is its real path.
	Path string
	// Package and Version are those of the npm package that holds it, if one does.
	Package, Version string
	// root is that package's folder. It is empty for a native program, which needs no other file.
	root string
}

// ProgramAt returns the program in a file, or the native one for which that file is npm's launcher.
func ProgramAt(file string, traits catalog.Agent) Program {
	p, arch := Program{Path: file}, strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for dir := filepath.Dir(file); dir != filepath.Dir(dir) && p.root == ""; dir = filepath.Dir(dir) {
		var manifest struct{ Name, Version string }
		data, err := os.ReadFile(filepath.Join(dir, "package.json"))
		if err != nil || json.Unmarshal(data, &manifest) != nil || manifest.Name == "" {
			continue
		}
		// A lab's checkout has a manifest too, but its version does not change with its code.
		isInstalled := strings.HasSuffix(dir, filepath.Join(modulesDir, manifest.Name))
		isTheAgents := manifest.Name == traits.NPM || strings.HasPrefix(manifest.Name, traits.NPM+"-linux-")
		if isInstalled || !traits.Own && isTheAgents {
			p.Package, p.root = manifest.Name, dir
			// Codex publishes each native program as a version of its own.
			p.Version = strings.TrimSuffix(manifest.Version, "-linux-"+arch)
		}
	}
	if p.root == "" || traits.NPMBinary == "" {
		return p
	}
	pattern := catalog.Placeholder.ReplaceAllString(traits.NPMBinary, arch)
	for _, modules := range []string{filepath.Join(p.root, modulesDir), p.modules()} {
		binaries, _ := filepath.Glob(filepath.Join(modules, pattern)) // A bad pattern finds nothing.
		for _, binary := range binaries {
			if resolved, err := realFile(binary); err == nil {
				p.Path, p.root = resolved, ""
				return p
			}
		}
	}
	return p
}

// modules is the folder that npm put the package in, or else the package's own.
func (p Program) modules() string {
	dir := strings.TrimSuffix(p.root, string(filepath.Separator)+p.Package)
	if filepath.Base(dir) == modulesDir {
		return dir
	}
	return p.root
}

// AskVersion returns the version of the agent's own package, or else runs the program on the host.
func (p Program) AskVersion(traits catalog.Agent) (string, error) {
	if p.Version != "" && strings.HasPrefix(p.Package, traits.NPM) {
		return p.Version, nil
	}
	return AskVersion(p.Path)
}

// Mounted is a file of the host as a sandbox gets it.
type Mounted struct {
	Mounts []sandbox.Mount
	// below is the file's path within the first mount.
	below string
}

// MountWithin mounts a folder under a name, for the sake of a file in it. The file may be the folder itself.
func MountWithin(name, dir, file string) Mounted {
	return Mounted{[]sandbox.Mount{{Name: name, HostPath: dir}}, strings.TrimPrefix(file, dir)}
}

// In returns the file's path in a box.
func (m Mounted) In(box sandbox.Box) string { return box.ProgramPath(m.Mounts[0].Name) + m.below }

// Mount mounts the program under a name. A script of an npm package comes with the folder that npm put it in,
// since a local install keeps the dependencies there. That mount keeps its name, by which Node looks for them.
func (p Program) Mount(name string) Mounted {
	switch {
	case p.root == "":
		return MountWithin(name, p.Path, p.Path)
	case p.modules() == p.root:
		return MountWithin(name, p.root, p.Path)
	}
	return MountWithin(modulesDir, p.modules(), p.Path)
}

// MountHelper mounts a binary alone, unless it is a Node that loads its library from ../lib, as conda's does.
func MountHelper(name, binary string) Mounted {
	bin := filepath.Dir(binary)
	lib := filepath.Join(bin, "..", "lib")
	shared, _ := filepath.Glob(filepath.Join(lib, "libnode.so*"))
	if name != "node" || len(shared) == 0 {
		return MountWithin(name, binary, binary)
	}
	m := MountWithin("bin", bin, binary)
	m.Mounts = append(m.Mounts, sandbox.Mount{Name: "lib", HostPath: lib})
	return m
}
