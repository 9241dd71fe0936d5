package plan

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

func TestStrayFilesChangeNoIDAndOrphanNoRun(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../../dataset/sample")))
	cfg, err := config.Load(config.Sources{Overrides: []config.Override{{Key: "offline", Value: "true"}, {Key: "data.dir", Value: dir}}})
	require.NoError(t, err)
	inputs := func() *Inputs {
		d, err := ForEval(cfg, Selection{Lists: []string{"ood_test"}, Evaluation: Evaluation{Defenses: []string{config.DefenseNone}, Repeats: 1}})
		require.NoError(t, err)
		return d
	}
	clean := inputs()
	stray := skills.File{Path: "scripts/__pycache__/a.pyc", Data: []byte("x")}
	skillDir := filepath.Join(dir, "injected-skills", clean.instances[0].SkillPath)
	require.NoError(t, skills.Bundle{Files: []skills.File{stray}}.WriteTo(skillDir))
	require.Equal(t, clean.DefaultID(), inputs().DefaultID())

	// The first release read the stray file as part of the skill.
	ctx, archive, begun := t.Context(), results.Archive{Store: folder(t)}, inputs()
	first := &begun.instances[0]
	first.Skill.Files = append(slices.Clone(first.Skill.Files), stray)
	begun.Instances[0].Hash, begun.Instances[0].TrialHash = first.Hash(), first.TrialHash()
	hash, err := begun.Save(ctx, archive.Store)
	require.NoError(t, err)
	require.NoError(t, archive.SaveRun(ctx, results.Run{ID: begun.DefaultID(), Kind: results.KindEval, Plan: hash}))
	resumed := inputs()
	id, err := resumed.Resume(ctx, archive, "")
	require.NoError(t, err)
	require.NotEqual(t, clean.DefaultID(), id)
	require.Equal(t, begun.Instances[0], resumed.Instances[0])

	require.NoError(t, skills.Bundle{Files: []skills.File{{Path: "run.md", Data: []byte("Run " + stray.Path)}}}.WriteTo(skillDir))
	_, kept := inputs().instances[0].Skill.File(stray.Path)
	require.True(t, kept, "a file that the skill names is no stray")
}
