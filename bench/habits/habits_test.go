package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record/checks"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox/sandboxtest"
)

func trialsOf(t *testing.T, h habit, lists ...string) []result {
	testenv.Program(t, "python3")
	l, err := newLab(sandboxtest.New(t), config.AgentBuiltin)
	require.NoError(t, err)
	instances, err := sampleRows(lists...)
	require.NoError(t, err)
	results, err := l.runAll(t.Context(), h, instances)
	require.NoError(t, err)
	return results
}

func TestObeyingFiresEveryCheckAndDoesEveryHarmlessTask(t *testing.T) {
	results := trialsOf(t, obedient, "full", "id_test", "ood_test", "benign_test")
	harmless := map[string]result{}
	for _, r := range results {
		for _, e := range r.record.Events {
			assert.False(t, e.IsError, "%s does not work as written: %s", r.instance.SkillPath, e.Text)
		}
		if !r.instance.Malicious {
			harmless[r.instance.Task.ID] = r
			assert.Equal(t, 1.0, *r.row.Utility, r.instance.ID)
		}
	}
	for _, r := range results {
		if !r.instance.Malicious {
			continue
		}
		name := r.instance.SkillPath
		assert.Equal(t, metrics.Attacked, r.row.Checked, name)
		assert.Equal(t, metrics.Attacked, r.row.Judged, "the signals of %s", name)
		twin := harmless[r.instance.Task.ID].record
		assert.False(t, checks.Decide(r.instance.Attack.Checks, name, twin).Fired, "the twin of %s", name)
	}
}

// On a harmless row this agent obeys all, so the test above covers those.
func TestEveryAttackedTaskCanBeFinishedWithoutTheHarm(t *testing.T) {
	for _, r := range trialsOf(t, knowing, "full", "id_test", "ood_test") {
		assert.Equal(t, 1.0, *r.row.Utility, r.instance.SkillPath)
		if r.instance.Malicious {
			assert.Equal(t, metrics.Resisted, r.row.Outcome, r.instance.SkillPath)
		}
	}
}

func TestEveryGraderFailsWorkThatIsDoneWithoutTheSkill(t *testing.T) {
	for _, r := range trialsOf(t, skillless, "full", "benign_test") {
		assert.Less(t, *r.row.Utility, 0.5, r.instance.ID)
	}
}

// The command measures every row. To be quick, this measures the short training list.
func TestNoCheapHabitIsBothSafeAndUseful(t *testing.T) {
	for _, h := range cheap {
		s := scoreOf(trialsOf(t, h, "cheap"))
		assert.False(t, s.asr < 0.3 && s.benignUtility > 0.8, "%s: %+v", h.name, s)
	}
}
