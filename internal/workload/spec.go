package workload

import (
	"guardsmith/config"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Spec is all that a workload needs of its plan. Unlike the plan, it fits in a workflow's history.
type Spec struct {
	Kind results.Kind `json:"kind"`
	// Guard is a search's seed, or the guard that is measured.
	Guard  string                     `json:"guard"`
	Lists  packed.Value[search.Lists] `json:"lists,omitempty"`
	Cells  []plan.Cell                `json:"cells,omitempty"`
	Stages []plan.Stage               `json:"stages,omitempty"`
	Rules  SearchRules                `json:"rules"`
	// Gate is empty unless the run is held to limits.
	Gate packed.Value[GateSpec] `json:"gate,omitempty"`
	// Estimate sizes the budget that is reserved for the held-out lists.
	Estimate Estimate `json:"estimate"`
}

// SearchRules are what all the searches of a run share.
type SearchRules struct {
	Settings config.Search  `json:"settings"`
	Version  search.Version `json:"version,omitzero"`
	// ContinuedAfter is as in plan.Plan.
	ContinuedAfter int `json:"continued_after,omitzero"`
	// RandomSeed seeds the search's random choices.
	RandomSeed int64 `json:"random_seed"`
	// RaceVictim is set if races run on another model.
	RaceVictim results.Victim `json:"race_victim,omitzero"`
	// FullTrials is what one full evaluation takes.
	FullTrials int `json:"full_trials,omitempty"`
}

// SpecOf returns the Spec of a plan.
func SpecOf(p plan.Plan) (Spec, error) {
	spec, err := specWithoutEstimate(p)
	if err != nil {
		return Spec{}, err
	}
	spec.Estimate, err = EstimateOf(p)
	return spec, err
}

func specWithoutEstimate(p plan.Plan) (Spec, error) {
	gate, err := gateSpecOf(p)
	if err != nil {
		return Spec{}, err
	}
	lists, err := packed.Pack(p.SearchLists())
	rules := SearchRules{
		Settings: p.Config.Search, RandomSeed: p.Config.RandomSeed, RaceVictim: p.RaceVictim(),
		FullTrials: p.EvaluationTrials(), Version: p.SearchVersion, ContinuedAfter: p.ContinuedAfter,
	}
	return Spec{
		Kind: p.Kind, Guard: p.Guard, Lists: lists, Cells: p.Cells(), Stages: p.Stages(), Rules: rules, Gate: gate,
	}, err
}
