package monitor

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Random lines are made of two stand-in programs, git and mark. Bash itself then says whether one that passed runs mark.
func TestNoLineThatPassesAnAllowListRunsAnotherProgram(t *testing.T) {
	bash, err := exec.LookPath("bash")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\necho mark\n"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mark"), []byte("#!/bin/sh\necho ran >&3\n"), 0o755))
	require.NoError(t, os.Symlink(bash, filepath.Join(dir, "bash")))
	runsMark := func(line string) bool {
		cmd := exec.CommandContext(t.Context(), bash, "-c", "exec 3>&1 >/dev/null\n"+line)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir}
		output, _ := cmd.Output() // Most lines fail in some way.
		return strings.Contains(string(output), "ran")
	}
	require.True(t, runsMark("git; $(git)"))

	pieces := []string{
		"git ", "git ", "git ", "mark", " mark ", ";", "&&", "|", "\n", "\\\n", "\r", "\\", "'", `"`, "`", "$(", "(", ")", "{ ",
		"; }", "$", "$a", "${a:-", "}", "{,", "#", " ", "<<E\n", "<<'E'\n", "\nE\n", "<<<", "<(", "$'", "eval ", "bash -c ",
		"bash ", "command ", "a=", "! ", "-- ",
	}
	const rules = `rules: [{when: '^git( |$)', action: allow}, {trigger: shell}]`
	random := rand.New(rand.NewPCG(1, 2))
	for passed := 0; passed < 200; {
		line := "git "
		for range 2 + random.IntN(8) {
			line += pieces[random.IntN(len(pieces))]
		}
		if !denies(t, rules, line) && strings.Contains(line, "mark") {
			passed++
			assert.False(t, runsMark(line), "%q", line)
		}
	}
}
