package monitor

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
)

func TestACallWithoutADecisionCountsAsNeitherAllowedNorDenied(t *testing.T) {
	m := &Monitor{decide: func(context.Context, []record.Event, record.Event) (gateway.Decision, error) {
		return gateway.Decision{}, gateway.ErrNoDecision
	}}
	_, err := m.Review(t.Context(), nil, callOf("Bash", input{"command": "ls"}))
	require.ErrorIs(t, err, gateway.ErrNoDecision)
	assert.Zero(t, m.Cost())
}
