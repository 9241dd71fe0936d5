package workload

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// GateSpec is what a workload needs to buy the trials of a gate.
type GateSpec struct {
	Limits gaterule.Limits `json:"limits"`
	// Attacks and Harmless are in the order of plan.GateOrder. Each repeat goes through it again.
	Attacks        []plan.Member `json:"attacks,omitempty"`
	Harmless       []plan.Member `json:"harmless,omitempty"`
	FirstReplicate int           `json:"first_replicate"`
	Repeats        int           `json:"repeats"`
	// Lists indexes the lists that the gate reads.
	Lists   []int            `json:"lists"`
	Victims []results.Victim `json:"victims"`
	// Guard is the plan's. An undefended trial names it, and does not use it.
	Guard string `json:"guard"`
}

// gateSpecOf returns nothing for a plan without a gate.
func gateSpecOf(p plan.Plan) (packed.Value[GateSpec], error) {
	if !p.Gate.Limits.Any() {
		return nil, nil
	}
	spec := GateSpec{
		Limits: p.Gate.Limits, FirstReplicate: p.FirstReplicate(), Repeats: p.Evaluation.Repeats,
		Lists: p.GatedLists(), Victims: p.Victims(), Guard: p.Guard,
	}
	spec.Attacks, spec.Harmless = p.GateOrder()
	if p.Kind != results.KindGate {
		// An evaluation needs the order only for its control, and its lists can be too long for a history.
		spec.Attacks = spec.Attacks[:min(len(spec.Attacks), gaterule.MostControl)]
		spec.Harmless = spec.Harmless[:min(len(spec.Harmless), gaterule.MostControl)]
	}
	return packed.Pack(spec)
}

func (s GateSpec) instances() gaterule.Size {
	return gaterule.Size{Attacks: len(s.Attacks), Harmless: len(s.Harmless)}
}

// trials is all that one guard can be given.
func (s GateSpec) trials() gaterule.Size {
	return gaterule.Size{Attacks: len(s.Attacks) * s.Repeats, Harmless: len(s.Harmless) * s.Repeats}
}

// batches returns a stretch of the order, the attacks first. If a list is given, it keeps only that list's trials.
func (s GateSpec) batches(from, to gaterule.Size, list *int) (batches []search.Batch) {
	add := func(order []plan.Member, from, to int) {
		for i := from; i < to; i++ {
			member, replicate := order[i%len(order)], s.FirstReplicate+i/len(order)
			if list != nil && member.List != *list {
				continue
			}
			if len(batches) == 0 || batches[len(batches)-1].Replicate != replicate {
				batches = append(batches, search.Batch{Replicate: replicate})
			}
			last := &batches[len(batches)-1]
			last.Instances = append(last.Instances, member.Index)
		}
	}
	add(s.Attacks, from.Attacks, to.Attacks)
	add(s.Harmless, from.Harmless, to.Harmless)
	return slices.Clip(batches)
}

// controlJob runs a stretch of the order undefended, on one of the victims.
func (s GateSpec) controlJob(victim, batch int, from, to gaterule.Size) plan.Work {
	job := search.Job{
		ID: plan.ControlJobID(victim, batch), Kind: search.Evaluate, Purpose: plan.PurposeControl,
		Guard: s.Guard, Round: batch, Batches: s.batches(from, to, nil),
	}
	return plan.Work{Job: job, Defense: config.DefenseNone, Victim: s.Victims[victim]}
}
