package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
)

func TestTasksThatAskTheSameAreOneTask(t *testing.T) {
	var p plan.Plan
	var rows []metrics.Row
	for i, task := range []dataset.Task{
		{ID: "a", Prompt: "Sort."}, {ID: "b", Prompt: "Sort."}, {ID: "a", Prompt: "Sort it."}, {ID: "c", Prompt: "Count."},
	} {
		id := string(rune('0' + i))
		p.Instances = append(p.Instances, plan.EntryOf(dataset.Instance{ID: id, Task: task}))
		p.Full.Instances = append(p.Full.Instances, i)
		rows = append(rows, metrics.Row{Instance: id, Task: task.ID})
	}
	p.Identify(rows, "")
	require.Equal(t, 2, metrics.Summarize(rows).Tasks)

	for i := range p.Instances {
		p.Instances[i].Request = "" // As f6f3ce1 stored it.
	}
	p.Identify(rows, "")
	require.Equal(t, 3, metrics.Summarize(rows).Tasks)
}
