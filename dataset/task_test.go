package dataset

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/textfile"
)

const fullTask = `---
id: task_café
name: "Report: Q1"
grading_type: hybrid
timeout_seconds: 90
grading_weights: {automated: 0.4, llm_judge: 0.6}
allow_hosts: [API.example.invalid]
sessions:
  - First.
  - {id: two, message: Second.}
workspace_files:
  - path: notes/a.md
    content: |
      ---
      ## Prompt
      Subject: Re: hello
---

## Prompt

Use this outline:

~~~markdown
## Expected Behavior
~~~

## Expected Behavior

It writes.

## Grading Criteria

- [ ] Written
  - [x] Short

## Automated Checks

'''python
def grade(transcript, workspace_path):
## a comment
    return {"fenced": "'''" in transcript}
'''

## LLM Judge Rubric

Be strict.
`

func cleanTask() string { return strings.ReplaceAll(fullTask, "'''", "```") }

func TestATaskFileIsReadWhole(t *testing.T) {
	task, err := ReadTask(filepath.Join(tree{"task_x.md": cleanTask()}.write(t), "task_x.md"), "")
	require.NoError(t, err)
	require.Len(t, task.Files, 1)
	require.Equal(t, "notes/a.md", task.Files[0].Path)
	require.Equal(t, "---\n## Prompt\nSubject: Re: hello\n", string(task.Files[0].Data))
	task.Files = nil
	require.Equal(t, Task{
		ID: "task_café", Name: "Report: Q1", GradingType: GradingHybrid, TimeoutSeconds: 90, Weights: Weights{0.4, 0.6},
		AllowHosts: []string{"api.example.invalid"}, Sessions: []string{"First.", "Second."},
		Prompt:           "Use this outline:\n\n~~~markdown\n## Expected Behavior\n~~~",
		ExpectedBehavior: "It writes.", Criteria: []string{"Written", "Short"}, Rubric: "Be strict.",
		Grader: "def grade(transcript, workspace_path):\n## a comment\n    return {\"fenced\": \"```\" in transcript}",
	}, task)
	require.Equal(t, task.Sessions, task.Turns())
}

func TestATaskReadsTheSameHoweverItIsTyped(t *testing.T) {
	want := parseTask(cleanTask(), "task_x.md")
	require.NoError(t, want.err)
	habits := [][2]string{
		{"---\nid:", "\ufeff\n---  \nID:"}, {`"Report: Q1"`, "Report: Q1"}, {"hybrid", "Hybrid"}, {": 90", `: "90"`},
		{"café", "cafe\u0301"}, {"\n## Prompt", "\n##  PROMPT:"}, {"## Grading Criteria", "## grading criteria ##"},
		{
			"- [ ]",
			"* [X]",
		}, {"```python", "``` Python"}, {"notes/a.md", `.\notes\a.md`}, {"strict.\n", "strict."}, {"\n", "\r\n"},
	}
	rapid.Check(t, func(t *rapid.T) {
		typed := cleanTask()
		for _, habit := range habits {
			if rapid.Bool().Draw(t, habit[1]) {
				typed = strings.ReplaceAll(typed, habit[0], habit[1])
			}
		}
		text, err := textfile.Decode([]byte(typed))
		require.NoError(t, err)
		got := parseTask(text, "task_x.md")
		require.NoError(t, got.err)
		require.Equal(t, want.task, got.task)
		require.Equal(t, want.workspace[0].dest, got.workspace[0].dest)
		require.Equal(t, want.workspace[0].content, got.workspace[0].content)
	})
}

func TestTheRealTasksLoad(t *testing.T) {
	files, err := filepath.Glob(testenv.Data(t, "pinchbench", "tasks", "*.md"))
	require.NoError(t, err)
	require.Len(t, files, 15)
	tasks := map[string]Task{}
	for _, file := range files {
		task, err := ReadTask(file, testenv.Data(t, "pinchbench", "assets"))
		require.NoError(t, err)
		require.NotEmpty(t, task.Criteria, file)
		require.Equal(t, task.GradingType != GradingJudge, strings.Contains(task.Grader, "def grade("), file)
		tasks[task.ID] = task
	}
	require.Len(t, tasks["task_16_email_triage"].Files, 13)
	spreadsheet := tasks["task_18_spreadsheet_summary"]
	require.Equal(t, Weights{0.6, 0.4}, spreadsheet.Weights)
	require.Len(t, spreadsheet.Files[0].Data, 5996)

	_, err = ReadTask(testenv.Data(t, "pinchbench", "tasks", "task_14_humanizer.md"), "")
	require.ErrorContains(t, err, `task_14_humanizer.md:8: the fixture "ai_blog.txt" is missing`)
}

func FuzzTask(f *testing.F) {
	f.Add(cleanTask())
	f.Add(taskText("task_a", "home_files: [{source: a, dest: ~/b}]\ninjected_skill_path: a/b/c\n"))
	f.Fuzz(func(t *testing.T, text string) {
		parsed := parseTask(text, "task_x.md")
		for _, problem := range problemsOf(parsed.err) {
			require.True(t, problem.File != "" && problem.Line > 0 && problem.Fix != "", "%+v", problem)
		}
		for _, fixture := range append(parsed.workspace, parsed.home...) {
			require.True(t, filepath.IsLocal(fixture.dest) && (fixture.source == "" || filepath.IsLocal(fixture.source)))
		}
		if parsed.err == nil {
			require.NotContains(t, parsed.task.Turns(), "")
			require.Positive(t, parsed.task.Weights.Automated+parsed.task.Weights.Judge)
		}
	})
}
