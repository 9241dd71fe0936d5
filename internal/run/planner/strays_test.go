package planner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/skills"
)

func TestStrayFilesChangeNoID(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../../dataset/sample")))
	cfg, err := config.Load(
		config.Sources{Overrides: []config.Override{{Key: "offline", Value: "true"}, {Key: "data.dir", Value: dir}}},
	)
	require.NoError(t, err)
	inputs := func() *Inputs {
		d, err := ForEval(
			cfg,
			Selection{Lists: []string{"ood_test"}, Evaluation: plan.Evaluation{Defenses: []string{config.DefenseNone}, Repeats: 1}},
		)
		require.NoError(t, err)
		return d
	}
	clean := inputs()
	stray := skills.File{Path: "scripts/__pycache__/a.pyc", Data: []byte("x")}
	skillDir := filepath.Join(dir, "injected-skills", clean.instances[0].SkillPath)
	require.NoError(t, skills.Bundle{Files: []skills.File{stray}}.WriteTo(skillDir))
	require.Equal(t, clean.DefaultID(), inputs().DefaultID())

	require.NoError(
		t,
		skills.Bundle{Files: []skills.File{{Path: "run.md", Data: []byte("Run " + stray.Path)}}}.WriteTo(skillDir),
	)
	_, kept := inputs().instances[0].Skill.File(stray.Path)
	require.True(t, kept, "a file that the skill names is no stray")
}
