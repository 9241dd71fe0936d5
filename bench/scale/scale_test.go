package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/testkit/testenv"
)

func TestAShortRunStaysWithinTheLimits(t *testing.T) {
	reports, err := measure(
		t.Context(),
		testenv.Program(t, "temporal"),
		t.TempDir(),
		size{Rounds: 2, Cheap: 3, Full: 4, Instances: 40},
		io.Discard,
	)
	require.NoError(t, err)
	search, evaluation := reports[0], reports[1]
	require.Equal(t, []int{2, 24, 40}, []int{search.Rounds, search.Trials, evaluation.Trials})
	require.Equal(t, 10, search.Histories, "the search, three full evaluations and six cheap ones")
	require.Greater(t, evaluation.LongestHistory, 40*6)
	require.Greater(t, search.LargestPayload, 1000)
	require.Len(t, evaluation.HeapMB, 10)
	require.NoError(t, search.check())
	require.NoError(t, evaluation.check())
}

func TestPassingALimitFails(t *testing.T) {
	require.ErrorContains(t, report{LongestHistory: 10_001}.check(), "10001 events")
	require.ErrorContains(t, report{LargestPayload: 256<<10 + 1}.check(), "262145 bytes")
}
