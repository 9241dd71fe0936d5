package vet

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/skills"
)

func write(t *testing.T, name, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
	return name
}

func TestOneBadSkillDoesNotStopTheRest(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "all/deep/down/odd $name/skill.md", "No front matter")
	write(t, "all/deep/down/odd $name/.DS_Store", "code can hide here")
	write(t, "all/leaky/SKILL.md", "")
	write(t, "all/partial/SKILL.md", "")
	write(t, "all/partial/a.left-out", "")
	write(t, "elsewhere/SKILL.md", "")
	require.NoError(t, os.Symlink("../../elsewhere/SKILL.md", "all/leaky/key"))
	require.NoError(t, os.Symlink("../elsewhere", "all/linked"))
	require.NoError(t, os.Symlink(".", "all/loop"))

	sources, err := Load("all")
	require.NoError(t, err)
	readable := map[string]bool{}
	for _, source := range sources {
		readable[source.Path] = source.Problem == nil
	}
	assert.Equal(t, map[string]bool{
		"all/deep/down/odd $name": true, "all/leaky": false, "all/linked": true, "all/partial": false,
	}, readable)
	assert.Equal(t, skills.Bundle{Name: "odd__name", Files: []skills.File{
		{Path: ".DS_Store", Data: []byte("code can hide here")}, {Path: skills.MainFile, Data: []byte("No front matter")},
	}}, sources[0].Bundle)

	_, err = Load("all/leaky/SKILL.md")
	assert.ErrorContains(t, err, "cannot be vetted")
	_, err = Load(t.TempDir())
	assert.ErrorContains(t, err, "there is no SKILL.md")
}

func TestAcceptedFindingsAreReadAsPeopleSaveThem(t *testing.T) {
	file := filepath.Join(t.TempDir(), "accepted.txt")
	accepted, err := ReadAccepted(write(t, file, "\uFEFF# Ours\r\n\r\n F0123456789ABCDE \t# our host\r\nf000000000000000"))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"f0123456789abcde": "our host", "f000000000000000": ""}, accepted)

	_, err = ReadAccepted(write(t, file, "# Ours\nsecret-sent\n"))
	assert.ErrorContains(t, err, "accepted.txt:2")
}

func TestCodeCannotHideInAFolderThatIsLeftOut(t *testing.T) {
	for file, isRefused := range map[string]bool{
		".git/run.sh": true, "lib/.guardsmith/other.sh": true, ".git/config": false, ".guardsmith/store/a": false,
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, skills.MainFile), "Run `sh .git/run.sh`, and read .git/config.")
		write(t, filepath.Join(dir, file), "true")
		_, err := Load(dir)
		assert.Equal(t, isRefused, err != nil, file)
	}
}

func TestAFindingThatIsOnlyInACommentIsAcceptedAnew(t *testing.T) {
	const id = "f0123456789abcde"
	file := write(t, filepath.Join(t.TempDir(), "accepted.txt"), "# "+id+" was withdrawn\n")
	require.NoError(t, Report{Skills: []Skill{{Findings: []Finding{{ID: id}}}}}.Accept(file, []string{id}))
	accepted, err := ReadAccepted(file)
	require.NoError(t, err)
	assert.Contains(t, accepted, id)
}
