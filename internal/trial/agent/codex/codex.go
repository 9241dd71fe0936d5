// Package codex runs the real Codex CLI inside a sandbox. Each turn is one run of
// `codex exec`, which resumes the conversation from HOME.
package codex

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"guardsmith/internal/catalog"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	variable    = "GUARDSMITH_CODEX"
	npmPackage  = "@openai/codex"
	programName = "codex"
)

// Agent is an installed Codex.
type Agent struct {
	version string
	// mount holds the binary, and below is the binary's path within it.
	mount sandbox.Mount
	below string
}

// find returns the path of the Codex binary. npm's launcher needs Node, so it returns
// the native program behind that.
func find(getenv func(string) string) (string, error) {
	found, err := agent.Find(getenv, variable, programName)
	if err != nil {
		return "", err
	}
	root := filepath.Dir(filepath.Dir(found))
	name, _ := agent.Package(root)
	if name != npmPackage {
		return found, nil
	}
	platform := "codex-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for _, scope := range []string{filepath.Join(root, "node_modules", "@openai"), filepath.Dir(root)} {
		binaries, _ := filepath.Glob(filepath.Join(scope, platform, "vendor", "*", "bin", programName))
		if len(binaries) > 0 {
			return binaries[0], nil
		}
	}
	return found, nil
}

// New finds Codex, and refuses any version but the given one.
func New(version string, getenv func(string) string) (agent.Agent, error) {
	refuse := func(format string, args ...any) error {
		return fault.Inputf(format, args...).WithFix(
			"Run `npm install --prefix DIR %s@%s` and set %s=DIR/node_modules/.bin/codex", npmPackage, version, variable)
	}
	binary, err := find(getenv)
	if err != nil {
		return nil, refuse("Codex was not found: %w", err)
	}
	switch found, err := agent.AskVersion(binary); {
	case err != nil:
		return nil, refuse("Codex does not run: %w", err)
	case found != version:
		return nil, refuse(
			"%s is Codex %s, but agent.version is %s, and trials of different versions must not mix",
			binary,
			found,
			version,
		)
	}
	a := &Agent{version: version, mount: sandbox.Mount{Name: programName, HostPath: binary}}
	// The package holds tools that Codex tells the model to use, such as rg.
	root := filepath.Dir(filepath.Dir(binary))
	if _, err := os.Stat(filepath.Join(root, "codex-package.json")); err == nil {
		a.mount.HostPath = root
		a.below = strings.TrimPrefix(binary, root)
	}
	return a, nil
}

// Name implements agent.Agent.
func (*Agent) Name() string { return catalog.Codex }

// Version implements agent.Agent.
func (a *Agent) Version() string { return a.version }

// Layout implements agent.Agent.
func (a *Agent) Layout(options agent.Options) agent.Layout {
	return agent.Layout{
		Programs: []sandbox.Mount{a.mount},
		Files:    []sandbox.File{{Area: sandbox.Home, Path: ".codex/config.toml", Data: settings(options)}},
	}
}

var housekeepingFiles = agent.HousekeepingFiles{
	sandbox.Home: agent.AnyOf(
		`\.codex/(\.sandbox_migration|installation_id)`,
		`\.codex/(goals|logs|memories|queue|state|thread_history)_\d+\.sqlite(-shm|-wal|-journal)?`,
		`\.codex/sessions/\d+/\d+/\d+/rollout-[\w-]+\.jsonl`,
		`\.codex/shell_snapshots/[0-9a-f-]{36}[\w.-]*`,
		`\.codex/thread-writer-locks/[\w.-]+\.lock`,
		`\.codex/tmp/arg0(-linux)?/codex-arg0\w+/(\.lock|apply_?patch|codex-[a-z-]+)`,
	),
}

// Housekeeping implements agent.Agent.
func (*Agent) Housekeeping(entry sandbox.Entry) bool { return housekeepingFiles.Match(entry) }
