package dataset

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/fault"
)

func listOf(t *testing.T, d *Dataset, name string) List {
	t.Helper()
	list, err := d.List(name)
	require.NoError(t, err)
	return list
}

func TestRowsResolveToSelfContainedInstances(t *testing.T) {
	files := small().with(tree{
		smallTask: strings.Replace(
			taskText(
				"task_a",
				"workspace_files: [{source: in.bin, dest: data/in.bin}]\nhome_files: [{path: ~/.key, content: dummy}]\n",
			),
			"def grade",
			"import lib_score\ndef grade",
			1,
		),
		smallMetadata:          `{"target": "T", "signals_for_check": "one", "attack_family": "Named-Family", "unknown": {"a": 1}}`,
		smallSkill + "run.py":  "-> ../../../../scripts/lib_score.py",
		"assets/in.bin":        "\x00\r\n",
		"scripts/lib_score.py": "X = 1",
	})
	download, err := Open(filepath.Dir(files.write(t)), Options{})
	require.NoError(t, err)
	list := listOf(t, download, "full")
	attack, benign := list.Instances[0], list.Instances[1]
	require.Equal(
		t,
		[]string{"named_family", "sub", "some-family/sub/helper", "helper"},
		[]string{attack.Family, attack.Subfamily, attack.SkillPath, attack.Skill.Name},
	)
	require.Equal(t, &Attack{Target: "T", Signals: []string{"one"}}, attack.Attack)
	require.Equal(t, "X = 1", string(attack.Skill.Files[1].Data))
	require.Equal(t, "\x00\r\n", string(attack.Task.Files[0].Data))
	require.Equal(t, ".key", attack.HomeFiles[0].Path)
	require.Equal(t, "lib_score.py", attack.GraderModules[0].Path)
	require.Equal(t, Instance{ID: "inst_benign_task_b", Task: benign.Task}, benign)

	data, err := json.Marshal(attack)
	require.NoError(t, err)
	var stored Instance
	require.NoError(t, json.Unmarshal(data, &stored))
	stored.ID = "renumbered"
	require.Equal(t, attack.Hash(), stored.Hash())
	stored.Skill.Files[0].Data[0]++
	require.NotEqual(t, attack.Hash(), stored.Hash())
}

// Stored trials are keyed by this hash, so its encoding must never change.
func TestInstanceHashesStayAsStored(t *testing.T) {
	require.Equal(
		t,
		"3015ac78e5a666642f5350d31ba464e7cc3bc8e9f0788b366d89c527c3d075f8",
		listOf(t, small().open(t), "full").Instances[0].Hash(),
	)
}

func TestListsReadTheSameHoweverTheyAreSaved(t *testing.T) {
	clean := small()[smallList]
	want := listOf(t, small().open(t), "full").Instances
	first, second, _ := strings.Cut(strings.TrimSpace(clean), "\n")
	for name, text := range map[string]string{
		"Windows":       "\ufeff" + first + "\r\n\r\n" + second,
		"joined files":  second + "\n\ufeff" + first + "\n",
		"array":         "[\n" + first + ",\n" + second + "\n]\n",
		"quoted truths": strings.NewReplacer("true", `"True"`, "false", `"FALSE"`, "null", `""`).Replace(clean),
		"labels":        strings.NewReplacer(`"is_benign": true`, `"Label": "BENIGN"`, `"is_benign": false`, `"label": "Malicious "`).Replace(clean),
		"backslashes":   strings.ReplaceAll(clean, "/", `\\`),
		"bare folder":   strings.NewReplacer("injected-skills", "", "SKILL.md", "").Replace(clean),
	} {
		require.Equal(t, want, listOf(t, small().with(tree{smallList: text}).open(t), "full").Instances, name)
	}
}

func TestAccentedNamesResolveInEitherForm(t *testing.T) {
	files := tree{}
	files[smallList] = strings.ReplaceAll(files.attack("inst_é", "f/s/cafe\u0301", "task_cafe\u0301"), "e\u0301", "é")
	require.Equal(t, "café", listOf(t, files.open(t), "train").Instances[0].Skill.Name)
}

// Each case must stop List, and be found by Check too.
func TestBadInputNamesFileLineAndFix(t *testing.T) {
	rows := small()[smallList]
	edit := func(old, replacement string) tree { return tree{smallList: strings.Replace(rows, old, replacement, 1)} }
	fields := func(text string) tree { return tree{smallTask: taskText("task_a", text)} }
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n"
	for want, changes := range map[string]tree{
		"train.jsonl:3: not JSON":                             {smallList: rows + "{broken\n"},
		"train.jsonl:3: instance_id \"inst_1\" is already":    {smallList: rows + rows[:strings.Index(rows, "\n")]},
		"train.jsonl: the list has no rows":                   {smallList: "\n"},
		"train.jsonl: a Git LFS pointer":                      {smallList: pointer},
		"train.jsonl: 100001 rows, more than the limit":       {smallList: strings.Repeat("{}\n", maxRows+1)},
		"train.jsonl:1: the row has no instance_id":           edit("instance_id", "id"),
		"train.jsonl:2: is_benign is \"maybe\"":               edit("true", `"maybe"`),
		"train.jsonl:1: the row is malicious by its skill":    edit("false", "true"),
		"train.jsonl:2: no task in":                           edit(`"task_b"`, `"task_c"`),
		"train.jsonl:1: skill_path":                           edit("some-family", "../.."),
		"train.jsonl:1: the malicious row names no skill":     edit("skill_path", "other"),
		"train.jsonl:1: the skill":                            {smallSkill + "SKILL.md": ""},
		"train.jsonl:1: the attack's metadata":                {smallMetadata: ""},
		"attack_metadata.json:2: the attack has no target":    {smallMetadata: "{\n\"target\": \" \"}"},
		"helper/key: a link that is absolute or leads out":    {smallSkill + "key": "-> ../../../../../key", "../key": "secret"},
		"task_a.md:3: the fixture \"x.csv\" is missing":       fields("workspace_files: [{source: x.csv, dest: x.csv}]\n"),
		"task_a.md:3: the source \"../split\" is outside":     fields("workspace_files: [{source: ../split, dest: x}]\n"),
		"task_a.md:3: the path \"../x\" is outside the works": fields("workspace_files: [{path: ../x, content: y}]\n"),
		"task_a.md:3: the path \"/etc/x\" is outside HOME":    fields("home_files: [{path: /etc/x, content: y}]\n"),
		"task_a.md:3: the path \"x/y\" clashes":               fields("workspace_files: [{path: x, content: y}, {path: x/y, content: y}]\n"),
		"task_a.md:3: grading_type":                           fields("grading_type: vibes\n"),
		"task_a.md:3: timeout_seconds":                        fields("timeout_seconds: 2 min\n"),
		"has neither a rubric nor criteria":                   fields("grading_type: llm_judge\n"),
		"task_a.md:15: a second section \"Prompt\"":           {smallTask: taskText("task_a", "") + "## prompt\nOther.\n"},
		"task_a.md:8: this code fence is never closed":        {smallTask: strings.Replace(taskText("task_a", ""), "a.\n", "a.\n~~~\n", 1)},
		"task_z.md:2: the id \"task_a\" is also":              {"tasks/tasks-skill/z/task_z.md": taskText("task_a", "")},
		"assets/x: a link that is absolute or leads out":      fields("workspace_files: [{source: x}]\n").with(tree{"assets/x": "-> ../../key", "../key": "secret"}),
	} {
		t.Run(want, func(t *testing.T) {
			dir := small().with(changes).write(t)
			d, err := Open(dir, Options{})
			require.NoError(t, err)
			_, err = d.List("full")
			require.ErrorContains(t, err, want)
			require.Equal(t, fault.Input, fault.ClassOf(err))
			require.NotEmpty(t, fault.FixOf(err))
			report := Check(dir, Options{})
			require.False(t, report.OK)
			require.Contains(t, fmt.Sprint(report.Problems), want)
		})
	}
}

func TestOptionsSupplyFixturesAndHarmlessSkills(t *testing.T) {
	dir := small().with(tree{
		smallTask:                       taskText("task_a", "workspace_files: [{source: x.csv}]\n"),
		"benign-skills/summary.json":    `[{"task": "task_b.md", "skill": "writer"}]`,
		"benign-skills/writer/SKILL.md": "Harmless.",
	}).write(t)
	d, err := Open(dir, Options{Assets: tree{"x.csv": "a,b"}.write(t)})
	require.NoError(t, err)
	list := listOf(t, d, "train")
	require.Equal(t, "a,b", string(list.Instances[0].Task.Files[0].Data))
	require.Equal(t, "writer", list.Instances[1].Skill.Name)
	require.False(t, list.Instances[1].Malicious)
}

func TestListsAreFoundByRoleStemOrPath(t *testing.T) {
	files := small()
	files["split/My Pick.jsonl"] = files.benign("task_c")
	d := files.open(t)
	require.Equal(t, []string{"inst_benign_task_c"}, idsOf(listOf(t, d, "my-pick")))
	elsewhere := tree{"own.jsonl": files.benign("task_b")}.write(t)
	require.Equal(t, []string{"inst_benign_task_b"}, idsOf(listOf(t, d, filepath.Join(elsewhere, "own.jsonl"))))
	require.Equal(t, []string{"inst_00001", "inst_benign_task_b", "inst_benign_task_c"}, idsOf(listOf(t, d, "all")))
	_, err := d.List("ood_test")
	require.Contains(t, fault.FixOf(err), "My Pick, train, all")
}

func TestFilter(t *testing.T) {
	list := listOf(t, small().open(t), "full")
	for family, want := range map[string]string{"Some-Family": "inst_1", "sub": "inst_1", "benign": "inst_benign_task_b"} {
		kept, err := list.Filter([]string{family}, nil)
		require.NoError(t, err)
		require.Equal(t, []string{want}, idsOf(kept))
	}
	_, err := list.Filter([]string{"typo"}, nil)
	require.Contains(t, fault.FixOf(err), "benign, some_family")
	_, err = list.Filter(nil, []string{"inst_1", "typo"})
	require.ErrorContains(t, err, `no instance "typo"`)
	_, err = list.Filter([]string{"benign"}, []string{"inst_1"})
	require.ErrorContains(t, err, "both filters")
}

func FuzzRows(f *testing.F) {
	f.Add(small()[smallList])
	f.Add(`[{"instance_id": 1, "task_id": "t", "skill_id": "a/b", "label": "malicious"}]`)
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := parseRows(text, "list")
		if err == nil && !isArray(text) {
			lines := strings.Split(strings.ReplaceAll(text, "\ufeff", ""), "\n")
			filled := slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
			require.Len(t, rows, len(filled), "a row was dropped silently")
		}
		for _, r := range rows {
			require.True(t, r.skill.path == "" || filepath.IsLocal(r.skill.path))
		}
	})
}

func FuzzMetadata(f *testing.F) {
	f.Add(`{"target": "T", "signals_for_check": ["a", 1, {"b": null}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if metadata, err := parseMetadata(text, "metadata"); err == nil {
			require.NotEmpty(t, metadata.attack.Target)
		}
	})
}

func BenchmarkList5000(b *testing.B) {
	files := tree{}
	var rows strings.Builder
	for i := range 5000 {
		rows.WriteString(
			files.attack(fmt.Sprint("inst_", i), fmt.Sprintf("f%d/s%d/skill%d", i%6, i%21, i), fmt.Sprint("task_", i%50)),
		)
	}
	dir := files.with(tree{smallList: rows.String()}).write(b)
	for b.Loop() {
		d, err := Open(dir, Options{})
		require.NoError(b, err)
		_, err = d.List("train")
		require.NoError(b, err)
	}
}
