package workers

import (
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/trust"
)

// JoinFleet says that the work comes from a cluster which the user named. Whoever starts a run there has
// granted its hosts and its sandbox. Only this machine's user can grant its variables and its files.
func (t *Toolbox) JoinFleet() { t.inFleet.Store(true) }

// require refuses what this machine's user has not granted. A run's settings may come from an archive, or from a
// workspace that came with a download, so no command's earlier check is relied on. The records are read each
// time, so that a grant or a revocation reaches a running worker.
func (t *Toolbox) require(needs trust.Needs) error {
	if t.inFleet.Load() {
		needs = needs.Only(trust.AgentFiles, trust.Variable)
	}
	if len(needs) == 0 {
		return nil
	}
	granted, err := trust.InAnyFolder(t.getenv)
	if err != nil {
		return err
	}
	missing := granted.Missing(needs)
	switch {
	case len(missing) == 0:
		return nil
	case len(missing.Only(trust.AgentFiles)) > 0:
		return missing.Refusal("this run").
			WithFix("if you trust that, run `guardsmith trust --agent FILE` or `guardsmith trust ID` on the worker's machine")
	case t.inFleet.Load():
		return missing.Refusal("this run").
			WithFix("if you trust that, add VARIABLE=URL to each worker's %s and restart it", endpoint.PinsVariable)
	default:
		return missing.Refusal("this run").WithFix("if you trust that, run `guardsmith trust ID` with the run's id")
	}
}
