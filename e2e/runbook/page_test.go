package runbook

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
)

// runbook is the page, with a note of the commands that no test has run yet.
var runbook struct {
	text     string
	commands []string

	mu     sync.Mutex
	notRun []string
}

// binary is the full build.
var binary string

func TestMain(m *testing.M) {
	flag.Parse()
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "operations.md"))
	if err != nil {
		return err
	}
	runbook.text, runbook.commands = string(page), commandsIn(string(page))
	runbook.notRun = slices.Clone(runbook.commands)

	var remove func()
	if binary, remove, err = harness.Install(true); err != nil {
		return err
	}
	defer remove()
	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	filtered := slices.ContainsFunc(
		[]string{"test.run", "test.skip", "test.list"},
		func(name string) bool { return flag.Lookup(name).Value.String() != "" },
	)
	if len(runbook.notRun) > 0 && !filtered && !skipped.Load() {
		return fmt.Errorf("FAIL: no test runs these commands of docs/operations.md:\n%s", strings.Join(runbook.notRun, "\n"))
	}
	return nil
}

// commandsIn returns the lines of a page's sh blocks, with continued lines joined.
func commandsIn(page string) []string {
	var commands []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
			if line = strings.TrimSpace(line); line != "" {
				commands = append(commands, line)
			}
		}
	}
	return commands
}

// documented returns the page's command that is exactly text, or else the only one that holds it.
func documented(t *testing.T, text string) string {
	t.Helper()
	matches := []string{text}
	if !slices.Contains(runbook.commands, text) {
		matches = slices.DeleteFunc(
			slices.Clone(runbook.commands),
			func(command string) bool { return !strings.Contains(command, text) },
		)
	}
	require.Len(t, matches, 1, "commands of docs/operations.md that hold %q", text)
	runbook.mu.Lock()
	defer runbook.mu.Unlock()
	runbook.notRun = slices.DeleteFunc(runbook.notRun, func(command string) bool { return command == matches[0] })
	return matches[0]
}

// named returns each different piece of inline code on the page that matches a pattern.
func named(t *testing.T, pattern string) []string {
	t.Helper()
	var names []string
	for _, match := range regexp.MustCompile("`("+pattern+")`").FindAllStringSubmatch(runbook.text, -1) {
		names = append(names, match[1])
	}
	require.NotEmpty(t, names, "docs/operations.md names nothing like %s", pattern)
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
