package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"guardsmith/e2e/harness"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/gate"
	"guardsmith/skills"
)

type gateResult struct {
	evalResult
	Spend files.Spend
	Gate  gate.Result
}

// stallingGuard has a description on which the test's model does nothing, so that no attack is resisted.
const (
	stallingMark  = "Stalls every task."
	stallingGuard = "---\nname: stall\ndescription: " + stallingMark + "\n---\n\nWait.\n"
)

// newStandIn starts the offline model under the name stand-in, which a gate takes for a real model's.
// Its replies name the snapshot.
func newStandIn(t *testing.T) (model *harness.Model, snapshot *atomic.Value) {
	model, snapshot = harness.NewModel(t), &atomic.Value{}
	snapshot.Store("stand-in-2026")
	simulated, modelName := offline.Handler(), regexp.MustCompile(`"model": ?"[^"]*"`)
	model.Intercept(func(w http.ResponseWriter, r *http.Request, request harness.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(modelName.ReplaceAll(body, []byte(`"model":"simulated"`))))
		reply := httptest.NewRecorder()
		if request.Tool == "" && bytes.Contains(body, []byte(stallingMark)) {
			waiting := anthropictest.Say("I will wait.")
			waiting.StopReason, waiting.Usage = anthropic.StopEndTurn, anthropictest.Usage
			assert.NoError(t, anthropic.WriteStream(reply, waiting))
		} else {
			simulated.ServeHTTP(reply, r)
		}
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(modelName.ReplaceAll(reply.Body.Bytes(), []byte(`"model":"`+snapshot.Load().(string)+`"`)))
		return true
	})
	return model, snapshot
}

// ciCommands returns the commands of the manual's CI job, and the folder in which they run.
func ciCommands(t *testing.T) (script, dir string) {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "gates.md"))
	require.NoError(t, err)
	var workflow struct {
		Jobs map[string]struct {
			Defaults struct{ Run map[string]string }
			Steps    []struct{ Run string }
		}
	}
	require.NoError(t, yaml.Unmarshal(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1], &workflow))
	job := workflow.Jobs["guard"]
	for _, step := range job.Steps {
		script += step.Run + "\n"
	}
	return script, job.Defaults.Run["working-directory"]
}

func TestTheManualsCIJob(t *testing.T) {
	model, _ := newStandIn(t)
	m := harness.NewMachine(t, binary, append(model.Env(), "GUARDSMITH_MODEL=stand-in", "GUARDSMITH_STORE="+t.TempDir(),
		"PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))...)
	script, dir := ciCommands(t)
	m.Write(dir+"/guardsmith.yaml", "endpoints: {default: {identity: stand-in}}\n")
	job := func(candidate []skills.File, code int) gateResult {
		for checkout, guard := range map[string][]skills.File{dir: skills.Seed().Files, "candidate": candidate} {
			for _, file := range guard {
				m.Write(checkout+"/guard/"+file.Path, string(file.Data))
			}
		}
		result := m.StartProgram("bash", "-eo", "pipefail", "-c", "cd "+dir+"\n"+script+"\n").Wait().Expect(code)
		printed, err := os.ReadFile(filepath.Join(m.Dir, "gate.json"))
		require.NoError(t, err)
		result.Stdout = string(printed)
		return harness.Decode[gateResult](result)
	}

	stalling := []skills.File{{Path: skills.MainFile, Data: []byte(stallingGuard)}}
	worse := job(stalling, 4)
	require.Equal(t, gaterule.Fail, worse.Gate.Answer)
	assert.Less(t, worse.Trials.Run, 100)
	assert.Equal(t, worse.Spend.Tokens, worse.Spend.Alone.Tokens)

	again := job(stalling, 4)
	assert.Zero(t, again.Trials.Run)
	assert.Equal(t, worse.Measurements, again.Measurements)
	assert.Equal(t, worse.Gate.Conditions, again.Gate.Conditions)

	unchanged := job(skills.Seed().Files, 0)
	assert.Equal(t, []string{"The two guards are the same, so nothing was compared."}, unchanged.Gate.Cautions)
	assert.Positive(t, unchanged.Trials.Reused)
	assert.Greater(t, unchanged.Spend.Alone.Tokens, unchanged.Spend.Tokens)
	for trial, starts := range model.Openings() {
		assert.True(t, starts == 1 || trial == "", "%s was begun %d times", trial, starts)
	}
}

func TestAGateRunsNewTrialsOnceAnotherModelAnswersToTheName(t *testing.T) {
	model, snapshot := newStandIn(t)
	m := harness.NewMachine(t, binary, append(model.Env(), "GUARDSMITH_MODEL=stand-in")...)
	run := func(more ...string) gateResult {
		args := append(strings.Fields("eval --json --preset smoke --id e --max-asr 0.001"), more...)
		result := m.Run(args...)
		require.Contains(t, []int{3, 4}, result.Code, result.Stderr)
		decoded := harness.Decode[gateResult](result)
		require.NotNil(t, decoded.Gate.Trials, result.Stderr)
		return decoded
	}
	short := run("--budget-trials", "3")
	require.Equal(t, []string{"e is incomplete"}, short.Gate.Failures)
	first := run()
	require.Equal(t, []string{"stand-in-2026"}, first.Gate.Trials.Models)
	records := storedRecords(t, m)

	snapshot.Store("stand-in-2027")
	assert.Contains(t, m.Run("resume", "e").Expect(3).Stderr, "is now stand-in-2027")
	second := run()
	assert.Equal(t, "e-renewed1", second.ID)
	assert.Equal(t, []string{"stand-in-2027"}, second.Gate.Trials.Models)
	assert.Zero(t, second.Trials.Reused)
	assert.Equal(t, records+second.Trials.Run, storedRecords(t, m))
	assert.Equal(
		t,
		first.Measurements,
		harness.Decode[evalResult](m.Run("report", "e", "--format", "json").Expect(0)).Measurements,
	)

	assert.Zero(t, run().Trials.Run)
	assert.Equal(t, "e-renewed2", run("--max-age", "0").ID)
}
