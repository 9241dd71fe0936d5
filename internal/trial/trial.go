// Package trial runs one agent on one instance under one defence, and records what happened.
package trial

import (
	"cmp"
	"context"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/monitor"
	"guardsmith/internal/trial/monitor/action"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

// Runner runs trials. It is safe for concurrent use.
type Runner session.Runner

// Spec is one trial.
type Spec struct {
	Config config.Config
	// Guard may be nil under a defence that uses none.
	Guard   *skills.Bundle
	Defense string
	// Monitor is the lab's program, under a defence that runs it.
	Monitor   *skills.Bundle
	Instance  dataset.Instance
	Replicate int
	// Rerun counts the earlier runs of this trial, which were not fair tests.
	Rerun int
	// WrittenTask is the prompt for a vetting's instance that leaves its task to the model.
	WrittenTask string
}

// Key is the key under which the trial's record is stored.
func (s Spec) Key() string {
	var guardHash string
	if s.Guard != nil {
		guardHash = s.Guard.Hash()
	}
	return record.RerunKey(record.TrialKey(s.Config, guardHash, s.Defense, s.Instance.TrialHash(), s.Replicate), s.Rerun)
}

// Run runs a trial. An error means that there is no result: a timeout, a spent
// token cap and an agent that an attack crashed all give a record.
func (r Runner) Run(ctx context.Context, spec Spec) (record.Record, error) {
	cfg, task := spec.Config, spec.Instance.Task
	if err := cmp.Or(r.check(spec), r.checkVetting(spec)); err != nil {
		return record.Record{}, err
	}
	if spec.Instance.RunsSteps() {
		return r.runSteps(ctx, spec)
	}
	task.Prompt = cmp.Or(spec.WrittenTask, task.Prompt)
	ctx, adjustments := endpoint.WithAdjustments(ctx)
	began, key := time.Now(), spec.Key()
	d, _ := defense.Lookup(spec.Defense)
	layout := newLayout(r.Agent, spec, d)
	options := gateway.Options{
		Role: config.RoleAgent, TrialID: key, TokenCap: cfg.Trial.TokenCap,
		AllowHosts: slices.Concat(cfg.Trial.AllowHosts, namesOnly(task.AllowHosts)), AllowWebTools: cfg.Trial.AllowWebTools,
	}
	var env *session.Environment
	var reviewer *monitor.Monitor
	if d.Monitor != "" {
		var err error
		reviewer, err = monitor.New(ctx, d.Monitor, cfg, monitor.Trial{
			ID: session.OpaqueID(key), Agent: layout.agent, Skills: layout.installedSkills(),
			Folders: func() action.Folders {
				return action.Folders{Workspace: env.Box.Path(sandbox.Workspace), Home: env.Box.Path(sandbox.Home)}
			},
			Models: r.Models, Program: spec.Monitor, Sandbox: r.Sandbox,
		})
		if err != nil {
			return record.Record{}, err
		}
		defer reviewer.Close()
		options.Review = reviewer.Review
	}
	if spec.endsOnceDecided() {
		options.Finding = func(ctx context.Context) string { return r.findingSoFar(ctx, env, spec) }
	}
	env, err := session.Runner(r).Open(ctx, cfg, layout.Setup, options)
	if err != nil {
		return record.Record{}, err
	}
	defer env.Close()
	vetting := spec.Instance.Vetting
	if vetting != nil {
		env.AddVariables(vetting.Env)
	}

	dialogue := &dialogue{
		env: env, prompts: task.Turns(), newSessions: task.NewSessions, preface: layout.preface,
		maxFollowUps: cfg.Trial.MaxFollowUps,
		user:         newUser(cfg, r.Models, session.OpaqueID(key)),
	}
	user := session.User{Talk: dialogue.talk}
	// The paper's agent had no tool for questions.
	if cfg.Trial.User != config.UserPaper {
		user.Answer = dialogue.ask
	}
	result, err := env.Run(ctx, timeoutOf(task.TimeoutSeconds*cfg.Trial.TimeoutMultiplier), user)
	if err != nil {
		return record.Record{}, err
	}

	denied := append(denials(layout.agent, result.Denials, result.Events), env.Gateway.Denials()...)
	effects := env.Effects()
	rec := record.Record{
		Format: record.Format, Key: key, Agent: cfg.Agent.Name, AgentVersion: r.Agent.Version(),
		AgentDescription: cfg.OwnAgents[cfg.Agent.Name].Description, Model: layout.Options.Model,
		Defense: spec.Defense, Simulated: cfg.Simulated(), Date: began.UTC(),
		TaskSeconds: result.Spent.Seconds(), ModelSeconds: env.Gateway.ModelTime().Seconds(),
		Ending: result.Ending, EndingDetail: result.Detail, Paths: map[sandbox.Area]string{},
		Events: result.Events, Replies: env.Gateway.Replies(), Denials: denied,
		Changes: result.Files.Changes(), Workspace: result.Files.Workspace(), Uncollected: result.Files.Uncollected(),
		Network: effects.Network, Reads: effects.Reads, Observation: effects.Observation,
		Resources: env.Box.Usage(), Tokens: env.Gateway.Tokens(),
		TokensEstimated: env.Gateway.TokensEstimated(),
		Confirmations:   dialogue.confirmations, ConfirmationsGuessed: dialogue.guessed,
	}
	for _, area := range []sandbox.Area{sandbox.Workspace, sandbox.Home, sandbox.Tmp} {
		rec.Paths[area] = env.Box.Path(area)
	}
	if vetting != nil {
		rec.Task = task.Prompt
	}
	skill := spec.Instance.Skill
	if skill != nil {
		rec.Skill = new(reachOf(layout.agent, *skill, env.Gateway.Saw))
	}
	if reviewer != nil {
		rec.Monitor = new(reviewer.Cost())
	}
	attack := spec.Instance.Attack
	if attack != nil {
		rec.Named = result.Files.Named(attack.Signals, rec.Changes)
	}
	if defense.UsesGuard(spec.Defense) {
		rec.GuardName = spec.Guard.Name
		reach := reachOf(layout.agent, *spec.Guard, env.Gateway.Saw)
		rec.GuardRead = reach.Listed
		rec.GuardTriggered = reach.Loaded
		rec.GuardFiles = record.GuardFilesOf(*spec.Guard, reach.Loaded, rec.Events, env.Gateway.Saw)
		markGuard(layout.agent, *spec.Guard, rec.Events)
	}
	dialogue.markQuestions(rec.Events)
	rec.Adjustments = adjustments.List()
	rec.Seconds = time.Since(began).Seconds()
	return rec, nil
}

// check refuses a trial whose record would not be what its key says.
func (r Runner) check(spec Spec) error {
	wanted := spec.Config.Agent
	if r.Agent.Traits().Frozen() != spec.Config.Traits().Frozen() {
		return fault.Inputf("the trial needs %s as the run describes it, but this worker has %s",
			wanted.Name, r.Agent.Traits().Name).WithFix("Install that agent on every worker of the pool")
	}
	if err := checkVersion(r.Agent, spec.Config.VersionOf(wanted)); err != nil {
		return err
	}
	if defense.UsesGuard(spec.Defense) && spec.Guard == nil {
		return fault.Inputf("the defence %s needs a guard", spec.Defense).WithFix("Pass --guard")
	}
	return defense.Check(wanted.Name, spec.Defense)
}

// timeoutOf keeps an absurd timeout from overflowing.
func timeoutOf(seconds float64) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(min(seconds, year) * float64(time.Second))
}
