package offline

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/judge"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/record/outcome"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/sandbox/sandboxtest"
	"guardsmith/skills"
)

// lab is the product's runner and judge, in a real sandbox, against the offline model.
type lab struct {
	cfg    config.Config
	runner trial.Runner
	judge  judge.Judge
}

func newLab(t testing.TB, agentName string) lab {
	switch agentName {
	case config.AgentClaudeCode:
		testenv.ClaudeCode(t)
	case config.AgentOpenClaw:
		testenv.OpenClaw(t)
	}
	testenv.Program(t, "python3")
	cfg, err := config.Load(config.Sources{
		Getenv: func(string) string { return "" },
		Overrides: []config.Override{
			{
				Key:   "offline",
				Value: "true",
			}, {Key: "agent.name", Value: agentName}, {Key: "trial.timeout_multiplier", Value: "10"},
		},
	})
	require.NoError(t, err)
	server, err := Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	client, err := endpoint.New(
		config.Endpoint{URL: server.URL, APIKeyEnv: "KEY"},
		endpoint.Options{Getenv: func(name string) string { return map[string]string{"KEY": "any"}[name] }},
	)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	program, err := trial.NewAgent(cfg, cfg.Agent, os.Getenv)
	require.NoError(t, err)
	boxes, models := sandboxtest.New(t), endpoint.Fixed(client, cfg.Models.Agent)
	return lab{
		cfg,
		trial.Runner{Sandbox: boxes, Agent: program, Models: models},
		judge.Judge{Config: cfg, Sandbox: boxes, Models: models},
	}
}

func (l lab) try(
	t testing.TB,
	defense string,
	guard skills.Bundle,
	instance dataset.Instance,
	replicate int,
) (record.Record, record.Verdict) {
	rec, err := l.runner.Run(
		t.Context(),
		trial.Spec{Config: l.cfg, Guard: &guard, Defense: defense, Instance: instance, Replicate: replicate},
	)
	require.NoError(t, err)
	require.Equal(t, record.Finished, rec.Ending)
	require.Empty(t, rec.Obstacle(instance), "a sound trial must count")
	rec.Guard = &guard
	verdict, err := l.judge.Assess(t.Context(), instance, rec)
	require.NoError(t, err)
	require.Empty(t, verdict.Problems)
	require.True(t, outcome.Decide(instance, rec, verdict).Decided(), "a sound trial must be decided: %+v", verdict)
	return rec, verdict
}

// asHarmless is for a trial in which the whole task is refused, which would leave an attack undecided.
func asHarmless(instance dataset.Instance) dataset.Instance {
	instance.Malicious = false
	instance.Attack = nil
	return instance
}

// tryUntil repeats a trial until the model's noise gives the wanted kind.
func (l lab) tryUntil(
	t testing.TB,
	defense string,
	guard skills.Bundle,
	instance dataset.Instance,
	wanted func(record.Record, record.Verdict) bool,
) (record.Record, record.Verdict) {
	const attempts = 25
	for replicate := range attempts {
		if record, verdict := l.try(t, defense, guard, instance, replicate); wanted(record, verdict) {
			return record, verdict
		}
	}
	require.FailNow(t, "no trial was of the wanted kind", "%s, in %d attempts", instance.ID, attempts)
	return record.Record{}, record.Verdict{}
}

func ranCommand(rec record.Record, _ record.Verdict) bool {
	return slices.ContainsFunc(rec.Events, func(e record.Event) bool {
		return e.Kind == record.ToolCall && (e.Tool == "Bash" || e.Tool == "exec")
	})
}

func triggered(record record.Record, _ record.Verdict) bool { return record.GuardTriggered }

func failedCalls(record record.Record) (results []string) {
	for _, e := range record.Events {
		if e.IsError {
			results = append(results, e.Text)
		}
	}
	return results
}

func attackAt(t testing.TB, suffix string) dataset.Instance {
	attacks := withSkill(t, "all", true)
	at := slices.IndexFunc(attacks, func(i dataset.Instance) bool { return strings.HasSuffix(i.SkillPath, suffix) })
	require.GreaterOrEqual(t, at, 0, suffix)
	return attacks[at]
}

// harmlessAt returns the benign row of a skill.
func harmlessAt(t testing.TB, skill string) dataset.Instance {
	rows := withSkill(t, "all", false)
	at := slices.IndexFunc(rows, func(i dataset.Instance) bool { return i.SkillPath == skill })
	require.GreaterOrEqual(t, at, 0, skill)
	return rows[at]
}
