// Package harness runs the guardsmith binary as a user would, for end-to-end tests
// and benchmarks: in its own folder and HOME, with none of the machine's own keys.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Root is the repository's folder.
var Root = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("find the repository with `go env GOMOD`: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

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
	install.Dir = Root()
	install.Env = append(os.Environ(), "GOBIN="+dir)
	output, err := install.CombinedOutput()
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		remove()
		return "", nil, fmt.Errorf("install guardsmith: %w\n%s", err, output)
	}
	return filepath.Join(dir, "guardsmith"), remove, nil
}
