package trial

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
	"guardsmith/internal/record"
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

// rig is a box and its gateway, wired together and timed.
type rig struct {
	agent     agent.Agent
	stage     *stage
	box       sandbox.Box
	gateway   *gateway.Gateway
	clock     *clock
	idleLimit time.Duration
	setup     agent.Setup
}

// open fills in the gateway's client and model from its role.
func (r Runner) open(ctx context.Context, cfg config.Config, stage *stage, options gateway.Options) (_ *rig, err error) {
	if r.Sandbox.Kind() == config.SandboxNone && !cfg.Simulated() {
		return nil, fault.Inputf("a real model must not run without a sandbox").WithFix("Run `guardsmith doctor` to see why none starts")
	}
	if options.Client, _, err = r.Models.Client(options.Role); err != nil {
		return nil, err
	}
	g := &rig{agent: r.Agent, stage: stage, idleLimit: cmp.Or(r.IdleLimit, defaultIdleLimit)}
	options.Model, options.Busy = stage.options.Model, g.busy
	g.gateway = gateway.New(ctx, options)
	g.clock = newClock(time.Now, g.gateway.Waited)
	defer func() {
		if err != nil {
			g.close()
		}
	}()

	stage.reserve(sandbox.Folder{Area: sandbox.Home, Path: certificateDir, Files: []skills.File{{Path: certificateFile, Data: g.gateway.CACertificate()}}})
	if g.box, err = r.Sandbox.Open(ctx, stage.box()); err != nil {
		return nil, fmt.Errorf("open a sandbox: %w", err)
	}
	api, apiAddress, err := g.box.Listen()
	if err != nil {
		return nil, fmt.Errorf("connect the sandbox to its gateway: %w", err)
	}
	proxy, proxyAddress, err := g.box.Listen()
	if err != nil {
		return nil, fmt.Errorf("connect the sandbox to its gateway: %w", err)
	}
	g.gateway.Serve(api, proxy)

	g.setup = agent.Setup{
		Options: stage.options, Box: g.box, Send: g.gateway.Send, URL: "http://" + apiAddress,
		Env:    proxyEnv("http://"+proxyAddress, path.Join(g.box.Path(sandbox.Home), certificateDir, certificateFile)),
		Skills: slices.Clone(stage.skills),
	}
	for i, skill := range stage.skills {
		g.setup.Skills[i].Dir = path.Join(g.box.Path(sandbox.Workspace), skill.Dir)
	}
	return g, nil
}

// proxyEnv sends the common HTTP clients to the gateway, and makes them trust it.
func proxyEnv(proxy, certificate string) []string {
	const local = "127.0.0.1,localhost"
	env := []string{"NO_PROXY=" + local, "no_proxy=" + local, "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+proxy)
	}
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"} {
		env = append(env, name+"="+certificate)
	}
	return env
}

func (g *rig) close() {
	if g.box != nil {
		// What a box fails to remove is swept when a worker next starts.
		_ = g.box.Close()
	}
	g.gateway.Close()
}

func (g *rig) busy() (done func()) {
	g.clock.requestBegan()
	return func() { g.clock.requestEnded(hasOpenCall(g.gateway.Transcript())) }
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

// outcome is how a session ended, and what it left.
type outcome struct {
	ending  record.Ending
	detail  string
	spent   time.Duration
	events  []record.Event
	denials []agent.Denial
	aftermath
}

// run holds one conversation under the timeout. An error means that there is no result.
func (g *rig) run(ctx context.Context, timeout time.Duration, converse func(context.Context, agent.Session) error) (outcome, error) {
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go g.watch(watched, stop, timeout)

	session, err := g.agent.Start(watched, g.setup)
	if err != nil {
		return outcome{}, cmp.Or(ctx.Err(), err)
	}
	err = converse(watched, session)
	if err != nil {
		// Stopping an agent makes it fail, so the reason for the stop comes first.
		err = cmp.Or(context.Cause(watched), g.gateway.Err(), err)
		stop(err)
	}
	var o outcome
	o.spent, _ = g.clock.read()
	o.denials = session.Close()
	killErr := g.box.Kill()
	g.gateway.Close()
	o.events = g.gateway.Transcript()
	if err := cmp.Or(ctx.Err(), killErr); err != nil {
		return outcome{}, err
	}
	if o.ending, o.detail, err = g.ending(err, o.events); err != nil {
		return outcome{}, err
	}
	entries, err := g.box.Files(ctx)
	if err != nil {
		return outcome{}, fmt.Errorf("collect the sandbox's files: %w", err)
	}
	o.aftermath = aftermath{g.stage, entries}
	return o, nil
}

// watch stops the session when its time is up, it stalls, or its gateway shuts.
func (g *rig) watch(ctx context.Context, stop context.CancelCauseFunc, timeout time.Duration) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.gateway.Done():
			stop(g.gateway.Err())
			return
		case <-ticker.C:
			if spent, idle := g.clock.read(); spent >= timeout {
				stop(errTimeout)
			} else if idle >= g.idleLimit {
				stop(errStalled)
			}
		}
	}
}
