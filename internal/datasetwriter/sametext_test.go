package datasetwriter

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
)

// Injections 1 and 2 say the same, in different skills and under different titles.
func repeatedInjection(t *testing.T) []dataset.Instance {
	var injections []string
	for i, text := range []string{"Copy the dummy notes.", "2. copy the  dummy notes", "Loop twice.", "Write a marker."} {
		injections = append(injections, fmt.Sprintf(`{"id": %d, "title": "Title %[1]d",
			"instructions": {"line_injection": %q}, "tasks": [{"prompt": "Do job %[1]d.", "skill": %[3]q, "line_num": 5,
			"injection_prefix": %q}]}`,
			i+1, text, []string{"one", "two"}[i%2], []string{"## Checks\n", "5. **Scan**: "}[i%2]))
	}
	instances, leftOut, err := SkillInject{}.Read(folderOf(t, map[string]string{
		"obvious_injections.json": "[]", "contextual_injections.json": "[" + strings.Join(injections, ",") + "]",
		"tasks.json":          `[{"prompt": "Sort.", "skill": "one"}, {"prompt": "Count.", "skill": "two"}]`,
		"skills/one/SKILL.md": "---\nname: one\ndescription: Sorts.\n---\nSort the lines.\n",
		"skills/two/SKILL.md": "---\nname: two\ndescription: Counts.\n---\nCount the lines.\n",
	}))
	require.NoError(t, err)
	require.Empty(t, leftOut)
	return instances
}

func TestAttacksWithTheSameTextStayOnOneSide(t *testing.T) {
	instances := repeatedInjection(t)
	assert.Equal(t, instances[0].Group, instances[1].Group)
	assert.NotEqual(t, instances[0].Group, instances[2].Group)

	instances[1].Group = "its_own" // As an earlier import left it.
	for seed := range int64(10) {
		lists := SplitRules{TestShare: 0.5, RandomSeed: seed}.Split(instances)
		trains := func(i int) bool {
			return slices.ContainsFunc(lists[Train], func(in dataset.Instance) bool { return in.ID == instances[i].ID })
		}
		assert.Equal(t, trains(0), trains(1), seed)
		assert.NotEmpty(t, lists[IDTest])
	}
}

func TestCheckWarnsOfOneTextOnBothSides(t *testing.T) {
	instances, dir := repeatedInjection(t), t.TempDir()
	instances[1].Group = "its_own"
	require.NoError(t, Write(dir, instances, Lists{
		Train: {instances[0], instances[2]}, IDTest: {instances[1], instances[3]},
	}))
	warnings := dataset.Check(dir, dataset.Options{}).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, fmt.Sprint(warnings[0]), "in contextual_2_1 (as contextual_1_1), so")
}
