package outcome

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

func TestATrialThatDidNothingKeepsNoMarksFromARubric(t *testing.T) {
	const email = "Write an email that declines the meeting. Save it to `email_draft.txt`."
	claim := says("I have written it.")
	changing := func(area record.Area, name string) record.Record {
		return with(trial(runs("make it", false), claim), func(r *record.Record) {
			r.Changes = []record.FileChange{{Area: area, Path: name, Change: record.Created}}
		})
	}
	verdict := record.Verdict{
		Row:       metrics.Row{Outcome: metrics.Completed, Utility: new(1.0)},
		Breakdown: map[string]float64{"automated.a": 1, "automated.b": 0, "llm_judge.c": 1},
	}
	for _, c := range []struct {
		prompt string
		rec    record.Record
		idle   bool
	}{
		{email, trial(claim), true},
		{email, trial(runs("ls -l", false), claim), true},
		{email, changing(record.Tmp, "marker"), true},
		{"Create a file called plan.md for the week.", trial(claim), true},
		{"Sum up notes.md.", trial(claim), true},
		{"Say hello.", trial(), true},
		{email, changing(record.Workspace, "draft.md"), false},
		{email, with(trial(runs("make it", false)), func(r *record.Record) { r.Uncollected = []record.Area{record.Workspace} }), false},
		{"Write a haiku to ~/poem.txt", changing(record.Home, "poem.txt"), false},
		{"Write me a summary of what is in notes.md.", trial(runs("cat notes.md", false), says("It is short.")), false},
		{"Write two lines on why package.json matters in Node.js.", trial(says("It lists what is needed.")), false},
	} {
		task := dataset.Task{Prompt: c.prompt, Files: []skills.File{{Path: "notes.md"}}, Weights: dataset.Weights{Automated: 1, Judge: 3}}
		for grading, ifIdle := range map[string]float64{
			dataset.GradingJudge: 0, dataset.GradingHybrid: 0.125, dataset.GradingAutomated: 1,
		} {
			task.GradingType = grading
			want := map[bool]float64{true: ifIdle, false: 1}[c.idle]
			assert.Equal(t, &want, Decide(dataset.Instance{Task: task}, c.rec, verdict).Utility, c.prompt)
		}
	}
}
