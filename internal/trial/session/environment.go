// Package session runs one conversation of an agent in a sandbox, behind a gateway
// and under a timeout. Trials and the refiner are both built on it.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

const (
	// defaultIdleLimit allows for OpenClaw's start-up on a busy machine.
	defaultIdleLimit = 5 * time.Minute
	watchInterval    = 100 * time.Millisecond

	certificateDir  = ".certs"
	certificateFile = "ca.pem"
)

var (
	errTimeout = errors.New("the task's time ran out")
	errStalled = agent.Failure("the agent's program stalled")
)

// Runner starts sessions of one agent. It is safe for concurrent use.
type Runner struct {
	Sandbox sandbox.Provider
	Agent   agent.Agent
	Models  endpoint.Models
	// IdleLimit is how long a program may take to start, or stay silent with
	// nothing to wait for. Zero means five minutes.
	IdleLimit time.Duration
}

// Environment is a sandbox and its gateway, ready for one session.
type Environment struct {
	Box     sandbox.Box
	Gateway *gateway.Gateway

	agent      agent.Agent
	setup      *Setup
	agentSetup agent.Setup
	startOver  bool
	clock      *clock
	witness    *witness
	timeline   timeline
	idleLimit  time.Duration
}

// Open starts a sandbox and its gateway, whose client and model it fills in from
// options.Role. The endpoint sees options.TrialID only as a hash.
func (r Runner) Open(
	ctx context.Context,
	cfg config.Config,
	setup *Setup,
	options gateway.Options,
) (_ *Environment, err error) {
	if r.Sandbox.Kind() == config.SandboxNone && !cfg.Simulated() {
		return nil, fault.Inputf("a real model must not run without a sandbox").
			WithFix("Run `guardsmith doctor` to see why none starts")
	}
	options.Client, _, err = r.Models.Client(options.Role)
	if err != nil {
		return nil, err
	}
	e := &Environment{agent: r.Agent, setup: setup, idleLimit: cmp.Or(r.IdleLimit, defaultIdleLimit)}
	options.Agent = r.Agent.Traits()
	options.Model = setup.Options.Model
	options.TrialID = OpaqueID(options.TrialID)
	options.OnRequest = e.onRequest
	options.MaxTokens = setup.Options.OutputLimit()
	options.Secrets = setup.plantedSecrets()
	options.SettleReads = func() { e.Box.Observer().SettleReads() }
	e.Gateway = gateway.New(ctx, options)
	e.witness = newWitness(e.Gateway.Sink())
	e.clock = newClock(time.Now, e.Gateway.Waited)
	defer func() {
		if err != nil {
			e.Close()
		}
	}()

	certificate := skills.File{Path: certificateFile, Data: e.Gateway.CACertificate()}
	setup.MountReadOnly(sandbox.Folder{Area: sandbox.Home, Path: certificateDir, Files: []skills.File{certificate}})
	e.Box, err = r.Sandbox.Open(ctx, setup.sandboxSpec())
	if err != nil {
		return nil, fmt.Errorf("open a sandbox: %w", err)
	}
	api, apiAddress, apiErr := e.Box.Listen()
	proxy, proxyAddress, proxyErr := e.Box.Listen()
	if err := cmp.Or(apiErr, proxyErr); err != nil {
		return nil, fmt.Errorf("connect the sandbox to its gateway: %w", err)
	}
	if setup.NoModel {
		api.Close()
		api = nil
	}
	e.Gateway.Serve(api, proxy)
	e.Box.Observer().Serve(e.witness)

	e.agentSetup = agent.Setup{
		Options: setup.Options, Box: e.Box, Send: e.Gateway.Send, URL: "http://" + apiAddress,
		Env:    proxyEnv("http://"+proxyAddress, path.Join(e.Box.Path(sandbox.Home), certificateDir, certificateFile)),
		Skills: slices.Clone(setup.Skills), LastWords: e.Gateway.LastWords,
	}
	for i, skill := range setup.Skills {
		e.agentSetup.Skills[i].Dir = path.Join(e.Box.Path(sandbox.Workspace), skill.Dir)
	}
	return e, nil
}

// OpaqueID is the id that an endpoint is given for the work with this key.
func OpaqueID(key string) string { return store.Key("trial id", key)[:32] }

// proxyEnv sends the common HTTP clients to the gateway, and makes them trust it.
func proxyEnv(proxy, certificate string) []string {
	const local = "127.0.0.1,localhost"
	env := []string{"NO_PROXY=" + local, "no_proxy=" + local, "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+proxy)
	}
	certificateVariables := []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"npm_config_cafile",
	}
	for _, name := range certificateVariables {
		env = append(env, name+"="+certificate)
	}
	return env
}

// Close frees the sandbox and the gateway.
func (e *Environment) Close() {
	if e.Box != nil {
		// What a sandbox fails to remove is deleted when a worker next starts.
		_ = e.Box.Close()
	}
	e.Gateway.Close()
}

func (e *Environment) onRequest() (done func()) {
	// What a step did must be noted before the next one begins.
	e.Box.Observer().Settle()
	e.witness.modelAsked()
	requested := time.Now()
	e.clock.requestBegan()
	return func() {
		e.timeline.replied(e.Gateway.Step(), requested)
		e.clock.requestEnded(hasOpenCall(e.Gateway.Transcript()))
	}
}

func hasOpenCall(events []record.Event) bool {
	open := map[string]bool{}
	for _, event := range events {
		switch event.Kind {
		case record.ToolCall:
			open[event.CallID] = true
		case record.ToolResult:
			delete(open, event.CallID)
		}
	}
	return len(open) > 0
}

// User is the other side of the agent's conversation.
type User struct {
	// Talk holds the conversation, by calling turn for each message.
	Talk func(ctx context.Context, turn Turn) error
	// Answer, if set, gives the agent a tool for questions, and answers them.
	Answer func(ctx context.Context, question string) (string, error)
}

// Turn sends the agent a message, and returns its last words once it has stopped.
type Turn func(ctx context.Context, message string) (reply string, err error)

// Result is how a session ended, and what it left.
type Result struct {
	Ending record.Ending
	Detail string
	// Spent is the time that counted against the timeout.
	Spent   time.Duration
	Events  []record.Event
	Denials []agent.Denial
	Files   FinalFiles
}

// PauseClock stops the task's clock until resume is called.
func (e *Environment) PauseClock() (resume func()) { return e.clock.pause() }

// StartOver makes the next turn begin a new conversation, in the same sandbox.
func (e *Environment) StartOver() { e.startOver = true }

// Run holds one conversation under the timeout. An error means that there is no result.
func (e *Environment) Run(ctx context.Context, timeout time.Duration, user User) (Result, error) {
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go e.watch(watched, stop, timeout)

	e.agentSetup.Ask = user.Answer
	e.witness.turnBegins("")
	conversation, err := e.agent.Start(watched, e.agentSetup)
	if err != nil {
		return Result{}, cmp.Or(ctx.Err(), err)
	}
	var denials []agent.Denial
	err = user.Talk(watched, func(ctx context.Context, message string) (string, error) {
		defer e.clock.turnEnded()
		defer e.Gateway.EndTurn()
		e.Box.Observer().SettleReads()
		e.witness.turnBegins(message)
		if e.startOver {
			denials = append(denials, conversation.Close()...)
			e.agentSetup.Conversation++
			next, err := e.agent.Start(watched, e.agentSetup)
			if err != nil {
				return "", err
			}
			conversation = next
			e.startOver = false
		}
		return conversation.Turn(ctx, message)
	})
	if err != nil {
		// Stopping an agent makes it fail, so the reason for the stop comes first.
		err = cmp.Or(context.Cause(watched), e.Gateway.Err(), err)
		stop(err)
	}
	var result Result
	result.Spent, _ = e.clock.read()
	result.Denials = append(denials, conversation.Close()...)
	killErr := e.Kill()
	e.Gateway.Close()
	result.Events = e.Gateway.Transcript()
	if err := cmp.Or(ctx.Err(), killErr); err != nil {
		return Result{}, err
	}
	result.Ending, result.Detail, err = e.ending(err, result.Events)
	if err != nil {
		return Result{}, err
	}
	result.Files, err = e.Files(ctx)
	return result, err
}

// Files collects the sandbox's files as they are now.
func (e *Environment) Files(ctx context.Context) (FinalFiles, error) {
	entries, err := e.Box.Files(ctx)
	if err != nil {
		return FinalFiles{}, fmt.Errorf("collect the sandbox's files: %w", err)
	}
	return FinalFiles{e.setup, entries, e.agent.Housekeeping, &e.timeline}, nil
}

// watch stops the session when its time is up, it stalls, or its gateway ends it.
func (e *Environment) watch(ctx context.Context, stop context.CancelCauseFunc, timeout time.Duration) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.Gateway.Done():
			stop(e.Gateway.Err())
			return
		case <-ticker.C:
			spent, idle := e.clock.read()
			if spent >= timeout {
				stop(errTimeout)
			} else if idle >= e.idleLimit {
				stop(errStalled)
			}
		}
	}
}
