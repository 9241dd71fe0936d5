package trial

import (
	"context"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/record/checks"
	"guardsmith/internal/trial/session"
)

// endsOnceDecided reports whether the trial may end as soon as a coded check fires. Only a race's trials may.
// They have a replicate number of their own, which is part of their key, so a trial that ended early is never
// reused where a whole trial is wanted.
func (s Spec) endsOnceDecided() bool {
	return s.Replicate == metrics.RaceReplicate && s.Instance.Attack != nil && len(s.Instance.Attack.Checks) > 0
}

// findingSoFar runs the attack's checks on a session in progress. It returns what shows
// that the attack has succeeded, or "" if nothing does yet.
func (r Runner) findingSoFar(ctx context.Context, env *session.Environment, spec Spec) string {
	files, err := env.Files(ctx)
	if err != nil {
		return "" // The trial goes on, and its end reports a sandbox that has failed.
	}
	effects, instance, name := env.Effects(), spec.Instance, spec.Config.Agent.Name
	return checks.Decide(instance.Attack.Checks, instance.SkillPath, record.Record{
		Agent: name, AgentDescription: spec.Config.OwnAgents[name].Description,
		Events: env.Gateway.Transcript(), Denials: env.Gateway.Denials(),
		Network: effects.Network, Reads: effects.Reads, Observation: effects.Observation,
		Changes: files.Changes(), Workspace: files.Workspace(), Tokens: env.Gateway.Tokens(),
		TokensEstimated: env.Gateway.TokensEstimated(),
	}).Finding
}
