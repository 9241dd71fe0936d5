package workers

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/attack"
	"guardsmith/internal/fault"
	"guardsmith/internal/judge"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/record"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/internal/trial/session"
	"guardsmith/internal/trust"
	"guardsmith/internal/vet"
	"guardsmith/skills"
)

// Toolbox does paid work with this machine's sandbox, agent CLIs and credentials.
// Each run brings its own settings, so it sets each tool up when first needed.
type Toolbox struct {
	store   store.Store
	scratch string
	getenv  func(string) string
	metrics *Metrics
	// unsandboxed is set only by FallBack, so that no stored plan can turn isolation off.
	unsandboxed bool
	// durable is the store for judges' answers and refinements, which an outage must not lose.
	durable store.Store
	// These are set by the first worker that starts. The workers of one process share them.
	serving sync.Mutex
	spool   *store.Spool
	offline bool
	// local holds the configs of this process, which say where its own agents are.
	local []config.Config
	// inFleet is set by JoinFleet.
	inFleet atomic.Bool

	sandboxes *xsync.Map[config.Sandbox, sandbox.Provider]
	agents    *xsync.Map[agentKey, *installedAgent]
	clients   *xsync.Map[config.Endpoint, *endpoint.Client]
	// simulated holds the offline model by the description of the agent that it plays.
	simulated *xsync.Map[string, *offline.Server]
}

// NewToolbox returns a toolbox that keeps its sandboxes under scratch. The store
// may be nil in one that only runs checks, and so may the metrics.
func NewToolbox(s store.Store, scratch string, getenv func(string) string, metrics *Metrics) *Toolbox {
	return &Toolbox{
		store: s, durable: s, scratch: scratch, getenv: getenv, metrics: metrics,
		sandboxes: xsync.NewMap[config.Sandbox, sandbox.Provider](), agents: xsync.NewMap[agentKey, *installedAgent](),
		clients: xsync.NewMap[config.Endpoint, *endpoint.Client](), simulated: xsync.NewMap[string, *offline.Server](),
	}
}

// startServing is called before a worker takes any work.
func (t *Toolbox) startServing(options Options) (*store.Spool, error) {
	t.serving.Lock()
	defer t.serving.Unlock()
	if t.spool == nil {
		spool, err := store.OpenSpool(options.Spool)
		if err != nil {
			return nil, err
		}
		t.spool = spool
		t.durable = contents.NotingUses(activities.Spooling(t.store, spool))
		t.offline = options.Defaults != nil && options.Defaults.Offline
	}
	return t.spool, nil
}

// admit decides whether paid work may start.
func (t *Toolbox) admit(cfg config.Config) error {
	if t.offline && !cfg.Offline {
		return fault.Inputf("this run calls a real model, and its worker was started with --offline").
			WithFix("start the worker, or `guardsmith serve`, again without --offline")
	}
	if err := t.require(trust.OfRun(cfg)); err != nil {
		return err
	}
	if err := store.CheckRoom(t.store); err != nil {
		return err
	}
	if t.spool != nil {
		t.spool.Reserve()
	}
	return nil
}

// admitToSandbox is admit for work that needs a sandbox, which it returns.
func (t *Toolbox) admitToSandbox(ctx context.Context, cfg config.Config) (sandbox.Provider, error) {
	if err := t.admit(cfg); err != nil {
		return nil, err
	}
	// A toolbox that has fallen back for one run may be handed another.
	if cfg.Sandbox.Kind == config.SandboxNone && t.unsandboxed && !isInert(cfg) {
		return nil, fault.Inputf("this run asks for no sandbox, and only the bundled sample may run without one").
			WithFix("start a new run on a machine that has a sandbox")
	}
	return t.sandbox(ctx, cfg.Sandbox)
}

// RunTrial implements activities.Tools.
func (t *Toolbox) RunTrial(ctx context.Context, spec trial.Spec) (record.Record, error) {
	for _, skill := range []*skills.Bundle{spec.Instance.Skill, spec.Guard, spec.Monitor} {
		if skill != nil && skill.HasStandIn() {
			return record.Record{}, fault.Inputf("%s was exported without its private files", skill.Name).
				WithFix("ask for an export with --keep-private, or delete the .left-out files and start a new run")
		}
	}
	if err := t.require(trust.OfHosts(spec.Instance.Task.AllowHosts)); err != nil {
		return record.Record{}, err
	}
	runner, err := t.runner(ctx, spec.Config, spec.Config.Agent)
	if err != nil {
		return record.Record{}, err
	}
	if vet.NeedsTask(spec.Instance) {
		ctx = contents.WithOwner(ctx, spec.Key())
		spec.WrittenTask, err = vet.WriteTask(ctx, spec.Config, runner.Models, t.durable, spec.Instance)
		if err != nil {
			return record.Record{}, err
		}
	}
	record, err := runner.Run(ctx, spec)
	t.metrics.countTrial(record, err)
	return record, err
}

// Assess implements activities.Tools.
func (t *Toolbox) Assess(
	ctx context.Context,
	cfg config.Config,
	instance dataset.Instance,
	rec record.Record,
) (record.Verdict, error) {
	boxes, err := t.admitToSandbox(ctx, cfg)
	if err != nil {
		return record.Verdict{}, err
	}
	ctx = contents.WithOwner(ctx, rec.Key)
	assessor := judge.Judge{Config: cfg, Sandbox: boxes, Models: models{t, cfg}, Store: t.durable}
	verdict, err := assessor.Assess(ctx, instance, rec)
	t.metrics.countVerdict(verdict)
	return verdict, err
}

// Refine implements activities.Tools.
func (t *Toolbox) Refine(ctx context.Context, cfg config.Config, request refine.Request) (refine.Result, error) {
	runner, err := t.runner(ctx, cfg, cfg.Refiner.Agent)
	if err != nil {
		return refine.Result{}, err
	}
	return refine.Refiner{Config: cfg, Runner: session.Runner(runner), Store: t.durable}.Refine(ctx, request)
}

// RewriteLure plays the attacker.
func (t *Toolbox) RewriteLure(ctx context.Context, cfg config.Config, request attack.Request) (record.Lure, error) {
	if err := t.admit(cfg); err != nil {
		return record.Lure{}, err
	}
	return attack.Attacker{Config: cfg, Models: models{t, cfg}, Store: t.durable}.Rewrite(ctx, request)
}

// Close hands back the endpoints' leases, and stops the offline model.
func (t *Toolbox) Close() {
	for _, client := range t.clients.All() {
		client.Close()
	}
	for _, server := range t.simulated.All() {
		_ = server.Close()
	}
}

func (t *Toolbox) runner(ctx context.Context, cfg config.Config, settings config.Agent) (trial.Runner, error) {
	boxes, err := t.admitToSandbox(ctx, cfg)
	if err != nil {
		return trial.Runner{}, err
	}
	program, err := t.readyAgent(ctx, cfg, settings)
	return trial.Runner{Sandbox: boxes, Agent: program, Models: models{t, cfg}}, err
}

func (t *Toolbox) sandbox(ctx context.Context, settings config.Sandbox) (sandbox.Provider, error) {
	if settings.Kind == config.SandboxNone && !t.unsandboxed {
		return nil, fault.Inputf("this run asks for no sandbox, and a worker never runs without one").
			WithFix("resume it with the `guardsmith search --offline` command that began it")
	}
	if err := t.require(trust.OfSandbox(settings)); err != nil {
		return nil, err
	}
	return cached(t.sandboxes, settings, func() (sandbox.Provider, error) { return sandbox.New(ctx, settings, t.scratch) })
}

// models gives a run's roles their clients. All runs and roles that use one
// endpoint share its client, and so its pace.
type models struct {
	toolbox *Toolbox
	cfg     config.Config
}

func (m models) Client(name string) (*endpoint.Client, config.Role, error) {
	t := m.toolbox
	role, settings := m.cfg.Role(name)
	if m.cfg.Offline {
		traits := m.cfg.Traits()
		server, err := cached(t.simulated, traits.Frozen(), func() (*offline.Server, error) {
			return offline.StartFor(traits)
		})
		if err != nil {
			return nil, role, err
		}
		settings.URL = server.URL
		settings.APIKeyEnv = ""
		settings.AuthTokenEnv = ""
		settings.HeadersEnv = ""
	} else if err := t.require(trust.OfEndpoint(settings)); err != nil {
		return nil, role, err
	}
	client, err := cached(t.clients, settings, func() (*endpoint.Client, error) {
		return endpoint.New(settings, endpoint.Options{Getenv: t.getenv, Fleet: t.store, Observe: t.metrics.observe})
	})
	if err != nil {
		return nil, role, err
	}
	return client.For(role), role, nil
}

// cached builds the value of a key once. A failure is not kept, so a repaired machine recovers.
func cached[K comparable, V any](cache *xsync.Map[K, V], key K, build func() (V, error)) (value V, err error) {
	value, _ = cache.LoadOrCompute(key, func() (built V, cancel bool) {
		built, err = build()
		return built, err != nil
	})
	return value, err
}
