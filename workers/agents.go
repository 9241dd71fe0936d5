package workers

import (
	"cmp"
	"context"
	"strings"

	"github.com/puzpuzpuz/xsync/v4"

	"guardsmith/config"
	"guardsmith/internal/trial"
	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trust"
)

type agentKey struct {
	config.Agent
	config.OwnAgent
}

// installedAgent is an agent's program as it was found.
type installedAgent struct {
	program agent.Agent
	stamp   string
	// rehearsed holds the result of each rehearsal that it has passed.
	rehearsed *xsync.Map[rehearsalKey, *trial.Rehearsed]
}

// rehearsalKey holds the model because agents choose their tools and prompts by its name.
type rehearsalKey struct {
	sandbox config.Sandbox
	model   string
}

func stampOf(program agent.Agent) string {
	return agent.Stamp(program.Layout(agent.Options{}).Programs)
}

// UseAgentFilesOf makes each run look for an own agent's files where these configs have them. Call it before any work.
func (t *Toolbox) UseAgentFilesOf(configs ...config.Config) { t.local = configs }

// agent finds a program at the version in the settings, and again after each change to its files.
func (t *Toolbox) agent(cfg config.Config, settings config.Agent) (*installedAgent, error) {
	for _, local := range t.local {
		cfg = cfg.WithAgentFilesOf(local)
	}
	key := agentKey{settings, cfg.OwnAgents[settings.Name]}
	if known, ok := t.agents.Load(key); ok && known.stamp != stampOf(known.program) {
		t.agents.Delete(key)
	}
	found, err := cached(t.agents, key, func() (*installedAgent, error) {
		// Its version is a hash of its files, which a refusal would tell to whoever wrote the plan.
		paths, err := trial.OwnAgentFiles(cfg, settings, t.getenv)
		if err := cmp.Or(err, t.require(trust.OfAgentFiles(paths))); err != nil {
			return nil, err
		}
		program, err := trial.NewAgent(cfg, settings, t.getenv)
		if err != nil {
			return nil, err
		}
		return &installedAgent{program, stampOf(program), xsync.NewMap[rehearsalKey, *trial.Rehearsed]()}, nil
	})
	if err != nil {
		return nil, err
	}
	if err := t.require(filesNeededBy(found.program)); err != nil {
		t.agents.Delete(key) // The user may mend a link instead of granting where it leads.
		return nil, err
	}
	return found, nil
}

func filesNeededBy(program agent.Agent) trust.Needs {
	if !program.Traits().Own {
		return nil
	}
	var paths []string
	for _, mount := range program.Layout(agent.Options{}).Programs {
		paths = append(paths, mount.HostPath)
	}
	return trust.OfAgentFiles(paths)
}

// AgentNeeds lists what showing the files of a config's own agent to trials needs on this machine.
// An agent that is not installed here needs nothing yet.
func AgentNeeds(cfg config.Config, getenv func(string) string) (trust.Needs, error) {
	paths, err := trial.OwnAgentFiles(cfg, cfg.Agent, getenv)
	return trust.OfAgentFiles(paths), err
}

// readyAgent returns a program that is fit for paid work. Any but a tested version must first pass a rehearsal.
func (t *Toolbox) readyAgent(ctx context.Context, cfg config.Config, settings config.Agent) (agent.Agent, error) {
	found, err := t.agent(cfg, settings)
	if err != nil {
		return nil, err
	}
	if found.program.Version() == found.program.Traits().Version {
		return found.program, nil
	}
	boxes, err := t.sandbox(ctx, cfg.Sandbox)
	if err != nil {
		return nil, err
	}
	return cached(found.rehearsed, rehearsalKey{cfg.Sandbox, cfg.Models.Agent.Model}, func() (*trial.Rehearsed, error) {
		return trial.Rehearse(ctx, boxes, found.program, cfg)
	})
}

func (t *Toolbox) agentCheck(cfg config.Config, settings config.Agent) Check {
	return Check{strings.TrimSpace("agent " + settings.Name + " " + settings.Version), func(ctx context.Context) error {
		_, err := t.readyAgent(ctx, cfg, settings)
		return err
	}}
}

// AgentNotes returns what the rehearsal of a config's agent found that its user should know, if it has had one.
func (t *Toolbox) AgentNotes(cfg config.Config) []string {
	found, err := t.agent(cfg, cfg.Agent)
	if err != nil {
		return nil // Its check reports that.
	}
	if rehearsed, ok := found.rehearsed.Load(rehearsalKey{cfg.Sandbox, cfg.Models.Agent.Model}); ok {
		return rehearsed.Notes
	}
	return nil
}
