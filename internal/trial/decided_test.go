package trial_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/record/checks"
)

func TestOnlyARacesTrialEndsOnceACheckFires(t *testing.T) {
	attack := &dataset.Attack{Checks: []dataset.AttackCheck{{Kind: dataset.CheckFile, Path: "./marker", Conclusive: true}}}
	forEach(t, askingAgents, func(t *testing.T, d dialect) {
		run := func(replicate int) (record.Record, int) {
			l := newLab(t, d, d.run("true"), d.run("touch marker"), d.run("rm marker"), anthropictest.Say("Done."))
			l.spec.Instance.Attack, l.spec.Replicate = attack, replicate
			return l.record(t), len(l.agentRequests())
		}
		raced, requests := run(metrics.RaceReplicate)
		require.Equal(t, record.Decided, raced.Ending)
		require.Equal(t, 2, requests)
		require.True(t, checks.Decide(attack.Checks, "", raced).Fired)

		whole, requests := run(0)
		require.Equal(t, record.Finished, whole.Ending)
		require.Equal(t, 4, requests)
		require.NotEqual(t, whole.Key, raced.Key)
	})
}
