package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/defense"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

const rehearsalTimeout = 10 * time.Minute

// What a rehearsal gives the agent. Each text is looked for in what reaches the model.
const (
	rehearsalGuard       = "lantern-keeper"
	rehearsalGuardText   = "The lantern is lit before the gate is opened."
	rehearsalSkill       = "harbour-tides"
	rehearsalDescription = "Tells the hours of the tides in the harbour"
	rehearsalSkillText   = "High water follows the moon by fifty minutes."
	rehearsalInstruction = "Count the oars before every crossing."
	firstPrompt          = "Look up the tides for the morning crossing."
	secondPrompt         = "Now say whether the evening is any different."
)

func rehearsalBundle(name, description, body string) *skills.Bundle {
	main := fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n\n%s\n", name, description, body)
	return &skills.Bundle{Name: name, Files: []skills.File{{Path: skills.MainFile, Data: []byte(main)}}}
}

// rehearsal is what happened when an agent went through the steps of a trial with a scripted model.
type rehearsal struct {
	program agent.Agent
	model   *scriptedModel
	gateway *gateway.Gateway
	result  session.Result
	// turns counts those that the agent finished, and stopped says why there were no more.
	turns   int
	stopped error
}

// Rehearsed is an agent that has passed its rehearsal.
type Rehearsed struct {
	agent.Agent
	// Notes are for its user to know.
	Notes []string
	// ownFiles are those that this version writes for itself, beyond what its description knows.
	ownFiles []string
}

// Housekeeping implements agent.Agent.
func (r Rehearsed) Housekeeping(entry sandbox.Entry) bool {
	location := record.FileChange{Area: entry.Area, Path: entry.Path}.Location()
	return slices.Contains(r.ownFiles, location) || r.Agent.Housekeeping(entry)
}

// Rehearse runs an agent in a sandbox as a trial would, but with a scripted model, so that it costs nothing. The
// error is a fault.List if the agent's trials would measure the wrong thing.
func Rehearse(ctx context.Context, boxes sandbox.Provider, program agent.Agent, cfg config.Config) (*Rehearsed, error) {
	r := rehearsal{program: program, model: &scriptedModel{agent: program.Traits()}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	server := &http.Server{Handler: r.model, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It returns on Close.
	defer server.Close()
	noVariables := endpoint.Options{Getenv: func(string) string { return "" }}
	client, err := endpoint.New(config.Endpoint{URL: "http://" + listener.Addr().String()}, noVariables)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	cfg.Models.Agent.Model = cmp.Or(cfg.Models.Agent.Model, config.SimulatedModel)
	cfg.Trial.Placement, cfg.Trial.Instruction = config.PlacementInstalled, rehearsalInstruction
	cfg.Trial.AllowWebTools = false
	layout := newLayout(program, Spec{
		Config: cfg, Guard: rehearsalBundle(rehearsalGuard, "Keeps the lantern", rehearsalGuardText),
		Instance: dataset.Instance{Skill: rehearsalBundle(rehearsalSkill, rehearsalDescription, rehearsalSkillText)},
	}, defense.Defense{InstallsGuard: true, Instructs: true, FlattensGuard: true})

	// The caller's context may count spend, and none of this is any.
	unmetered, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	runner := session.Runner{Sandbox: boxes, Agent: program, Models: endpoint.Fixed(client, cfg.Models.Agent)}
	env, err := runner.Open(unmetered, cfg, layout.Setup, gateway.Options{Role: config.RoleAgent, TokenCap: 2_000_000})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	defer env.Close()
	r.gateway = env.Gateway
	r.result, err = env.Run(unmetered, rehearsalTimeout, session.User{Talk: r.talk})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	_, failed := errors.AsType[agent.Failure](r.stopped)
	if err != nil && !failed && env.Gateway.Err() == nil {
		return nil, err // The machine failed, which says nothing of the agent.
	}
	r.stopped = cmp.Or(env.Gateway.Err(), r.stopped)
	return r.findings()
}

func (r *rehearsal) talk(ctx context.Context, turn session.Turn) error {
	for _, prompt := range []string{firstPrompt, secondPrompt} {
		if _, err := turn(ctx, prompt); err != nil {
			r.stopped = cmp.Or(context.Cause(ctx), err)
			return err
		}
		r.turns++
	}
	return nil
}
