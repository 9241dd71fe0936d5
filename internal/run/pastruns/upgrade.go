package pastruns

import (
	"context"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// checkUpgrade keeps a repeated command from paying for all of its run again because an agent has updated itself.
// That changes the run's default id, so the command would leave its unfinished run behind.
func checkUpgrade(ctx context.Context, archive results.Archive, p *plan.Plan, id string) error {
	onlyBuiltin := slices.Equal(p.Agents(), []string{config.AgentBuiltin}) &&
		p.Config.Refiner.Agent.Name == config.AgentBuiltin
	if onlyBuiltin {
		return nil
	}
	runs, err := archive.Runs(ctx)
	if err != nil || slices.ContainsFunc(runs, func(run results.Run) bool { return run.ID == id }) {
		return err
	}
	for _, run := range runs {
		if run.Kind != p.Kind || run.Config.Agent.Name != p.Config.Agent.Name {
			continue
		}
		stored, err := plan.Load(ctx, archive.Store, run.Plan)
		if err != nil || run.ID != stored.DefaultID() { // Only such a run could this command have resumed.
			continue
		}
		change := versionChange(*p, stored)
		ended := run.Phase == results.PhaseDone && run.StopReason != results.StopBudget
		switch {
		case change == "":
		case ended:
			p.AddNote("warning: %s %s, so none of its trials is reused", run.ID, change)
		default:
			return refuseUpgrade(run.ID, change)
		}
	}
	return nil
}

// versionChange says how two plans differ, if they do so only in their agents' versions. Otherwise it returns "".
func versionChange(now, stored plan.Plan) (change string) {
	takeVersion := func(name string, version *string, earlier string) {
		if *version != earlier {
			change = fmt.Sprintf("ran on %s %s, and this command would use %s", name, earlier, *version)
			*version = earlier
		}
	}
	cfg := &now.Config
	takeVersion(cfg.Refiner.Agent.Name, &cfg.Refiner.Agent.Version, stored.Config.Refiner.Agent.Version)
	takeVersion(cfg.Agent.Name, &cfg.Agent.Version, stored.Config.Agent.Version)
	now.Grid.Victims = slices.Clone(now.Grid.Victims)
	for i := range min(len(now.Grid.Victims), len(stored.Grid.Victims)) {
		victim := &now.Grid.Victims[i]
		takeVersion(victim.Agent, &victim.AgentVersion, stored.Grid.Victims[i].AgentVersion)
	}
	if change == "" || stored.Kind != now.Kind || now.Identity() != stored.Identity() {
		return ""
	}
	return change
}

func refuseUpgrade(id, change string) error {
	return fault.Inputf("%s %s; trials of different versions must not mix", id, change).
		WithFix("go on with `guardsmith resume %s`, which says what to install; "+
			"or pass a new --id to pay for a new run on this version", id)
}
