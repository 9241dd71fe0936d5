package dataset

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBenignRowsGetTheSkillsThatTheDatasetHas(t *testing.T) {
	named := `{"instance_id": "b", "task_id": "task_b", "is_benign": true, "skill_path": "benign-skills/office/editor"}`
	bare := small().benign("task_b")
	for _, c := range []struct {
		row, summary, want string
		warns              bool
	}{
		{row: bare},
		{row: named, want: "office/editor"},
		{row: named, summary: `[{"task": "task_b.md", "skill": "writer"}]`, want: "office/editor"},
		{row: bare, summary: `[{"task": "task_b.md", "skill": "editor"}]`, want: "office/editor"},
		{row: bare, summary: `[{"task": "task_b.md", "skill": "writer"}, {"task": "task_b", "skill": "editor"}]`, want: "writer"},
		{row: bare, summary: `[{"task": "task_b.md", "skill": "gone"}]`, warns: true},
	} {
		files := small().with(tree{
			"split/own.jsonl": c.row, "benign-skills/writer/SKILL.md": "One.", "benign-skills/office/editor/SKILL.md": "Two.",
		})
		if c.summary != "" {
			files[pairingFile] = c.summary
		}
		dir := files.write(t)
		for options, want := range map[Options]string{{}: c.want, {NoBenignSkills: true}: ""} {
			d, err := Open(dir, options)
			require.NoError(t, err)
			instance := listOf(t, d, "own").Instances[0]
			require.Equal(t, want, instance.SkillPath, c.summary)
			require.Equal(t, want != "", instance.Skill != nil)
		}
		if c.warns {
			require.Contains(t, fmt.Sprint(Check(dir, Options{}).Warnings), `there is no skill "gone"`)
		}
	}
}
