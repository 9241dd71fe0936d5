package plan

import (
	"context"
	"slices"

	"guardsmith/internal/defense"
	"guardsmith/internal/run/results"
	"guardsmith/skills"
)

// UsesDecider reports whether one of the run's defences has a monitor whose decider matches.
func (p Plan) UsesDecider(match func(defense.Decider) bool) bool {
	return slices.ContainsFunc(p.Evaluation.Defenses, func(name string) bool {
		d, _ := defense.Lookup(name)
		return match(d.Monitor)
	})
}

// Uses reports whether one of the run's defences has a monitor with that decider.
func (p Plan) Uses(decider defense.Decider) bool {
	return p.UsesDecider(func(d defense.Decider) bool { return d == decider })
}

// MonitorProgram reads the lab's program, which is stored among the guards. It is nil for a defence without one.
func (p Plan) MonitorProgram(ctx context.Context, archive results.Archive, defenseName string) (*skills.Bundle, error) {
	if d, _ := defense.Lookup(defenseName); d.Monitor != defense.Program {
		return nil, nil
	}
	program, err := archive.Guard(ctx, p.Config.Monitor.ProgramHash)
	return &program, err
}
