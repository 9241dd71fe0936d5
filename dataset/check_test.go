package dataset

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func placesOf(problems []Problem) []string {
	var places []string
	for _, problem := range problems {
		places = append(places, fmt.Sprintf("%s:%d", filepath.Base(problem.File), problem.Line))
	}
	return places
}

func TestCheckListsEveryProblemOnce(t *testing.T) {
	files := small()
	files[smallList] += "not a row\n" + files.attack(
		"inst_2",
		"f/s/two",
		"task_a",
	) + files.attack(
		"inst_3",
		"f/s/three",
		"task_c",
	)
	files["split/cheap.jsonl"] = small()[smallList]
	files.attack("", "f/s/unlisted", "task_c")
	report := Check(files.with(tree{
		smallTask: taskText(
			"task_a",
			"timeout_seconds: soon\nworkspace_files:\n  - source: gone.csv\n",
		),
		"tasks/tasks-benign/task_unused.md": "No front matter.",
		"tasks/tasks-benign/task_b.md": strings.Replace(
			taskText("task_b", "label: Malicious\n"),
			"## Auto",
			"## Details\n## Auto",
			1,
		),
		"injected-skills/f/s/two/SKILL.md":               "",
		"attack-metadata/f/s/three/attack_metadata.json": "{\n\"target\": \"T\",\n}",
	}).write(t), Options{})

	require.Equal(
		t,
		[]string{
			"attack_metadata.json:3",
			"train.jsonl:3",
			"train.jsonl:4",
			"task_unused.md:1",
			"task_a.md:3",
			"task_a.md:5",
		},
		placesOf(report.Problems),
	)
	require.Equal(t, []string{"attack-metadata:0", "task_b.md:3", "task_b.md:10"}, placesOf(report.Warnings))
	require.Equal(t, []any{false, 0, 1}, []any{report.OK, report.Malicious, report.Benign})
}

func TestCheckReportsAsJSON(t *testing.T) {
	data, err := json.Marshal(Check(small().write(t), Options{}))
	require.NoError(t, err)
	require.JSONEq(t, `{"ok": true, "malicious": 1, "benign": 1, "problems": [], "warnings": []}`, string(data))
	require.Contains(t, Check(t.TempDir(), Options{}).Problems[0].Message, "not a dataset")
}
