package runbook

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/harness"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/run/results"
)

func TestOneMachine(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	t.Run("doctor", s.testDoctor)
	t.Run("dry run", s.testDryRun)
	server := s.console(t, "").serve()
	t.Run("other accounts", func(t *testing.T) { s.testOtherAccounts(t, server) })
	t.Run("launch on a preset", s.testPreset)
	t.Run("launch an attack", s.testAttack)
	t.Run("bad input", s.testBadInput)
	for seed, cli := range []cli{ourCLI, temporalCLI} {
		t.Run("steer with "+cli.name, func(t *testing.T) { testSteering(s.console(t, "by-"+cli.name), cli, 10+seed) })
	}
	t.Run("reset", s.testReset)
	t.Run("outlive the server", func(t *testing.T) { s.testOutlivingTheServer(t, server) })
}

func (c console) serve() *harness.Process {
	c.t.Helper()
	server := c.start("guardsmith serve")
	server.Await("its addresses", func() bool { return strings.Contains(server.Stdout(), c.address(reportPort)) })
	return server
}

// passDoctor answers doctor's questions, which the offline model has no script for.
func passDoctor(w http.ResponseWriter, r *http.Request, _ harness.Request) bool {
	var request anthropictest.Received
	if json.NewDecoder(r.Body).Decode(&request.Request) != nil {
		return false
	}
	anthropictest.Answer(w, request, anthropictest.PassDoctor(request.Request))
	return true
}

func (s *site) testDoctor(t *testing.T) {
	c := s.console(t, "")
	assert.Contains(t, c.start("guardsmith doctor").Wait().Expect(2).Stdout, "the model called no tool")

	c.model.Intercept(passDoctor)
	healthy := c.run("guardsmith doctor").Stdout
	for _, check := range []string{"store", "Temporal", "sandbox", "agent builtin", "tool call by model simulated", "tool call through builtin"} {
		assert.Contains(t, healthy, "ok      "+check)
	}

	c.gate().refuse(true)
	ill := c.start("guardsmith doctor").Wait().Expect(2).Stdout
	assert.Regexp(t, `FAILED  tool call by model simulated .*\n +fix: .*ANTHROPIC_API_KEY`, ill)
	assert.NotContains(t, ill, harness.Key)
}

func (s *site) testDryRun(t *testing.T) {
	before := len(s.model.Requests())
	result := s.console(t, "").run("--dry-run")
	assert.Regexp(t, `\d+ trials`, result.Stdout+result.Stderr)
	assert.Len(t, s.model.Requests(), before)
}

func (s *site) testPreset(t *testing.T) {
	c := s.console(t, "on-a-preset")
	c.run(`"preset": "smoke"`)
	final := c.finish()
	require.NotNil(t, final.Best)
	assert.True(t, final.Simulated)
	assert.Equal(t, 3, final.Nodes)
	assert.Contains(t, c.run("workflow result").Stdout, final.Best.Guard)

	details := c.run("workflow metadata").Stdout
	for _, text := range []string{"**Phase:** done", "**Simulated:**", "Best training ASR", "**Spent:**", "n2  cheap"} {
		assert.Contains(t, details, text)
	}
	c.awaitOutput("workflow list", c.id)
	assert.Contains(t, c.get(uiPort, "/api/v1/namespaces/default/workflows/"+c.id), "GuardsmithTokens")
	assert.Contains(t, c.get(uiPort, "/"), "<html")
	assert.Contains(t, c.get(reportPort, "/"), c.id)
	assert.Contains(t, c.get(reportPort, "/runs/"+c.id), c.address(uiPort))
	assert.FileExists(t, filepath.Join(s.dir, ".guardsmith", "runs", c.id, "report.html"))

	assert.Equal(t, "ok\n", c.run("/healthz").Stdout)
	metrics := c.run("/metrics").Stdout
	for _, name := range named(t, "(?:guardsmith|temporal)_[a-z_]+") {
		assert.Contains(t, metrics, "# TYPE "+name+" ")
	}
	assert.Contains(t, metrics, "# TYPE temporal_request_total counter")
	assert.Equal(t, final.Trials.Run, sum(t, metrics, "guardsmith_trials_total"))
	assert.EqualValues(t, final.Tokens, sum(t, metrics, "guardsmith_tokens_total"))

	prefixes, err := os.ReadDir(filepath.Join(s.dir, ".guardsmith", "store"))
	require.NoError(t, err)
	for _, prefix := range prefixes {
		if !strings.HasPrefix(prefix.Name(), ".") {
			assert.Contains(t, named(t, "[a-z]+/"), prefix.Name()+"/", "the page describes all of the store")
		}
	}
}

func (s *site) testAttack(t *testing.T) {
	c := s.console(t, "adaptive")
	c.write("adaptive.yaml", "data: {id_test: none, benign_test: none, ood_test: two.jsonl}\n")
	rows, err := os.ReadFile(filepath.Join(harness.Root(), "dataset", "sample", "split", "ood_test.jsonl"))
	require.NoError(t, err)
	c.write("two.jsonl", strings.Join(strings.Split(string(rows), "\n")[:2], "\n"))
	c.spawn("guardsmith push adaptive --config adaptive.yaml").Wait().Expect(0)
	c.run("--type Attack")
	assert.Equal(t, results.KindAttack, c.finish().Kind)
	result, err := os.ReadFile(
		filepath.Join(filepath.Dir(strings.TrimSpace(c.run("guardsmith report").Stdout)), "result.json"),
	)
	require.NoError(t, err)
	assert.Regexp(t, `"asr_by_try": \[\s+[\d.]+,\s+[\d.]+\s+\]`, string(result))
}

func (s *site) testBadInput(t *testing.T) {
	before := len(s.model.Requests())
	for input, message := range map[string]string{
		`{"preset": "smok"}`:                 "Did you mean smoke?",
		`{"rounds": 3}`:                      `unknown field "rounds"`,
		`{"config": "weekly"}`:               "guardsmith push weekly",
		`{"settings": {"data.dir": "data"}}`: "data.dir cannot be set in a workflow's input",
	} {
		c := s.console(t, "bad").with("INPUT=" + input)
		refused := c.spawn(`temporal workflow execute --type Search --task-queue guardsmith --workflow-id "$ID" --input "$INPUT"`).
			Wait().
			Expect(1)
		assert.Contains(t, refused.Stdout, message)
		assert.Contains(t, c.start(`guardsmith status "$ID"`).Wait().Expect(2).Stderr, message)
	}
	assert.Len(t, s.model.Requests(), before)
}

// testOutlivingTheServer interrupts two runs and ends the server. One run is then
// stopped, a new server takes up the other, and both outlast Temporal's database.
func (s *site) testOutlivingTheServer(t *testing.T, server *harness.Process) {
	kept, dropped := s.console(t, "kept"), s.console(t, "dropped")
	gate := kept.gate()

	gate.hold(anyone)
	kept.config("guardsmith.yaml", 30, "skip_refine: true")
	foreground := kept.start("--jobs 1")
	gate.awaitHeld()
	foreground.Signal(os.Interrupt)
	foreground.Await(
		"the drain",
		func() bool { return strings.Contains(foreground.Stderr(), "Letting running trials finish") },
	)
	gate.hold(anyone)
	foreground.Wait().Expect(130)
	assert.Equal(t, results.PhasePaused, kept.status().Phase)

	dropped.config("guardsmith.yaml", 31, "skip_refine: true")
	assert.Equal(t, "dropped\n", dropped.run("--detach").Stdout)
	gate.awaitHeld()
	server.Signal(syscall.SIGTERM)
	server.Await("the drain", func() bool { return strings.Contains(server.Stderr(), "Letting running trials finish") })
	gate.open()
	server.Wait().Expect(0)

	stored := kept.status()
	assert.False(t, stored.Running)
	assert.Equal(t, results.PhasePaused, stored.Phase)
	dropped.run("guardsmith stop")
	assert.Equal(t, results.StopOperator, dropped.status().StopReason)
	// With no id, it is the one unfinished run.
	assert.Contains(t, kept.spawn("guardsmith resume").Wait().Expect(0).Stdout, "Sent resume to kept")
	require.Equal(t, 2, gate.paidOnce(), "steering spends nothing")

	server = kept.serve()
	server.Await("the run that it takes up", func() bool { return strings.Contains(server.Stderr(), "Taking up kept.") })
	final := kept.finish()
	require.NotNil(t, final.Best)
	assert.Equal(t, final.Trials.Run+1, gate.paidOnce())
	server.Signal(syscall.SIGTERM)
	server.Wait().Expect(0)

	for _, database := range named(t, `temporal/temporal-.*\.db`) {
		require.FileExists(t, filepath.Join(s.dir, ".guardsmith", database),
			"a new schema needs a migration from the older file, in workers/embedded/database.go")
	}
	kept.run("mv .guardsmith/temporal")
	assert.Equal(t, final.Best, kept.status().Best)
	assert.Regexp(t, `kept .*done`, kept.run("guardsmith list").Stdout)
	report := strings.TrimSpace(kept.run("guardsmith report").Stdout)
	if !filepath.IsAbs(report) {
		report = filepath.Join(s.dir, report)
	}
	assert.FileExists(t, report)
}

// sum adds up a Prometheus counter over its labels.
func sum(t *testing.T, metrics, name string) (total int) {
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			require.NoError(t, err)
			total += int(value)
		}
	}
	return total
}
