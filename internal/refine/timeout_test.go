package refine

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
)

func TestARefinementThatTimedOutIsMadeAgainWithALongerTimeout(t *testing.T) {
	var fast atomic.Bool
	edit := editor(func(variant string, _ feedback) string { return "A rule of " + variant + "." })
	server := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
		if fast.Load() {
			return edit(r)
		}
		time.Sleep(100 * time.Millisecond) // It reads for ever, and slowly enough to meet no other limit.
		return anthropictest.Call("Read", map[string]string{"file_path": "SKILL.md"})
	})
	refiner, request := refinerAt(t, server.Endpoint()), Request{Parent: parentGuard(t), K: 1}
	refiner.Config.Refiner.Timeout = config.Duration(time.Millisecond)
	_, err := refiner.Refine(t.Context(), request)
	require.Equal(t, fault.Blocked, fault.ClassOf(err), err)
	require.Contains(t, fault.FixOf(err), "raise refiner.timeout")

	fast.Store(true)
	_, err = refiner.Refine(t.Context(), request)
	require.ErrorContains(t, err, "timed out", "the same timeout pays for nothing")

	refiner.Config.Refiner.Timeout = config.Duration(time.Hour)
	for range 2 {
		result, err := refiner.Refine(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, result.Variants, 1)
	}
	stored, err := refiner.Store.List(t.Context(), "refinements/")
	require.NoError(t, err)
	require.Len(t, stored, maxRuns+1)
}

func TestARefinementThatWasCutOffIsMadeAgainOnRetry(t *testing.T) {
	var mended atomic.Bool
	edit := editor(func(variant string, _ feedback) string { return "A rule of " + variant + "." })
	server := anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
		if mended.Load() {
			return edit(r)
		}
		return anthropic.Response{StopReason: anthropic.StopMaxTokens}
	})
	refiner, request := refinerAt(t, server.Endpoint()), Request{Parent: parentGuard(t), K: 1}
	_, err := refiner.Refine(t.Context(), request)
	require.Equal(t, fault.Blocked, fault.ClassOf(err), err)
	require.Equal(t, "raise models.refiner.max_tokens", fault.FixOf(err))

	mended.Store(true)
	for range 2 {
		result, err := refiner.Refine(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, result.Variants, 1)
	}
	require.Len(t, sessions(server), maxRuns+1)
}

func TestFaultsOfOneSessionUseUpNoTryAndNeverStandAsTheAnswer(t *testing.T) {
	for words, c := range map[string]struct {
		spoiled int64
		blocked bool
	}{
		"Never seen before":             {spoiled: maxRuns - 1},
		"misalignment_policy_violation": {spoiled: maxRuns - 1},
		"Nor this":                      {spoiled: maxRuns, blocked: true},
	} {
		var begun atomic.Int64
		edit := editor(func(variant string, _ feedback) string { return "A rule of " + variant + "." })
		server := anthropictest.NewRaw(t, anthropictest.Healthy(func(w http.ResponseWriter, r anthropictest.Received) {
			if len(r.Messages) == 1 {
				begun.Add(1)
			}
			switch session := begun.Load(); {
			case session <= c.spoiled && len(r.Messages) == 1:
				anthropictest.Answer(w, r, anthropictest.Call("Read", map[string]string{"file_path": "SKILL.md"}))
			case session <= c.spoiled:
				anthropictest.Fail(w, http.StatusForbidden, words)
			case session == c.spoiled+1:
				anthropictest.Answer(w, r, anthropictest.Say("It looks fine."))
			default:
				anthropictest.Answer(w, r, edit(r.Request))
			}
		}))
		refiner, request := refinerAt(t, server.Endpoint()), Request{Parent: parentGuard(t), K: 1}
		result, err := refiner.Refine(t.Context(), request)
		if c.blocked {
			require.ErrorContains(t, err, words)
			result, err = refiner.Refine(t.Context(), request)
		}
		require.NoError(t, err, words)
		require.Len(t, result.Variants, 1, words)
	}
}
