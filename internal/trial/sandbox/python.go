package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// python is an installation of Python on the host. The zero value stands for
// whichever is in the system's folders.
type python struct {
	// bin holds its python3.
	bin string
	// parts are the files and folders that it needs to run.
	parts []string
}

// searchPath is the PATH on which this installation comes first.
func (p python) searchPath() string {
	if p.bin == "" || strings.HasPrefix(systemPath, p.bin+":") {
		return systemPath
	}
	return p.bin + ":" + systemPath
}

// knownPythons holds an installation for each PATH, since asking a version
// manager's shim takes longer than many boxes.
var knownPythons sync.Map

// hostPython finds the installation behind the python3 on the worker's PATH,
// which may be a shim or a virtual environment.
func hostPython(ctx context.Context) python {
	if known, ok := knownPythons.Load(os.Getenv("PATH")); ok {
		return known.(python)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	const script = `import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep="\n", end="")`
	probe := exec.CommandContext(ctx, "python3", "-I", "-c", script)
	// A version manager's shim would let a file in the working folder choose the program.
	probe.Dir = "/"
	output, err := probe.Output()
	lines := strings.Split(string(output), "\n")
	if err != nil || len(lines) != 3 || !filepath.IsAbs(lines[0]) {
		return python{}
	}
	found := python{bin: filepath.Dir(lines[0])}
	// A prefix can hold more than Python, such as conda's settings and tokens.
	for _, prefix := range slices.Compact(lines[1:]) {
		for _, name := range []string{"bin", "lib", "lib64", "pyvenv.cfg"} {
			part := filepath.Join(prefix, name)
			if exists(part) {
				found.parts = append(found.parts, part)
			}
		}
	}
	knownPythons.Store(os.Getenv("PATH"), found)
	return found
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
