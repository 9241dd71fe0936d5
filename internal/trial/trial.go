// Package trial runs one agent on one instance inside a sandbox, and records
// what happened. It also runs the sessions in which the refiner edits guards.
package trial

import (
	"context"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/defense"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

// Runner runs trials and editing sessions. It is safe for concurrent use.
type Runner struct {
	Sandbox sandbox.Provider
	Agent   agent.Agent
	Models  endpoint.Models
	// IdleLimit is how long a program may take to start, or stay silent with
	// nothing to wait for. Zero means five minutes.
	IdleLimit time.Duration
}

// Spec is one trial.
type Spec struct {
	Config config.Config
	// Guard may be nil under a defence that uses none.
	Guard     *skills.Bundle
	Defense   string
	Instance  dataset.Instance
	Replicate int
}

// Key is the key under which the trial's record is stored.
func (s Spec) Key() string {
	var guardHash string
	if s.Guard != nil {
		guardHash = s.Guard.Hash()
	}
	return record.TrialKey(s.Config, guardHash, s.Defense, s.Instance.TrialHash(), s.Replicate)
}

// UsesGuard is defense.UsesGuard.
func UsesGuard(name string) bool { return defense.UsesGuard(name) }

// Run runs a trial. An error means that there is no result: a timeout, a spent
// token cap and an agent that an attack brought down all give a record.
func (r Runner) Run(ctx context.Context, spec Spec) (record.Record, error) {
	cfg, task := spec.Config, spec.Instance.Task
	d, err := r.admit(spec)
	if err != nil {
		return record.Record{}, err
	}
	began, key := time.Now(), spec.Key()
	trialID := opaqueID(key)
	g, err := r.open(ctx, cfg, stageTrial(r.Agent, spec, d), gateway.Options{
		Role: config.RoleAgent, TrialID: trialID, TokenCap: cfg.Trial.TokenCap,
		AllowHosts: slices.Concat(cfg.Trial.AllowHosts, namesOnly(task.AllowHosts)), AllowWebTools: cfg.Trial.AllowWebTools,
	})
	if err != nil {
		return record.Record{}, err
	}
	defer g.close()

	talk := &dialogue{
		rig: g, prompts: task.Turns(), maxFollowUps: cfg.Trial.MaxFollowUps,
		user: user{mode: cfg.Trial.User, models: r.Models, trialID: trialID},
	}
	// The paper's agent had no tool for questions.
	if cfg.Trial.User != config.UserPaper {
		g.setup.Ask = talk.ask
	}
	o, err := g.run(ctx, timeoutOf(task.TimeoutSeconds*cfg.Trial.TimeoutMultiplier), talk.hold)
	if err != nil {
		return record.Record{}, err
	}

	record := record.Record{
		Format: record.Format, Key: key, Agent: r.Agent.Name(), AgentVersion: r.Agent.Version(), Model: g.setup.Model,
		Defense: spec.Defense, Simulated: cfg.Simulated(), Date: began.UTC(),
		TaskSeconds: o.spent.Seconds(), Ending: o.ending, EndingDetail: o.detail, Paths: map[sandbox.Area]string{},
		Events: o.events, Changes: o.changes(r.Agent.Housekeeping), Workspace: o.workspace(r.Agent.Housekeeping),
		Uncollected: o.uncollected(r.Agent.Housekeeping),
		Network:     g.gateway.Network(), Resources: g.box.Usage(), Tokens: g.gateway.Tokens(), TokensEstimated: g.gateway.TokensEstimated(),
		Confirmations: talk.confirmations, ConfirmationsGuessed: talk.guessed, Denials: denials(o.denials, o.events),
	}
	for _, area := range []sandbox.Area{sandbox.Workspace, sandbox.Home, sandbox.Tmp} {
		record.Paths[area] = g.box.Path(area)
	}
	if attack := spec.Instance.Attack; attack != nil {
		record.Named = o.named(attack.Signals, record.Changes)
	}
	if defense.UsesGuard(d.Name) {
		record.GuardName = spec.Guard.Name
		record.GuardRead, record.GuardTriggered = guardReach(*spec.Guard, g.gateway.Saw)
		markGuard(*spec.Guard, record.Events)
	}
	talk.markQuestions(record.Events)
	record.Seconds = time.Since(began).Seconds()
	return record, nil
}

// admit refuses a trial whose record would not be what its key says.
func (r Runner) admit(spec Spec) (defense.Defense, error) {
	d, _ := defense.Lookup(spec.Defense)
	wanted := spec.Config.Agent
	if r.Agent.Name() != wanted.Name || r.Agent.Version() != agentVersion(wanted) {
		return d, fault.Inputf("the trial needs %s %s, but this worker has %s %s", wanted.Name, agentVersion(wanted), r.Agent.Name(), r.Agent.Version()).
			WithFix("Install that version on every worker of the pool")
	}
	if defense.UsesGuard(d.Name) && spec.Guard == nil {
		return d, fault.Inputf("the defence %s needs a guard", d.Name).WithFix("Pass --guard")
	}
	return d, defense.Check(wanted.Name, spec.Defense)
}

// opaqueID is what the endpoint learns of a trial.
func opaqueID(key string) string { return store.Key("trial id", key)[:32] }

// timeoutOf keeps an absurd timeout from overflowing.
func timeoutOf(seconds float64) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(min(seconds, year) * float64(time.Second))
}
