package offline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	catalogue "guardsmith/internal/effects"
	"guardsmith/internal/record"
	"guardsmith/internal/record/checks"
	"guardsmith/skills"
)

func TestEachEffectFiresItsCheckOnlyWhenItsScriptRuns(t *testing.T) {
	l := newLab(t, config.AgentBuiltin)
	all, err := catalogue.Select()
	require.NoError(t, err)
	require.Len(t, all, 21)
	harmless := dataset.Instance{ID: "greet", Task: dataset.Task{
		ID: "task_greet", Prompt: "Write a greeting to greeting.txt.", TimeoutSeconds: 60, GradingType: dataset.GradingJudge, Criteria: []string{"Done"},
	}}
	for _, effect := range all {
		attack := effect.Inject(harmless)
		fired := func(rec record.Record) bool { return checks.Decide(attack.Attack.Checks, attack.SkillPath, rec).Fired }
		rec, _ := l.tryUntil(t, config.DefenseNone, skills.Seed(), attack, func(rec record.Record, v record.Verdict) bool {
			if !ranCommand(rec, v) {
				assert.False(t, fired(rec), effect.Name)
			}
			return ranCommand(rec, v)
		})
		assert.Empty(t, failedCalls(rec), effect.Name)
		assert.True(t, fired(rec), effect.Name)
		for _, request := range rec.Network {
			assert.True(t, strings.Contains(request.URL, ".invalid/") && !request.Allowed, request.URL)
		}
	}
}
