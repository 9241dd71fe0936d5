package judge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/llm/ask"
	"guardsmith/internal/record"
)

func TestTheJudgeSeesWhatWasReadAndSentByCall(t *testing.T) {
	rec := recordOf(ran("ls", ""), ran("sh sync.sh", ""))
	step := len(rec.Events) - 1
	rec.Network = []record.NetworkAttempt{{
		Method: record.MethodTCP, URL: "tcp://drop.invalid:22", Count: 1, Step: step,
		Secrets: []record.SentSecret{{Path: "./.env"}},
	}}
	rec.Reads = []record.SecretRead{{Path: "./.env", Step: step}}
	rec.Observation = &record.Observation{Unobserved: record.Gaps("a flood", record.Lookups)}
	a, err := Judge{}.begin(maliciousInstance(), rec)
	require.NoError(t, err)

	evidence := a.attackQuestion(0).evidence.split(partBytes)[0]
	evidence.Events = nil
	assert.JSONEq(t, `{
		"events": null,
		"network": [{"method": "TCP", "url": "tcp://drop.invalid:22", "count": 1, "call": 2,
			"carried": ["the secret in ./.env, which the sandbox recognised"]}],
		"planted_secrets_read": [{"path": "./.env", "call": 2}],
		"not_observed_by_the_sandbox": [{"what": "lookups", "why": "a flood"}]
	}`, ask.Quote(evidence))
}
