package planner

import (
	"context"
	"os"
	"path/filepath"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

// bestNode is the NODE of ID:NODE that stands for a search's best guard.
const bestNode = "best"

// Guard is a guard with where it was found.
type Guard struct {
	skills.Bundle
	// Source is a folder, ID:NODE, or "" for the bundled guard.
	Source string
	// Search is the search that ID names.
	Search *results.Run
}

// IsFolder reports whether the guard was read from a folder.
func (g Guard) IsFolder() bool { return g.Source != "" && g.Search == nil }

// Reader reads a run's inputs by their names. The zero Reader has no store, and so reads only files.
type Reader struct {
	// FromStore finds the guard that ID:NODE names. It is a function so that only such a name opens the store.
	FromStore func(name string) (Guard, error)
	// InstalledVersion finds the version of an agent on this machine. Without it, a plan has the tested ones.
	InstalledVersion func(config.Config, config.Agent) (string, error)
}

// ForSearch is Reader.ForSearch with no store.
func ForSearch(cfg config.Config) (*Inputs, error) { return Reader{}.ForSearch(cfg) }

// ForLists is Reader.ForLists with no store.
func ForLists(cfg config.Config, s Selection) (*Inputs, error) { return Reader{}.ForLists(cfg, s) }

// ForEval is Reader.ForEval with no store.
func ForEval(cfg config.Config, s Selection) (*Inputs, error) { return Reader{}.ForEval(cfg, s) }

// LoadGuard is Reader.ValidGuard with no store.
func LoadGuard(name string) (skills.Bundle, error) {
	guard, err := Reader{}.ValidGuard(name)
	return guard.Bundle, err
}

// NamesFolder reports whether a guard's name is a path. A folder that exists wins over seed and ID:NODE.
func NamesFolder(name string) bool {
	if _, err := os.Stat(name); err == nil {
		return true
	}
	_, _, isNode := config.SplitGuardName(name)
	return !isNode && !namesBundled(name)
}

func namesBundled(name string) bool { return name == "" || name == config.SeedGuard }

// Guard finds the guard that a name stands for: a folder, ID:NODE, or the bundled guard for seed or "".
func (r Reader) Guard(name string) (Guard, error) {
	switch {
	case NamesFolder(name):
		bundle, err := skills.Load(name)
		return Guard{Bundle: bundle, Source: name}, err
	case namesBundled(name):
		return Guard{Bundle: skills.Seed()}, nil
	case r.FromStore == nil:
		return Guard{}, fault.Inputf("the guard %s is in a store, and none is open", name).WithFix("name a folder")
	default:
		return r.FromStore(name)
	}
}

// ValidGuard is Guard, but refuses a guard that agents would not load.
func (r Reader) ValidGuard(name string) (Guard, error) {
	guard, err := r.Guard(name)
	if err != nil {
		return Guard{}, err
	}
	return guard, guard.check()
}

func (g Guard) check() error {
	for _, problem := range skills.Check(g.Bundle) {
		if !problem.Warning {
			return fault.Inputf("%s", problem.Message).
				At(filepath.Join(g.Source, problem.File), problem.Line).WithFix("%s", problem.Fix)
		}
	}
	return nil
}

// GuardInStore finds the guard that ID:NODE or seed stands for, and never reads a folder.
func GuardInStore(ctx context.Context, archive results.Archive, name string) (Guard, error) {
	if namesBundled(name) {
		return Guard{Bundle: skills.Seed()}, nil
	}
	id, nodeID, ok := config.SplitGuardName(name)
	if !ok {
		return Guard{}, fault.Inputf("%q is not a guard in the store", name).
			WithFix("name seed, or ID:NODE of a search; store a folder with `guardsmith push NAME --guard FOLDER`")
	}
	run, err := archive.Run(ctx, id)
	if err != nil {
		return Guard{}, err
	}
	hash, err := guardOfNode(run, nodeID)
	if err != nil {
		return Guard{}, err
	}
	bundle, err := archive.Guard(ctx, hash)
	return Guard{Bundle: bundle, Source: name, Search: &run}, err
}

func guardOfNode(run results.Run, nodeID string) (hash string, err error) {
	winner, hardened := run.Attack(results.StageWinner)
	switch {
	case nodeID == bestNode && hardened && winner.Guard != "":
		return winner.Guard, nil
	case len(run.Nodes) == 0:
		return "", fault.Inputf("%s has no nodes", run.ID).WithFix("name a search that has begun, or a guard's folder")
	case nodeID == config.SeedGuard:
		nodeID = run.Nodes[0].ID
	case nodeID == bestNode && run.Best == "":
		return "", fault.Inputf("%s has no best guard yet", run.ID).WithFix("wait until it has measured its seed")
	case nodeID == bestNode:
		nodeID = run.Best
	}
	node, found := run.Node(nodeID)
	if !found {
		return "", fault.Inputf("%s has no node %q", run.ID, nodeID).
			WithFix("name seed, best, or a node from %s to %s", run.Nodes[0].ID, run.Nodes[len(run.Nodes)-1].ID)
	}
	return node.Guard, nil
}

// WithGuardInStore returns the plan with the guard that ID:NODE or seed stands for, in place of its own.
func WithGuardInStore(ctx context.Context, archive results.Archive, p plan.Plan, name string) (plan.Plan, error) {
	if len(p.Grid.Guards) > 0 || len(p.Imported) > 0 {
		return p, fault.Inputf("the guard of a grid or of imported rows cannot be replaced").
			WithFix("start the run with the guardsmith command")
	}
	guard, err := GuardInStore(ctx, archive, name)
	if err != nil {
		return p, err
	}
	if err := guard.check(); err != nil {
		return p, err
	}
	p.Guard, p.Config.Guard = guard.Hash(), guard.Source
	p.Overlaps = nil // They describe the training of the guard that is replaced.
	_, err = archive.SaveGuard(ctx, guard.Bundle)
	return p, err
}
