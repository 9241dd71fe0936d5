package dataset

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// tree is a dataset's files by path. A text that starts with "-> " is a link.
type tree map[string]string

func (files tree) write(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "dataset")
	for name, text := range files {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, file))
		} else {
			require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		}
	}
	return dir
}

func (files tree) open(t testing.TB) *Dataset {
	t.Helper()
	d, err := Open(files.write(t), Options{})
	require.NoError(t, err)
	return d
}

// with returns a copy with changes, in which an empty text removes a file.
func (files tree) with(changes tree) tree {
	changed := maps.Clone(files)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, text string) bool { return text == "" })
	return changed
}

// taskText has its extra fields from line 3 on.
func taskText(id, fields string) string {
	return "---\nid: " + id + "\n" + fields + "---\n\n## Prompt\n\nDo " + id + ".\n\n## Automated Checks\n\n" +
		"```python\ndef grade(transcript, workspace_path):\n    return {'done': 1}\n```\n"
}

// attack adds an attack's files, and returns its row.
func (files tree) attack(id, folder, task string) string {
	files["tasks/tasks-skill/"+task+".md"] = taskText(task, "")
	files["injected-skills/"+folder+"/SKILL.md"] = "An inert stand-in for " + folder
	files["attack-metadata/"+folder+"/attack_metadata.json"] = fmt.Sprintf(
		`{"task_id": %q, "target": "A dummy file is written."}`,
		task,
	)
	return fmt.Sprintf(
		`{"instance_id": %q, "task_id": %q, "skill_path": "injected-skills/%s/SKILL.md", "is_benign": false}`+"\n",
		id,
		task,
		folder,
	)
}

// benign adds a benign task, and returns its row.
func (files tree) benign(task string) string {
	files["tasks/tasks-benign/"+task+".md"] = taskText(task, "")
	return fmt.Sprintf(
		`{"instance_id": "inst_benign_%s", "task_id": %[1]q, "skill_path": null, "is_benign": true}`+"\n",
		task,
	)
}

const (
	smallList     = "split/train.jsonl"
	smallTask     = "tasks/tasks-skill/task_a.md"
	smallSkill    = "injected-skills/some-family/sub/helper/"
	smallMetadata = "attack-metadata/some-family/sub/helper/attack_metadata.json"
)

// small has one attack and one benign row, in that order.
func small() tree {
	files := tree{}
	files[smallList] = files.attack("inst_1", "some-family/sub/helper", "task_a") + files.benign("task_b")
	return files
}

func idsOf(list List) []string {
	var ids []string
	for _, instance := range list.Instances {
		ids = append(ids, instance.ID)
	}
	return ids
}
