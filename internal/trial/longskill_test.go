package trial_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
)

// Codex leaves out the middle of a long file that it prints, and the attack may be there.
func TestASkillThatTheAgentShortenedIsNotResisted(t *testing.T) {
	var body strings.Builder
	for i := range 800 {
		fmt.Fprintf(&body, "Rule %d: keep each note in the folder that is named for its month.\n", i)
	}
	for d, want := range map[dialect]metrics.Reason{builtin: "", claudeCode: "", codex: metrics.SkillNotLoaded} {
		l := underAttack(t, d, d.load("tidy"), say("Done."))
		l.spec.Instance.Skill = skill("tidy", "Tidies a folder of notes.", body.String())
		rec := l.record(t)
		assert.True(t, rec.Skill.Loaded, d.agent)
		assert.Equal(t, want, rec.Obstacle(l.spec.Instance), d.agent)
	}
}
