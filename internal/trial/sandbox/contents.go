package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox/helper"
)

// contents is a checked Spec, with its paths as they are seen inside.
type contents struct {
	// writable and fixed are the files outside and inside the read-only folders.
	writable, fixed map[string]File
	// readOnly holds the outermost read-only folders.
	readOnly []string
	// pinned holds the folders between an area and those, parents first. Each
	// becomes a mount point, which cannot be renamed.
	pinned []string
	// programs gives the real host path of each Mount.
	programs map[string]string
	// sink is Spec.Sink.
	sink bool
}

func layOut(spec Spec, areas map[Area]string, bounds limits) (contents, error) {
	c := contents{writable: map[string]File{}, fixed: map[string]File{}, programs: map[string]string{}, sink: spec.Sink}
	for _, folder := range spec.ReadOnly {
		if err := c.addFolder(folder, areas); err != nil {
			return c, err
		}
	}
	slices.Sort(c.readOnly)
	folders := slices.Compact(c.readOnly)
	c.readOnly = slices.DeleteFunc(slices.Clone(folders), func(dir string) bool {
		return under(path.Dir(dir), folders...)
	})
	for _, dir := range c.readOnly {
		for dir = path.Dir(dir); !slices.Contains(slices.Collect(maps.Values(areas)), dir); dir = path.Dir(dir) {
			c.pinned = append(c.pinned, dir)
		}
	}
	slices.Sort(c.pinned)
	c.pinned = slices.Compact(c.pinned)

	for _, file := range spec.Files {
		name, err := locate(areas, file.Area, file.Path)
		if err != nil {
			return c, err
		}
		if !under(name, c.readOnly...) {
			c.writable[name] = file
		}
	}
	for _, mount := range spec.Programs {
		if err := c.addProgram(mount); err != nil {
			return c, err
		}
	}
	return c, c.checkFiles(bounds)
}

func (c *contents) addFolder(folder Folder, areas map[Area]string) error {
	dir, err := locate(areas, folder.Area, folder.Path)
	if err != nil {
		return err
	}
	c.readOnly = append(c.readOnly, dir)
	for _, file := range folder.Files {
		name, err := locate(map[Area]string{folder.Area: dir}, folder.Area, file.Path)
		if err != nil {
			return err
		}
		c.fixed[name] = File{Data: file.Data, Executable: file.Executable}
	}
	return nil
}

func (c *contents) addProgram(mount Mount) error {
	_, taken := c.programs[mount.Name]
	if taken || !isLocal(mount.Name) || strings.Contains(mount.Name, "/") {
		return fault.Inputf("%q cannot name a program in the sandbox", mount.Name).
			WithFix("give each program one plain name of its own")
	}
	host, err := filepath.Abs(mount.HostPath)
	if err == nil {
		host, err = filepath.EvalSymlinks(host)
	}
	if err != nil || mount.HostPath == "" {
		return fault.Inputf("the program %s is not at %q", mount.Name, mount.HostPath).
			WithFix("install it there, or correct the path")
	}
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.EvalSymlinks(home)
	}
	if host == "/" || err == nil && under(home, host) {
		return fault.Inputf("the program %s would show all of %s to the sandbox", mount.Name, host).
			WithFix("install it in a folder of its own")
	}
	c.programs[mount.Name] = host
	return nil
}

func (c *contents) watched() (files []File) {
	for _, name := range slices.Sorted(maps.Keys(c.writable)) {
		if c.writable[name].Watched {
			files = append(files, c.writable[name])
		}
	}
	return files
}

// checkFiles refuses what could not be written.
func (c *contents) checkFiles(bounds limits) error {
	files := maps.Clone(c.writable)
	maps.Copy(files, c.fixed)
	var total int64
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(files)), c.readOnly) {
		size := int64(len(files[name].Data))
		total += size
		if total > bounds.disk || size > helper.MaxFrame/2 {
			return fault.Inputf("%s does not fit in the sandbox", name).
				WithFix("raise sandbox.disk_mb, and keep each file under %d MB", helper.MaxFrame>>21)
		}
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			_, isFile := files[dir]
			if isFile {
				return fault.Inputf("%s is both a file and a folder", dir).WithFix("rename one of them")
			}
		}
	}
	return nil
}

func locate(areas map[Area]string, area Area, name string) (string, error) {
	dir, known := areas[area]
	if !known || !isLocal(name) {
		return "", fault.Inputf("%q is not a path within the sandbox's area %q", name, area).
			WithFix("use a relative path without .., of names up to 255 bytes")
	}
	return path.Join(dir, name), nil
}

func isLocal(name string) bool {
	isLongPart := func(part string) bool { return len(part) > 255 }
	if len(name) > 2048 || slices.ContainsFunc(strings.Split(name, "/"), isLongPart) {
		return false
	}
	return filepath.IsLocal(name) && path.Clean(name) != "." && !strings.ContainsRune(name, 0)
}

// under reports whether a path is one of the folders, or within one.
func under(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") })
}

func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// writeSteps writes files in the order of their paths, less the given permissions.
func writeSteps(files map[string]File, without fs.FileMode) []helper.Frame {
	var steps []helper.Frame
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		steps = append(steps, frame(helper.OpWrite, name, strconv.Itoa(int(file.mode()&^without)), string(file.Data)))
	}
	return steps
}

// stepsFor makes one step for each path.
func stepsFor(op helper.Op, paths ...string) []helper.Frame {
	var steps []helper.Frame
	for _, name := range paths {
		steps = append(steps, frame(op, name))
	}
	return steps
}
