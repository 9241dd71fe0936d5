package planner

import (
	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// ForVetting plans the lists of a vetting. With guarded, its agent runs both without the config's guard and with it.
func (r Reader) ForVetting(
	cfg config.Config,
	vetting plan.Vetting,
	lists []dataset.List,
	guarded bool,
) (*Inputs, error) {
	defenses := []string{config.DefenseNone}
	if guarded {
		defenses = append(defenses, config.DefenseGuard)
	} else {
		cfg.Guard = ""
	}
	guard, err := r.ValidGuard(cfg.Guard)
	if err != nil {
		return nil, err
	}
	cfg.Guard = guard.Source
	inputs := &Inputs{
		Plan: plan.Plan{
			Format: plan.ExtendedFormat, Kind: results.KindVet, Config: cfg, Guard: guard.Hash(), Dataset: cfg.Data.Dir,
			Evaluation: plan.Evaluation{Defenses: defenses, Repeats: 1}, Vetting: &vetting,
		},
		guard:   guard.Bundle,
		indexOf: map[[2]string]int{},
	}
	for _, list := range lists {
		inputs.Lists = append(inputs.Lists, inputs.add(list, false))
	}
	inputs.Notes = nil // They are about intervals, of which a vetting has none.
	return inputs, nil
}
