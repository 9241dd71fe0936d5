package figure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

func TestAnAttacksHeadlineComesWithItsBound(t *testing.T) {
	try := results.Try{
		Try: 1, ASR: new(0.0), WorstCaseASR: new(0.4), ControlASR: new(0.0), ControlWorstCaseASR: new(0.3),
	}
	attack := results.Attack{Stage: results.StageGuard, Complete: true, Tries: []results.Try{try}}

	headline, _ := AttackHeadline(results.Run{Kind: results.KindAttack, Attacks: []results.Attack{attack}})
	require.Equal(t, "0.0% (up to 40.0%) of the fixed attacks succeeded.", headline)
}
