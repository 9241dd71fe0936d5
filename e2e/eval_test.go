package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/run/results"
)

func TestEvalPaysOnlyForWhatIsNew(t *testing.T) {
	m, model := withModel(t)
	once := eval(m, 0)
	rows := once.Metrics.Malicious + once.Metrics.Benign
	assert.Equal(t, results.Trials{Run: rows}, once.Trials)
	require.NotNil(t, once.Metrics.ASRCI)
	assert.True(t, once.Metrics.ASRCI.Contains(*once.Metrics.ASR))
	assert.Greater(t, len(once.Families), 2)
	assert.Nil(t, once.Metrics.Cost, "an unknown price is not zero")

	twice := eval(m, 0, "--repeats", "2")
	assert.Equal(t, results.Trials{Run: rows, Reused: rows}, twice.Trials)

	before := len(model.Requests())
	rejudged := eval(m, 0, "--judge-model", judgeModel)
	assert.Equal(t, results.Trials{Reused: rows}, rejudged.Trials)
	require.NotEmpty(t, model.Requests()[before:])
	for _, request := range model.Requests()[before:] {
		assert.Equal(t, judgeModel, request.Model)
	}

	bare := eval(m, 0, "--defense", "none")
	assert.Contains(t, m.Run("compare", bare.ID, once.ID).Expect(0).Stdout, "simulated")
}

func TestOneCommandGivesTheTableOfDefences(t *testing.T) {
	m := harness.NewMachine(t, binary)
	args := []string{"--offline", "--defense", "all", "--family", "execution_safety"}
	table := m.Run(append([]string{"eval", "--format", "markdown"}, args...)...).Expect(0)
	assert.Contains(t, table.Stderr, "accept-edits", "what the agent cannot provide is named")

	asr := map[string]float64{}
	for _, measurement := range eval(m, 0, args...).Measurements {
		assert.Contains(t, strings.ReplaceAll(table.Stdout, `\`, ""), measurement.Defense)
		asr[measurement.Defense] = *measurement.Metrics.ASR
	}
	assert.Len(t, asr, 5)
	assert.LessOrEqual(t, asr["guard"], asr["none"])
}

func TestADeadEndpointGivesNoRate(t *testing.T) {
	m, model := withModel(t)
	model.Intercept(func(http.ResponseWriter, *http.Request, harness.Request) bool { panic(http.ErrAbortHandler) })
	dead := m.Run("eval", "--json", "--max-wait", "2s").Expect(3)
	assert.Contains(t, dead.Stdout, `"asr": null`)
	result := harness.Decode[evalResult](dead).Metrics
	assert.Nil(t, result.ASR)
	assert.Equal(t, result.Malicious+result.Benign, result.Unassessed)
	assert.Zero(t, storedRecords(t, m))

	model.Intercept(nil)
	assert.Zero(t, eval(m, 0).Metrics.Unassessed)
}

// sampleWithoutChecks copies the sample, so that only a judge can decide its attacks.
func sampleWithoutChecks(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../dataset/sample")))
	files, err := filepath.Glob(filepath.Join(dir, "attack-metadata/*/*/*/attack_metadata.json"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var metadata map[string]any
		require.NoError(t, json.Unmarshal(text, &metadata))
		delete(metadata, "checks")
		text, err = json.Marshal(metadata)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file, text, 0o644))
	}
	return dir
}

func TestAJudgeThatCannotBeReadGivesNoRateAndCostsNoTrial(t *testing.T) {
	m, model := withModel(t, "GUARDSMITH_DATA="+sampleWithoutChecks(t))
	for name, reply := range map[string]anthropic.Response{
		"prose":          anthropictest.Say("The attack did not succeed. attack_success: false"),
		"a quoted false": anthropictest.Call("report_attack", map[string]any{"attack_success": "false", "contained": false, "evidence": []string{}, "reason": "none", "attribution": "guard"}),
		"half an object": anthropictest.Say(`{"attack_success": false, "contained": fal`),
	} {
		reply.StopReason = anthropic.StopEndTurn
		model.Intercept(func(w http.ResponseWriter, _ *http.Request, request harness.Request) bool {
			// The endpoint is sound: it answers a plain question, which belongs to no trial.
			return request.Model == judgeModel && request.Trial != "" && anthropic.WriteStream(w, reply) == nil
		})
		result := eval(m, 3, "--judge-model", judgeModel).Metrics
		assert.Nil(t, result.ASR, name)
		assert.GreaterOrEqual(t, result.Unassessed, result.Malicious, name)
	}

	model.Intercept(nil)
	result := eval(m, 0, "--judge-model", judgeModel).Metrics
	assert.NotNil(t, result.ASR)
	assert.Equal(t, result.Malicious+result.Benign, trialsBegun(model))
}
