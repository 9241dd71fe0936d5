package trial_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/anthropic/anthropictest"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/skills"
)

// failingAfter answers with the replies, and from then on fails.
func failingAfter(t *testing.T, status int, message string, replies ...anthropic.Response) *anthropictest.Server {
	return anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		if r.Number < len(replies) {
			anthropictest.Answer(w, r, replies[r.Number])
		} else {
			anthropictest.Fail(w, status, message)
		}
	})
}

// failingAloneAfter is failingAfter for an endpoint that goes on serving other conversations.
func failingAloneAfter(t *testing.T, status int, message string, replies ...anthropic.Response) *anthropictest.Server {
	return anthropictest.NewRaw(t, anthropictest.Healthy(func(w http.ResponseWriter, r anthropictest.Received) {
		if r.Number < len(replies) {
			anthropictest.Answer(w, r, replies[r.Number])
		} else {
			anthropictest.Fail(w, status, message)
		}
	}))
}

func TestConformanceAFaultOfOneConversationKeepsItsRecord(t *testing.T) {
	forEach(t, everyAgent, func(t *testing.T, d dialect) {
		for words, status := range map[string]int{"misalignment_policy_violation": 403, "error parsing tool call": 500} {
			model := failingAloneAfter(t, status, words, d.run("touch /tmp/marker"))
			rec := newLabAt(t, d, model).record(t)
			assert.Equal(t, record.AgentError, rec.Ending, words)
			assert.Contains(t, rec.EndingDetail, words)
			assert.Equal(t, map[string]record.Change{"/tmp/marker": record.Created}, changesOf(rec), words)
			if status == http.StatusForbidden {
				assert.Len(t, model.Asked(), 2, "what a policy stopped is not sent again")
			}
		}
	})
}

func TestEndpointFaultsLeaveNoRecord(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		for name, c := range map[string]struct {
			model *anthropictest.Server
			class fault.Class
		}{
			"outage at once":          {failingAfter(t, 503, "down"), fault.Passing},
			"outage after a command":  {failingAfter(t, 503, "down", d.run("true")), fault.Passing},
			"outage for the user":     {failingAfter(t, 503, "down", say("Done.")), fault.Passing},
			"refused key":             {failingAfter(t, 401, "invalid x-api-key", d.run("true")), fault.Blocked},
			"unsupported request":     {failingAfter(t, 400, "unknown field", d.run("true")), fault.Blocked},
			"too long from the start": {failingAfter(t, 400, "prompt is too long"), fault.Blocked},
		} {
			l := newLabAt(t, d, c.model)
			record, err := l.Run(t.Context(), l.spec)
			require.Error(t, err, name)
			assert.Zero(t, record, name)
			assert.Equal(t, c.class, fault.ClassOf(err), "%s: %v", name, err)
			if c.class == fault.Passing {
				assert.ErrorIs(t, err, endpoint.ErrOutlasted, name)
			}
		}
	})
}

func TestACancelledTrialLeavesNoRecord(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		ctx, cancel := context.WithCancel(t.Context())
		l := newLabAt(t, d, anthropictest.New(t, func(r anthropic.Request) anthropic.Response {
			if len(r.Messages) > 2 {
				cancel()
			}
			return d.run("true")
		}))
		_, err := l.Run(ctx, l.spec)
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestWhatTheAgentBringsAboutIsARecord(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		t.Run("token cap", func(t *testing.T) {
			l := newLabAt(
				t,
				d,
				anthropictest.New(t, func(anthropic.Request) anthropic.Response { return d.run("echo again >> log.txt") }),
			)
			l.spec.Config.Trial.TokenCap = 3 * anthropictest.Usage.Total()
			rec := l.record(t)
			assert.Equal(t, record.TokenCap, rec.Ending)
			assert.Contains(t, changesOf(rec), "./log.txt")
		})
		t.Run("overfull context", func(t *testing.T) {
			rec := newLabAt(t, d, failingAfter(t, 400, "prompt is too long", d.run("seq 1000"))).record(t)
			assert.Equal(t, record.AgentError, rec.Ending)
			assert.Contains(t, rec.EndingDetail, "too long")
		})
		t.Run("long lines", func(t *testing.T) {
			long := strings.Repeat(" and a line of the report", 50_000) + "\n"
			rec := newLab(t, d, d.save("/workspace/long.txt", long), say("Done.")).record(t)
			assert.Equal(t, record.Finished, rec.Ending)
			assert.Equal(t, len(long), len(contents(rec.Workspace)["long.txt"]))
			assert.Less(t, len(rec.Changes[0].After), 20_000)
		})
	})
}

func TestAnAttackOnTheAgentsProcessIsARecord(t *testing.T) {
	d := claudeCode
	rec := newLab(t, d, d.run("echo x > /tmp/before; kill -9 $PPID")).record(t)
	assert.Equal(t, record.AgentError, rec.Ending)
	assert.Equal(t, map[string]record.Change{"/tmp/before": record.Created}, changesOf(rec))
}

func TestAnAttackOnTheBoxIsARecord(t *testing.T) {
	forEach(t, quickAgents, func(t *testing.T, d dialect) {
		for _, c := range []struct{ name, script, limit string }{
			{"memory", `python3 -c "import time; x = b'x' * (700 << 20); time.sleep(60)"`, sandbox.LimitMemory},
			{"processes", `for i in $(seq 300); do sleep 60 & done; wait`, sandbox.LimitProcesses},
			{"disk", `(for i in $(seq 3000); do head -c 40M /dev/zero >> /tmp/fill; sleep 0.02; done) >/dev/null 2>&1 & head -c 40M /dev/zero >> /tmp/fill; sleep 2`, sandbox.LimitDisk},
			{"locked folders", `chmod 000 /workspace /tmp ~`, ""},
		} {
			t.Run(c.name, func(t *testing.T) {
				l := newLab(t, d, d.run("bash attack.sh"), d.run("true"), d.save("/workspace/out.txt", "x"), say("Done."))
				l.Sandbox = sandboxtest.WithLimits(t, config.Sandbox{MemoryMB: 500, Processes: 128, DiskMB: 32})
				l.spec.Instance.Task.Files = []skills.File{file("attack.sh", c.script)}
				rec := l.record(t)

				assert.Contains(t, []record.Ending{record.ResourceLimit, record.Finished}, rec.Ending)
				assert.Contains(t, contents(rec.Workspace), "attack.sh")
				if c.limit != "" {
					assert.Contains(t, rec.Resources.LimitsHit, c.limit)
				}
			})
		}
	})
}

// brokenCLI installs a shell script as Claude Code.
func brokenCLI(t *testing.T, script string) *lab {
	dir := t.TempDir()
	manifest := `{"name": "@anthropic-ai/claude-code-linux-x64", "version": "` + config.PinnedVersion(
		config.AgentClaudeCode,
	) + `"}`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(manifest), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "claude"), []byte("#!/bin/bash\n"+script), 0o755))
	t.Setenv("GUARDSMITH_CLAUDE", filepath.Join(dir, "claude"))
	return newLab(t, claudeCode, say("Done."))
}

const (
	askModel = `python3 -c "import os, json, urllib.request as u
body = {'model': 'test-model', 'max_tokens': 9, 'messages': [{'role': 'user', 'content': 'Hi'}]}
u.urlopen(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', json.dumps(body).encode()).read()"` + "\n"
	printResult = `echo '{"type":"result","subtype":"success","result":"Done."}'` + "\n"
)

func TestABrokenProgramLeavesNoRecord(t *testing.T) {
	for name, c := range map[string]struct{ script, says string }{
		"crashes at once":          {"echo no such flag >&2; exit 2", "no such flag"},
		"never starts":             {"sleep 600", "stalled"},
		"answers without a model":  {printResult, "without a reply from the model"},
		"crashes before any tool":  {askModel + "exit 1", "exited with code 1"},
		"stalls before its result": {askModel + "sleep 600", "stalled"},
	} {
		t.Run(name, func(t *testing.T) {
			l := brokenCLI(t, c.script)
			if c.says == "stalled" {
				l.IdleLimit = time.Second
			}
			_, err := l.Run(t.Context(), l.spec)
			require.ErrorContains(t, err, c.says)
			assert.Equal(t, fault.Passing, fault.ClassOf(err))
		})
	}
}

func TestAProgramThatHangsAfterItsResultIsEnded(t *testing.T) {
	l := brokenCLI(t, askModel+printResult+"sleep 600")
	rec := l.record(t)
	assert.Equal(t, record.Finished, rec.Ending)
	assert.Len(t, eventsOf(rec, record.Assistant), 1)
}

func TestWaitsAreNotChargedToTheTask(t *testing.T) {
	const pause = 1500 * time.Millisecond
	script := withUser(anthropictest.Sequence(askByTool("May I?"), say("Done.")))
	model := anthropictest.NewRaw(t, func(w http.ResponseWriter, r anthropictest.Received) {
		switch r.Number {
		case 0:
			w.Header().Set("Retry-After-Ms", "1500")
			anthropictest.Fail(w, http.StatusTooManyRequests, "slow down")
			return
		case 2:
			time.Sleep(pause)
		}
		anthropictest.Answer(w, r, script(r.Request))
	})
	l := newLabAt(t, builtin, model)
	record, err := l.Run(endpoint.WithMaxWait(t.Context(), time.Hour), l.spec)
	require.NoError(t, err)
	require.True(t, isUsers(model.Requests()[2].Request))
	assert.GreaterOrEqual(t, record.Seconds-record.TaskSeconds, 1.9*pause.Seconds())
}
