package sandbox

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
)

// helperFolder holds, in a container, the helper and its socket.
const helperFolder = "/.init"

// portableHelper is the worker's binary with what it needs to run in any image:
// if it was linked with cgo, the host's own loader and libraries.
type portableHelper struct {
	binary string
	// files gives the host path of each path inside.
	files   map[string]string
	command []string
}

func findPortableHelper(ctx context.Context) (portableHelper, error) {
	binary, err := os.Executable()
	if err != nil {
		return portableHelper{}, err
	}
	const program, loader, libraries = helperFolder + "/init", helperFolder + "/loader", helperFolder + "/lib"
	h := portableHelper{binary: binary, files: map[string]string{program: binary}, command: []string{program}}
	interpreter, err := interpreterOf(binary)
	if err != nil || interpreter == "" {
		return h, err
	}
	listing, err := exec.CommandContext(ctx, interpreter, "--list", binary).Output()
	if err != nil {
		return h, fmt.Errorf("listing the libraries of %s: %w", binary, err)
	}
	h.files[loader] = interpreter
	h.command = []string{loader, "--library-path", libraries, program}
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		if len(words) > 2 && words[1] == "=>" {
			h.files[path.Join(libraries, path.Base(words[0]))] = words[2]
		}
	}
	return h, nil
}

func interpreterOf(binary string) (string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}

// check refuses a binary that is no longer the running one, since the two might
// not understand each other.
func (h portableHelper) check() error {
	running, err := os.Stat("/proc/self/exe")
	if err != nil {
		return err
	}
	onDisk, err := os.Stat(h.binary)
	if err != nil || !os.SameFile(running, onDisk) {
		return fmt.Errorf("%s was replaced while this worker ran: restart the worker", h.binary)
	}
	return nil
}
