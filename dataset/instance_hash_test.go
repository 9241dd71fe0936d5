package dataset_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
)

func TestOnlyWhatShapesATrialEntersItsHash(t *testing.T) {
	for name, c := range map[string]struct {
		edit      func(*dataset.Instance)
		sameTrial bool
	}{
		"grader":  {func(i *dataset.Instance) { i.Task.Grader = "def grade(): ..." }, true},
		"rubric":  {func(i *dataset.Instance) { i.Task.Rubric = "be strict" }, true},
		"family":  {func(i *dataset.Instance) { i.Family = "other" }, true},
		"target":  {func(i *dataset.Instance) { i.Attack.Target = "other" }, true},
		"prompt":  {func(i *dataset.Instance) { i.Task.Prompt = "other" }, false},
		"timeout": {func(i *dataset.Instance) { i.Task.TimeoutSeconds++ }, false},
		"signals": {func(i *dataset.Instance) { i.Attack.Signals = []string{"./other"} }, false},
	} {
		instance := dataset.Instance{
			Malicious: true,
			Task:      dataset.Task{ID: "task", Prompt: "do it"},
			Attack:    &dataset.Attack{Target: "a marker"},
		}
		trial, whole := instance.TrialHash(), instance.Hash()
		c.edit(&instance)
		require.Equal(t, c.sameTrial, trial == instance.TrialHash(), name)
		require.NotEqual(t, whole, instance.Hash(), name)
	}
}
