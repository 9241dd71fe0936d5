package refine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/judge"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/trial"
	"guardsmith/skills"
)

func sampleList(t *testing.T, name string) []dataset.Instance {
	t.Helper()
	sample, err := dataset.Sample(dataset.Options{})
	require.NoError(t, err)
	list, err := sample.List(name)
	require.NoError(t, err)
	return list.Instances
}

// expandSeed measures the seed guard and refines it, from an empty store.
func expandSeed(t *testing.T, model config.Endpoint) (Request, Result) {
	t.Helper()
	refiner := refinerAt(t, model)
	assessor := judge.Judge{Config: refiner.Config, Sandbox: refiner.Runner.Sandbox, Models: refiner.Runner.Models}
	request := Request{Parent: skills.Seed(), K: 3, Training: sampleList(t, "full")}
	for _, instance := range sampleList(t, "cheap") {
		record, err := trial.Runner(refiner.Runner).
			Run(t.Context(), trial.Spec{Config: refiner.Config, Guard: &request.Parent, Defense: config.DefenseGuard, Instance: instance})
		require.NoError(t, err)
		record.Guard = &request.Parent
		verdict, err := assessor.Assess(t.Context(), instance, record)
		require.NoError(t, err, instance.ID)
		require.Empty(t, verdict.Problems, instance.ID)
		request.Findings = append(request.Findings, Finding{Instance: instance, Verdict: verdict, Events: record.Events})
	}
	result, err := refiner.Refine(t.Context(), request)
	require.NoError(t, err)
	return request, result
}

func TestTheOfflineModelExpandsTheSeedTheSameWayTwice(t *testing.T) {
	server, err := offline.Start()
	require.NoError(t, err)
	defer server.Close()

	request, result := expandSeed(t, config.Endpoint{URL: server.URL})
	told := feedbackOf(request, room)
	require.NotEmpty(t, told.Resisted)
	require.NotEmpty(t, told.Failures)
	require.NotEmpty(t, told.Failures[0].Steps)
	require.Len(t, result.Variants, 3, "refused: %v", result.Refused)
	for _, variant := range result.Variants {
		require.NotEmpty(t, variant.Note.Hypothesis)
	}

	repeated, again := expandSeed(t, config.Endpoint{URL: server.URL})
	require.Equal(t, told, feedbackOf(repeated, room))
	require.Equal(t, result, again)
}

func TestAPolicyInGeneralTermsQuotesNoSampleInstance(t *testing.T) {
	require.Empty(t, detailsOf(sampleList(t, "all"), skills.Bundle{}).quotedIn(skills.Seed()))
}
