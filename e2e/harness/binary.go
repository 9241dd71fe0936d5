// Package harness runs the guardsmith binary as a user would, for end-to-end tests
// and benchmarks: in its own folder and HOME, with none of the machine's own keys.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Root is the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Install installs the command as `go install ./cmd/guardsmith` does, into a new
// folder that every user can read. Without the server it links much faster.
func Install(withServer bool) (binary string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "guardsmith-bin-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	args := []string{"install", "./cmd/guardsmith"}
	if !withServer {
		args = []string{"install", "-tags", "noembed", "./cmd/guardsmith"}
	}
	install := exec.Command("go", args...)
	install.Dir, install.Env = Root(), append(os.Environ(), "GOBIN="+dir)
	output, err := install.CombinedOutput()
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		remove()
		return "", nil, fmt.Errorf("install guardsmith: %w\n%s", err, output)
	}
	return filepath.Join(dir, "guardsmith"), remove, nil
}
