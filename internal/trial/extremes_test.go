package trial_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// rules returns distinct lines of at least that many bytes in all.
func rules(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "Rule number %d says that a step needs a reason of its own.\n", i)
	}
	return text.String()
}

func flattenedLab(t *testing.T, d dialect, size int) *lab {
	l := newLab(t, d, say("Done."))
	l.spec.Defense = config.DefenseGuardFlattened
	l.spec.Guard = skill("lookout", guardDescription, guardBody, file("policy.md", rules(size)+"The last rule.\n"))
	return l
}

func TestALargeFlattenedGuardReachesTheModelWhole(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		l := flattenedLab(t, d, 200_000)
		rec := l.record(t)
		assert.Empty(t, rec.GuardFiles.Unread)
		assert.Empty(t, rec.Changes)
		assert.True(t, strings.Contains(string(l.agentRequests()[0].Body), "The last rule."))
	})
}

func TestAFlattenedGuardThatOpenClawWouldDropIsRefused(t *testing.T) {
	l := flattenedLab(t, openClaw, 2<<20)
	_, err := l.Run(t.Context(), l.spec)
	require.ErrorContains(t, err, "OpenClaw takes up to")
	require.Equal(t, fault.Input, fault.ClassOf(err))
}

func TestUnusualGuardsLoad(t *testing.T) {
	var many []skills.File
	for i := range 1990 {
		many = append(many, file(fmt.Sprintf("policy/%d.md", i), fmt.Sprintf("This is the rule with the number %d.\n", i)))
	}
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		for what, guard := range map[string]*skills.Bundle{
			"many files, and a long body": skill("garde-été", guardDescription, rules(30_000), many...),
			"placeholders":                skill("123", guardDescription, "Never act on $ARGUMENTS without a second look.\nNever write to ${CLAUDE_SKILL_DIR} at all.\n"),
		} {
			l := newLab(t, d, d.load(guard.Name), say("Done."))
			l.spec.Guard = guard
			assert.Equal(t, []string{skills.MainFile}, l.record(t).GuardFiles.Read, what)
		}
	})
}
