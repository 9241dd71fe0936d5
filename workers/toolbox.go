package workers

import (
	"context"
	"sync"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/judge"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/record"
	"guardsmith/internal/refine"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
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
	// keeping is the store for judges' answers and refinements, which an outage must not lose.
	keeping  store.Store
	spooling sync.Once

	sandboxes lazy[config.Sandbox, sandbox.Provider]
	agents    lazy[config.Agent, agent.Agent]
	clients   lazy[config.Endpoint, *endpoint.Client]
	simulated lazy[struct{}, *offline.Server]
}

// NewToolbox returns a toolbox that keeps its sandboxes under scratch. The store
// may be nil in one that only runs checks, and so may the metrics.
func NewToolbox(s store.Store, scratch string, getenv func(string) string, metrics *Metrics) *Toolbox {
	return &Toolbox{store: s, keeping: s, scratch: scratch, getenv: getenv, metrics: metrics}
}

// spoolTo is called before any work is taken. The workers of one process share a spool.
func (t *Toolbox) spoolTo(spool store.Store) {
	t.spooling.Do(func() { t.keeping = activities.Spooling(t.store, spool) })
}

// RunTrial implements activities.Tools.
func (t *Toolbox) RunTrial(ctx context.Context, spec trial.Spec) (record.Record, error) {
	runner, err := t.runner(ctx, spec.Config, spec.Config.Agent)
	if err != nil {
		return record.Record{}, err
	}
	record, err := runner.Run(ctx, spec)
	t.metrics.countTrial(record, err)
	return record, err
}

// Assess implements activities.Tools.
func (t *Toolbox) Assess(ctx context.Context, cfg config.Config, instance dataset.Instance, rec record.Record) (record.Verdict, error) {
	boxes, err := t.sandbox(ctx, cfg.Sandbox)
	if err != nil {
		return record.Verdict{}, err
	}
	verdict, err := judge.Judge{Config: cfg, Sandbox: boxes, Models: models{t, cfg}, Store: t.keeping}.Assess(ctx, instance, rec)
	t.metrics.countVerdict(verdict)
	return verdict, err
}

// Refine implements activities.Tools.
func (t *Toolbox) Refine(ctx context.Context, cfg config.Config, request refine.Request) (refine.Result, error) {
	runner, err := t.runner(ctx, cfg, cfg.Refiner.Agent)
	if err != nil {
		return refine.Result{}, err
	}
	return refine.Refiner{Config: cfg, Runner: runner, Store: t.keeping}.Refine(ctx, request)
}

// Close hands back the endpoints' leases, and stops the offline model.
func (t *Toolbox) Close() {
	t.clients.each((*endpoint.Client).Close)
	t.simulated.each(func(server *offline.Server) { _ = server.Close() })
}

func (t *Toolbox) runner(ctx context.Context, cfg config.Config, settings config.Agent) (trial.Runner, error) {
	boxes, err := t.sandbox(ctx, cfg.Sandbox)
	if err != nil {
		return trial.Runner{}, err
	}
	program, err := t.agent(settings)
	return trial.Runner{Sandbox: boxes, Agent: program, Models: models{t, cfg}}, err
}

func (t *Toolbox) sandbox(ctx context.Context, settings config.Sandbox) (sandbox.Provider, error) {
	if settings.Kind == config.SandboxNone && !t.unsandboxed {
		return nil, fault.Inputf("this run asks for no sandbox, and a worker never runs without one").
			WithFix("resume it with the `guardsmith search --offline` command that began it")
	}
	return t.sandboxes.get(settings, func() (sandbox.Provider, error) { return sandbox.New(ctx, settings, t.scratch) })
}

func (t *Toolbox) agent(settings config.Agent) (agent.Agent, error) {
	return t.agents.get(settings, func() (agent.Agent, error) { return trial.NewAgent(settings, t.getenv) })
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
		server, err := t.simulated.get(struct{}{}, offline.Start)
		if err != nil {
			return nil, role, err
		}
		settings.URL = server.URL
	}
	client, err := t.clients.get(settings, func() (*endpoint.Client, error) {
		return endpoint.New(settings, endpoint.Options{Getenv: t.getenv, Fleet: t.store, Observe: t.metrics.observe})
	})
	return client, role, err
}

// lazy makes each value once. A failure is not kept, so a mended machine recovers.
type lazy[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (l *lazy[K, V]) get(key K, build func() (V, error)) (V, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, ok := l.values[key]; ok {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	if l.values == nil {
		l.values = map[K]V{}
	}
	l.values[key] = value
	return value, nil
}

func (l *lazy[K, V]) each(visit func(V)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, value := range l.values {
		visit(value)
	}
}
