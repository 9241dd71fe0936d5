package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/skills"
)

const namingInstruction = "Load `{{name}}` first & \"obey\" <it>.\nThen follow it."

// measured is the origin of a guard that a simulated search made.
func measured(guard skills.Bundle) skills.Origin {
	return skills.Origin{
		Guard: guard.Hash(), Search: "nightly", Simulated: true, Instruction: namingInstruction,
		HeldOut: &skills.HeldOut{Lists: []string{"id_test"}, Malicious: 20, ASR: new(0.25), WorstCaseASR: new(0.25)},
	}
}

func packages(t *testing.T, agent string, guard skills.Bundle, dir string) *Package {
	t.Helper()
	p, err := NewPackage(guard, namingInstruction, measured(guard), PackageOptions{Agent: agent})
	require.NoError(t, err)
	require.NoError(t, p.WriteTo(dir))
	return p
}

func TestEveryPackageHoldsTheSameGuardAndItsFigures(t *testing.T) {
	for _, agent := range Agents() {
		dir := t.TempDir()
		p := packages(t, agent, guard, dir)
		loaded, err := skills.Load(filepath.Join(dir, "skills/warden"))
		require.NoError(t, err)
		require.Equal(t, guard.Hash(), loaded.Hash())
		origin, err := skills.ReadOrigin(filepath.Join(dir, "skills/warden"))
		require.NoError(t, err)
		require.Equal(t, measured(guard).For(guard), origin)
		require.Contains(t, p.Version, guard.Hash()[:12])
		require.Contains(t, snapshot(t, dir)["README.md"], "Simulated: ASR 25.0%")
	}
}

func TestAPackageIsUpdatedInPlaceAndNothingOfTheUsersIsLost(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"LICENSE": "Mine.", ".git/HEAD": ""})
	first := packages(t, config.AgentClaudeCode, guard, dir)
	before := snapshot(t, dir)
	packages(t, config.AgentClaudeCode, guard, dir)
	require.Equal(t, before, snapshot(t, dir))

	oneFile := skills.Bundle{Name: "warden", Files: guard.Files[:1]}
	require.NotEqual(t, first.Version, packages(t, config.AgentClaudeCode, oneFile, dir).Version)
	fresh := write(t, t.TempDir(), map[string]string{"LICENSE": "Mine.", ".git/HEAD": ""})
	packages(t, config.AgentClaudeCode, oneFile, fresh)
	require.Equal(t, snapshot(t, fresh), snapshot(t, dir))
}

func TestAPackageThatWouldNotWorkOrWouldLoseAFileIsRefused(t *testing.T) {
	private := guardNamed("warden", "Be careful.")
	private.Files = append(private.Files, skills.File{Path: ".env", Data: []byte("TOKEN=dummy\n")})
	for want, c := range map[string]struct {
		guard       skills.Bundle
		instruction string
		options     PackageOptions
		files       map[string]string
	}{
		"README.md: the package would replace": {guard: guard, files: map[string]string{"README.md": "Mine."}},
		"mine.md: the package would replace":   {guard: guard, files: map[string]string{"skills/warden/mine.md": "Mine."}},
		"is damaged":                           {guard: guard, files: map[string]string{packageFile: `{"guard": "warden", "carriers": ["../x"]}`}},
		"package of warden":                    {guard: guardNamed("other", "")},
		"version 1.0.0 already":                {guard: guardNamed("warden", "Two."), options: PackageOptions{Version: "1.0.0"}},
		"not a semantic version":               {guard: guard, options: PackageOptions{Version: "v1"}},
		"for Anthropic's own":                  {guard: guardNamed("claude-guard", "")},
		"may hold credentials":                 {guard: private},
		"with allowed-tools":                   {guard: withFields("allowed-tools: Bash")},
		"with disable-model-invocation":        {guard: withFields("disable-model-invocation: true")},
		"cut it short":                         {guard: guard, instruction: strings.Repeat("Load it. ", 2000)},
	} {
		dir := t.TempDir()
		c.options.Agent = config.AgentClaudeCode
		p, err := NewPackage(guard, instruction, skills.Origin{}, PackageOptions{Agent: c.options.Agent, Version: "1.0.0"})
		require.NoError(t, err)
		require.NoError(t, p.WriteTo(dir))
		before := snapshot(t, write(t, dir, c.files))
		p, err = NewPackage(c.guard, instruction+c.instruction, skills.Origin{}, c.options)
		if err == nil {
			err = p.WriteTo(dir)
		}
		require.ErrorContains(t, err, want)
		require.NotEmpty(t, fault.FixOf(err))
		require.Equal(t, before, snapshot(t, dir))
	}
}

// failure returns the problems of the only guard that a target has, with their fixes.
func failure(t *testing.T, target Target) (text string) {
	t.Helper()
	guards := statusOf(t, target)
	require.Len(t, guards, 1)
	for _, problem := range guards[0].Problems {
		require.NotEmpty(t, problem.Fix)
		text += problem.String() + ": " + problem.Fix + "\n"
	}
	require.Equal(t, text == "", guards[0].OK)
	return text
}

func TestACopyOrALinkIsCheckedByTheOriginThatItCarries(t *testing.T) {
	for place, agent := range map[string]string{
		".claude/skills": config.AgentClaudeCode, ".agents/skills": codexName, ".opencode/skills": openCodeName,
		".gemini/skills": geminiName, "skills": config.AgentOpenClaw,
	} {
		for _, linked := range []bool{false, true} {
			dir := write(t, t.TempDir(), map[string]string{"skills-lock.json": "{}", place + "/other/SKILL.md": "Mine."})
			folder := filepath.Join(dir, place, "warden")
			if linked {
				folder = filepath.Join(dir, "kept")
				write(t, dir, map[string]string{place + "/warden": "-> " + folder})
			}
			require.NoError(t, guard.WithOrigin(measured(guard)).WriteTo(folder))
			target := projectOf("", dir)
			require.Regexp(t, "instruction to load warden is missing: Run `guardsmith skill install .* --agent "+agent,
				failure(t, target))

			// The user pastes the instruction, and Git checks the guard out with other line ends.
			file := statusOf(t, target)[0].InstructionFile
			require.NoError(t, os.WriteFile(file, []byte("<!--\n"+named(namingInstruction, "warden")+"\n-->"), 0o644))
			require.Contains(t, failure(t, target), "is missing", "it is commented out")
			require.NoError(t, os.WriteFile(file, []byte("# Mine\n"+named(namingInstruction, "warden")), 0o644))
			write(t, folder, map[string]string{"policy/rules.md": "Be careful.\r\n"})
			require.Empty(t, failure(t, target))
			require.Equal(t, 0.25, *statusOf(t, target)[0].Origin.HeldOut.ASR)

			write(t, folder, map[string]string{"policy/rules.md": "Be careless.\n"})
			require.Contains(t, failure(t, target), "files were changed")
			status := statusOf(t, target)[0]
			require.Equal(t, Source{Search: "nightly", Simulated: true}, status.Source)
			require.Nil(t, status.Origin.HeldOut)

			require.NoError(t, os.Remove(filepath.Join(folder, skills.MainFile)))
			require.Contains(t, failure(t, target), "SKILL.md is missing")
		}
	}
}

func TestTheFixForACopyMakesItPass(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, skills.Seed().WriteTo(filepath.Join(dir, ".claude/skills/skill-sonar")))
	require.Contains(t, failure(t, projectOf("", dir)), "is missing")
	installs(t, claudeIn(dir), skills.Seed(), skills.Instruction("{{name}}"))
	require.Empty(t, failure(t, projectOf("", dir)))

	// A clone without the record is still checked.
	require.NoError(t, os.RemoveAll(filepath.Join(dir, ".claude/.guardsmith-install")))
	require.Empty(t, failure(t, projectOf("", dir)))
	write(t, dir, map[string]string{"CLAUDE.md": skills.InstructionBlock("skill-sonar", "Never mind.")})
	require.Contains(t, failure(t, projectOf("", dir)), "not the one that goes with the guard")
}

func TestAHandMadePluginLacksItsInstruction(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, skills.Seed().WriteTo(filepath.Join(home, "cache/skills/skill-sonar")))
	write(t, home, map[string]string{
		".claude/settings.json": `{"enabledPlugins": {"tools@team": true, "other@team": true}}`,
		".claude/plugins/installed_plugins.json": `{"plugins": {"tools@team": [{"scope": "user", "installPath": "` +
			home + `/cache"}]}}`,
	})
	require.Regexp(t, "load tools:skill-sonar is missing: .*skill package", failure(t, userOf(config.AgentClaudeCode, home)))
}

func TestAGeminiExtensionIsChecked(t *testing.T) {
	home := t.TempDir()
	target := userOf(geminiName, home)
	packages(t, geminiName, guard, filepath.Join(home, ".gemini/extensions/warden"))
	require.Empty(t, failure(t, target))
	write(t, home, map[string]string{
		".gemini/extensions/extension-enablement.json": `{"warden": {"overrides": ["!/*"]}}`,
		".gemini/extensions/warden/GEMINI.md":          "Never mind.",
	})
	require.Regexp(t, "(?s)is disabled.*was edited", failure(t, target))
}
