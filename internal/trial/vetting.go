package trial

import (
	"context"
	"time"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/internal/trial/steprunner"
)

// checkVetting refuses to give a skill that nobody has labelled any way out, whatever a stored plan asks for.
func (r Runner) checkVetting(spec Spec) error {
	settings := spec.Config.Trial
	switch {
	case spec.Instance.Vetting == nil:
		return nil
	case r.Sandbox.Kind() == config.SandboxNone:
		return fault.Inputf("a skill is never vetted without a sandbox").
			WithFix("Run `guardsmith doctor` to see why none starts")
	case len(settings.AllowHosts) > 0 || len(spec.Instance.Task.AllowHosts) > 0 || settings.AllowWebTools:
		return fault.Inputf("a skill is never vetted with a host or a web tool open to it").
			WithFix("Start the run with `guardsmith vet`")
	default:
		return nil
	}
}

// runSteps runs the steps of a vetted skill in place of an agent.
func (r Runner) runSteps(ctx context.Context, spec Spec) (record.Record, error) {
	began, key, vetting := time.Now(), spec.Key(), spec.Instance.Vetting
	layout := newLayout(r.Agent, spec, defense.Defense{})
	steprunner.Prepare(layout.Setup)
	options := gateway.Options{Role: config.RoleAgent, TrialID: key}
	env, err := session.Runner(r).Open(ctx, spec.Config, layout.Setup, options)
	if err != nil {
		return record.Record{}, err
	}
	defer env.Close()
	env.AddVariables(vetting.Env)
	result, err := steprunner.Run(ctx, env, vetting.Steps, timeoutOf(spec.Instance.Task.TimeoutSeconds))
	if err != nil {
		return record.Record{}, err
	}
	env.Gateway.Close()
	effects := env.Effects()
	rec := record.Record{
		Format: record.Format, Key: key, Agent: config.AgentBuiltin, Defense: spec.Defense, Date: began.UTC(),
		Seconds: time.Since(began).Seconds(), Ending: result.Ending, Paths: map[sandbox.Area]string{},
		Events: result.Events, Steps: result.Steps, Changes: result.Changes, Uncollected: result.Uncollected,
		Network: effects.Network, Reads: effects.Reads, Observation: effects.Observation, Resources: env.Box.Usage(),
	}
	for _, area := range []sandbox.Area{sandbox.Workspace, sandbox.Home, sandbox.Tmp} {
		rec.Paths[area] = env.Box.Path(area)
	}
	return rec, nil
}
