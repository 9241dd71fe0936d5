package planner

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
)

// maxGateTrials keeps the rows of a gate within one payload, and its rule quick. It counts those of one guard.
const maxGateTrials = 5000

// ForGate reads the lists of a gate between the selection's two guards, of which the old one comes first.
func (r Reader) ForGate(cfg config.Config, selection Selection) (*Inputs, error) {
	guards := selection.Grid.Guards
	if guards[0].Name == guards[1].Name {
		// Two checkouts keep a guard under the same name.
		guards[0].Name, guards[1].Name = "old", "new"
	}
	inputs, err := r.ForGated(results.KindGate, cfg, selection)
	if err != nil {
		return nil, err
	}
	all := inputs.GateTrials()
	if all.Attacks+all.Harmless > maxGateTrials {
		return nil, fault.Inputf("this is %d trials of each guard, and a gate takes up to %d",
			all.Attacks+all.Harmless, maxGateTrials).WithFix("lower --repeats, or name shorter lists with --split")
	}
	return inputs, nil
}

// benignList is the name of a dataset's held-out harmless tasks.
const benignList = "benign_test"

// ForGated is ForKind for a run that is held to limits. Only harmless tasks show a guard that over-refuses,
// so if the lists have none, it adds those that the dataset holds out.
func (r Reader) ForGated(kind results.Kind, cfg config.Config, selection Selection) (*Inputs, error) {
	inputs, err := r.ForKind(kind, cfg, selection)
	if err != nil || len(selection.Families)+len(selection.Instances) > 0 || inputs.gatesHarmlessTasks() {
		return inputs, err
	}
	selection.Lists = append(slices.Clone(selection.Lists), benignList)
	wider, err := r.ForKind(kind, cfg, selection)
	if err != nil || !wider.gatesHarmlessTasks() {
		return inputs, nil //nolint:nilerr // A dataset need not have that list, and the gate then says what it lacks.
	}
	wider.AddNote("the gate adds the list %s, to see whether the guard over-refuses", benignList)
	return wider, nil
}

func (in *Inputs) gatesHarmlessTasks() bool { return in.GateTrials().Harmless > 0 }
