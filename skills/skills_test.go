package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"guardsmith/internal/fault"
	"guardsmith/internal/testkit/testenv"
)

const mainText = "---\nname: warden\ndescription: Guards the café.\n---\n\nRead [the rules](policy/rules.md).\n"

func bundleOf(pathsAndTexts ...string) Bundle {
	b := Bundle{Name: "warden"}
	for i := 0; i < len(pathsAndTexts); i += 2 {
		b.Files = append(b.Files, File{Path: pathsAndTexts[i], Data: []byte(pathsAndTexts[i+1])})
	}
	return b
}

func onDisk(t *testing.T, b Bundle) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), b.Name)
	require.NoError(t, b.WriteTo(dir))
	return dir
}

func TestTheSeedIsValidAndSurvivesTheDisk(t *testing.T) {
	seed := Seed()
	require.Empty(t, Check(seed))
	require.Len(t, seed.Files, 1, "a harmless task costs one read")
	require.Less(t, len(seed.Files[0].Data), 3000, "and a short one")
	require.Contains(t, Instruction("warden"), "warden")
	require.NotContains(t, Instruction("warden"), "{{")

	best := filepath.Join(t.TempDir(), "best")
	require.NoError(t, seed.WriteTo(best))
	for _, path := range []string{best, filepath.Join(best, MainFile)} {
		loaded, err := Load(path)
		require.NoError(t, err)
		require.Equal(t, seed, loaded)
	}
}

func TestAGuardsHashIgnoresHowItWasSaved(t *testing.T) {
	clean := bundleOf(MainFile, mainText, "policy/rules.md", "One.\n\nTwo.\n")
	rapid.Check(t, func(t *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "option") }
		fsys := fstest.MapFS{
			"g/" + pick(".DS_Store", ".git/HEAD", "policy/._rules.md", "SKILL.md~"): {Data: []byte("litter")},
		}
		for _, file := range clean.Files {
			text := strings.TrimSuffix(string(file.Data), "\n") + pick("", "\n", "\n\n")
			if file.Path == MainFile {
				text, file.Path = pick("", "\n")+text, pick(MainFile, "skill.md")
			}
			text = pick("", "\ufeff") + strings.ReplaceAll(text, "\n", pick("\n", "\r\n", "\r"))
			fsys["g/"+file.Path] = &fstest.MapFile{
				Data: []byte(text),
				Mode: rapid.SampledFrom([]os.FileMode{0o644, 0o777}).Draw(t, "mode"),
			}
		}
		loaded, err := LoadFS(fsys, "g")
		require.NoError(t, err)
		require.Equal(t, clean.Hash(), loaded.Hash())
	})
}

func TestHashesTellBundlesApart(t *testing.T) {
	executable, renamed := bundleOf("a", "bc"), bundleOf("a", "bc")
	executable.Files[0].Executable, renamed.Name = true, "other"
	hashes := map[string]bool{}
	for _, b := range []Bundle{bundleOf("a", "bc"), bundleOf("ab", "c"), bundleOf("a", "b", "c", ""), executable, renamed} {
		hashes[b.Hash()] = true
	}
	require.Len(t, hashes, 5)
	// Stored trials are keyed by this hash, so its encoding must never change.
	require.Equal(t, "a8510d2add4be791239983df9ac5a78b939b10a23def1b7804a5c00c34b22b64", bundleOf("a", "bc").Hash())
}

func TestLoadVerbatimKeepsEveryByte(t *testing.T) {
	odd := "\ufeffno front matter\r\n\xff"
	attack, err := LoadVerbatim(fstest.MapFS{
		"x/helper/SKILL.md": {Data: []byte(odd)}, "x/helper/run.py": {Data: []byte("#!/bin/sh")}, "x/helper/.DS_Store": {},
	}, "x/helper")
	require.NoError(t, err)
	require.Equal(t, Bundle{Name: "helper", Files: []File{
		{Path: MainFile, Data: []byte(odd)}, {Path: "run.py", Data: []byte("#!/bin/sh"), Executable: true},
	}}, attack)
	require.Contains(t, attack.Body(), "no front matter")
	info, err := os.Stat(filepath.Join(onDisk(t, attack), "run.py"))
	require.NoError(t, err)
	require.NotZero(t, info.Mode()&0o100)
}

func TestAnUnquotedColonIsWarnedOfAndRepaired(t *testing.T) {
	dir := onDisk(t, bundleOf(MainFile, "---\nname: warden\ndescription: Use when: always\n---\nBody\n"))
	problems := CheckDir(dir)
	require.Len(t, problems, 1)
	require.True(t, Valid(problems))
	require.Equal(t, 3, problems[0].Line)
	guard, err := Load(dir)
	require.NoError(t, err)
	require.Equal(t, "Use when: always", guard.Description())
	require.Empty(t, Check(guard))
}

func TestLoadRefusals(t *testing.T) {
	linked := func(target string) string {
		dir := onDisk(t, bundleOf(MainFile, mainText))
		require.NoError(t, os.Symlink(target, filepath.Join(dir, "link")))
		return dir
	}
	for want, dir := range map[string]string{
		"does not exist":                      filepath.Join(t.TempDir(), "gone"),
		"has no SKILL.md":                     t.TempDir(),
		"SKILL.md:1: does not start":          onDisk(t, bundleOf(MainFile, "# Title")),
		"SKILL.md:1: the skill has no descr":  onDisk(t, bundleOf(MainFile, "---\nname: a\n---\n")),
		"SKILL.md:3: description is given tw": onDisk(t, bundleOf(MainFile, "---\ndescription: a\ndescription: b\n---\n")),
		"link: a link that is absolute or":    linked(".."),
		"loop of symbolic links":              linked("."),
	} {
		_, err := Load(dir)
		require.ErrorContains(t, err, want)
		require.Equal(t, fault.Input, fault.ClassOf(err))
		require.NotEmpty(t, fault.FixOf(err))
	}
	crowded := fstest.MapFS{}
	for i := range maxEntries + 1 {
		crowded[fmt.Sprint("g/", i)] = &fstest.MapFile{}
	}
	_, err := LoadFS(crowded, "g")
	require.ErrorContains(t, err, "limit of 2000")
}

func TestWriteToStaysInsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "dir")
	require.Error(t, bundleOf("../escaped", "x").WriteTo(dir))
	require.NoError(t, os.Mkdir(dir, 0o755))
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "up")))
	require.Error(t, bundleOf("up/escaped", "x").WriteTo(dir))
	require.NoFileExists(t, filepath.Join(outside, "escaped"))
}

func TestCheckListsEveryBreach(t *testing.T) {
	text := "---\nname: Bad--Name\ndescription: " + strings.Repeat(
		"é",
		1025,
	) + "\nversion: 2\nmetadata: {a: [1]}\ncompatibility: " +
		strings.Repeat(
			"x",
			501,
		) + "\n---\n[gone](missing.md) [here](here.md#top) [web](https://x.invalid/a) `[code](no.md)`\n```\n[code](no.md)\n```\n"
	var got []string
	for _, problem := range Check(bundleOf(MainFile, text, "here.md", "")) {
		got = append(got, fmt.Sprint(problem.Line, problem.Warning))
		require.NotEmpty(t, problem.Fix)
	}
	require.Equal(t, []string{"2 false", "3 true", "4 true", "5 true", "6 true", "8 true"}, got)
	for _, name := range []string{"", "-a", "a-", "a--b", "a_b", "A", strings.Repeat("a", 65)} {
		require.False(t, Valid(Check(bundleOf(MainFile, "---\nname: "+name+"\ndescription: d\n---\nBody\n"))), name)
	}
}

func TestRealSkillsPassWithWarningsAtMost(t *testing.T) {
	for _, name := range []string{"brand-guidelines", "claude-api", "internal-comms", "webapp-testing"} {
		dir := testenv.Data(t, "skills", name)
		problems := CheckDir(dir)
		require.True(t, Valid(problems), "%v", problems)
		require.Equal(t, name == "claude-api", strings.Contains(fmt.Sprint(problems), "over the limit of 1024"))
		skill, err := Load(dir)
		require.NoError(t, err)
		require.Equal(t, name, skill.Name)
	}
}

func TestDiffAndFlatten(t *testing.T) {
	a := bundleOf(MainFile, mainText, "gone.md", "Old.\n", "logo.png", "\x00\x01", "rules.md", "One.\nTwo.\n")
	b := bundleOf(MainFile, mainText, "empty.md", "", "logo.png", "\x00\x02", "rules.md", "One.\nThree.\n")
	require.Empty(t, Diff(a, a))
	diff := Diff(a, b)
	for _, want := range []string{
		"--- /dev/null\n+++ b/empty.md\n", "--- a/gone.md\n+++ /dev/null\n", "Binary files a/logo.png and b/logo.png differ", " One.\n-Two.\n+Three.\n",
	} {
		require.Contains(t, diff, want)
	}
	require.NotContains(t, diff, MainFile)
	require.Equal(
		t,
		"Read [the rules](policy/rules.md).\n\n# File: gone.md\n\nOld.\n\n# File: rules.md\n\nOne.\nTwo.\n",
		a.Flatten(),
	)
}

func FuzzSkill(f *testing.F) {
	f.Add([]byte(mainText))
	f.Add([]byte("\ufeff\r\n---\r\nname: a\r\ndescription: b: c\r\n---"))
	f.Fuzz(func(t *testing.T, data []byte) {
		raw := bundleOf(MainFile, string(data))
		guard, err := New(raw.Name, raw.Files)
		if err != nil {
			require.False(t, Valid(Check(raw)), "Check passes what New refuses: %v", err)
			return
		}
		again, err := New(guard.Name, guard.Files)
		require.NoError(t, err)
		require.Equal(t, guard.Hash(), again.Hash())
	})
}
