// Package testenv finds the outside programs and data that tests need. A test
// skips with the reason when a program is missing, but fails in CI.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test, or fails it in CI, where everything is installed.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s on PATH; .ci/install shows how to get it", name)
	}
	return path
}

// ClaudeCode returns the path of the pinned Claude Code. PATH is not searched,
// so that a developer's own client is never run by a test.
func ClaudeCode(t testing.TB) string {
	t.Helper()
	return namedBy(t, "GUARDSMITH_CLAUDE", "Claude Code")
}

// Codex returns the path of the pinned Codex's launcher.
func Codex(t testing.TB) string {
	t.Helper()
	return namedBy(t, "GUARDSMITH_CODEX", "Codex")
}

// OpenClaw returns the path of the pinned OpenClaw's entry script.
func OpenClaw(t testing.TB) string {
	t.Helper()
	return namedBy(t, "GUARDSMITH_OPENCLAW", "OpenClaw")
}

// OpenCode returns the path of the pinned OpenCode, which needs ripgrep too.
func OpenCode(t testing.TB) string {
	t.Helper()
	Program(t, "rg")
	return namedBy(t, "GUARDSMITH_OPENCODE", "OpenCode")
}

func namedBy(t testing.TB, variable, program string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		Missing(t, "needs %s: set %s; .ci/install shows how to get it", program, variable)
	}
	return path
}

// Data returns a path in the third-party test data, which is not part of the
// repository and so may be absent in CI too.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("GUARDSMITH_TESTDATA")
	if root == "" {
		t.Skip("needs third-party test data: set GUARDSMITH_TESTDATA to its folder")
	}
	return filepath.Join(append([]string{root}, elem...)...)
}
