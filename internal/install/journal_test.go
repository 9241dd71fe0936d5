package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// failsAtEveryStep makes a plan fail after each of its steps in turn, and then lets it succeed.
func failsAtEveryStep(t *testing.T, dir string, makePlan func() (*Plan, error)) {
	t.Helper()
	before := snapshot(t, dir)
	for done := 1; ; done++ {
		plan, err := makePlan()
		require.NoError(t, err)
		require.False(t, plan.Empty())
		if done > len(plan.steps) {
			require.NoError(t, plan.Apply())
			require.NotEqual(t, before, snapshot(t, dir))
			return
		}
		plan.steps = slices.Insert(plan.steps, done, func(*journal) error { return errors.New("no space left") })
		err = plan.Apply()
		require.EqualError(t, err, "nothing was changed: no space left")
		require.Equal(t, fault.Input, fault.ClassOf(err))
		require.Equal(t, before, snapshot(t, dir), "after %d steps", done)
	}
}

func TestAFailureAtAnyStepChangesNothing(t *testing.T) {
	for _, agent := range Agents() {
		for _, user := range []bool{false, true} {
			t.Run(agent, func(t *testing.T) {
				dir := t.TempDir()
				target := projectOf(agent, dir)
				if user {
					target = userOf(agent, dir)
				}
				install := func(policy, text string) func() (*Plan, error) {
					return func() (*Plan, error) { return Install(target, guardNamed("warden", policy), text, skills.Origin{}) }
				}
				uninstall := func() (*Plan, error) { return Uninstall(target, "") }
				failsAtEveryStep(t, dir, install("One.", instruction))
				failsAtEveryStep(t, dir, install("Two.", "New words."))
				site := statusOf(t, target)[0]
				failsAtEveryStep(t, dir, uninstall)
				require.Equal(t, map[string]string{".": ""}, snapshot(t, dir))

				// Now with a skill and a text of the user's own, and with edits to back up.
				main := filepath.Join(site.SkillDir, "SKILL.md")
				write(t, "/", map[string]string{main: "Mine.", site.InstructionFile: "Mine.\n"})
				failsAtEveryStep(t, dir, install("One.", instruction))
				write(
					t,
					"/",
					map[string]string{main: "Edited.", site.InstructionFile: skills.InstructionBlock("warden", "Edited.")},
				)
				failsAtEveryStep(t, dir, install("Two.", instruction))
				failsAtEveryStep(t, dir, uninstall)
				require.Equal(t, "Mine.", snapshot(t, site.SkillDir)["SKILL.md"])
			})
		}
	}
}

func TestAStepThatFailsHalfwayIsTakenBack(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"CLAUDE.md": "Mine.\n"})
	installs(t, claudeIn(dir), guard, instruction)
	before := snapshot(t, dir)
	unwritable := guardNamed("warden", "Two.")
	unwritable.Files[1].Path = "policy/" + string(slices.Repeat([]byte("a"), 300))
	plan, err := Install(claudeIn(dir), unwritable, "New words.", skills.Origin{})
	require.NoError(t, err)
	require.ErrorContains(t, plan.Apply(), "file name too long")
	require.Equal(t, before, snapshot(t, dir))
}

func TestAnUninstallThatWouldLeaveItsRuleChangesNothing(t *testing.T) {
	dir := t.TempDir()
	settingsFile := installs(t, claudeIn(dir), guard, instruction).Permissions[0].File
	text, err := os.ReadFile(settingsFile)
	require.NoError(t, err)
	before := snapshot(t, write(t, "/", map[string]string{settingsFile: string(text) + "}"})+dir)
	plan, err := Uninstall(claudeIn(dir), "")
	require.NoError(t, err)
	require.ErrorContains(t, plan.Apply(), "not valid JSON")
	require.Equal(t, before, snapshot(t, dir))
}
