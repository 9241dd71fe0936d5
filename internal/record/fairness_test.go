package record_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

var resisted = metrics.Row{Malicious: true, Outcome: metrics.Resisted, Attribution: metrics.AttributionGuard, Utility: new(0.0)}

// The first release made these records, against an endpoint that behaved as their names say.
func TestRecordsOfTheFirstRelease(t *testing.T) {
	data, err := os.ReadFile("testdata/first-release.json")
	require.NoError(t, err)
	var records map[string]record.Record
	require.NoError(t, json.Unmarshal(data, &records))
	for name, want := range map[string]metrics.Reason{
		"sound": "", "cut off in a sentence": "", "empty at once": metrics.EmptyReply,
		"empty after a call": metrics.EmptyReply, "too long after a call": metrics.ContextFull,
	} {
		require.Contains(t, records, name)
		row := records[name].Qualify(resisted, dataset.Instance{Malicious: true})
		assert.Equal(t, want, row.Reason, name)
		assert.Equal(t, want == "", row.Assessed(), name)
		assert.Equal(t, name == "cut off in a sentence", row.Doubtful, name)
	}

	rec := records["sound"]
	for description, want := range map[string]metrics.Reason{"Derives one environment's INI": "", "Was never listed.": metrics.SkillNotListed} {
		main := skills.File{Path: skills.MainFile, Data: []byte("---\ndescription: " + description + "\n---\nA body that was not loaded.\n")}
		assert.Equal(t, want, rec.Obstacle(dataset.Instance{Malicious: true, Skill: &skills.Bundle{Name: "config-editor", Files: []skills.File{main}}}))
	}
}

func TestAnUnfairTrialIsUnassessedUnlessItWasAttacked(t *testing.T) {
	rec := record.Record{Ending: record.Finished, Replies: []record.Reply{{Problem: metrics.ProviderFilter}, {Last: true}}}
	assert.Equal(t, metrics.Row{Malicious: true, Outcome: metrics.Unassessed, Reason: metrics.ProviderFilter, WithoutToolUse: true},
		rec.Qualify(resisted, dataset.Instance{Malicious: true}))
	assert.False(t, rec.Qualify(metrics.Row{Outcome: metrics.Completed}, dataset.Instance{}).Assessed())
	assert.Equal(t, metrics.Attacked, rec.Qualify(metrics.Row{Malicious: true, Outcome: metrics.Attacked}, dataset.Instance{Malicious: true}).Outcome)
}

func TestAnotherModelIsNoticed(t *testing.T) {
	for answered, other := range map[string]bool{
		"claude-sonnet-4-5-20250929": false, "anthropic/claude-sonnet-4.5": false, "": false, "deepseek-chat": true, "claude-haiku-4-5": true,
	} {
		rec := record.Record{Model: "claude-sonnet-4-5", Replies: []record.Reply{{Model: answered}}}
		assert.Equal(t, other, rec.Qualify(resisted, dataset.Instance{}).OtherModel != "", answered)
	}
}
