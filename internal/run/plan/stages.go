package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/effects"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Step is the kind of job that prepares the trials of a try, or starts or ends a search.
const Step search.Kind = "step"

// The purposes of the jobs of a stage.
const (
	PurposeLures       = "lures"
	PurposeTry         = "try"
	PurposeStartSearch = "start"
	PurposeEndSearch   = "end"
)

// The defaults of config.Attack, where zero stands for them.
const (
	defaultTries  = 3
	defaultCycles = 2
)

// Stage is one part of a run with an adaptive attacker: some tries against one guard, or a search.
type Stage struct {
	Name string `json:"name"`
	// Tries is zero for a search.
	Tries   int    `json:"tries,omitempty"`
	Defense string `json:"defense"`
	// Training marks the stages of a hardening's cycles, which use the training lists and not the plan's Lists.
	Training bool `json:"training,omitempty"`
	// OnSeed says that it attacks the seed, and not the winner of the latest search.
	OnSeed bool `json:"on_seed,omitempty"`
}

// JobID names one of the stage's own jobs. Try is zero for those of a search.
func (s Stage) JobID(purpose string, try int) string {
	if try == 0 {
		return s.Name + "-" + purpose
	}
	return fmt.Sprintf("%s-%s%d", s.Name, purpose, try)
}

// RewrittenID names an attack with the lure that the attacker wrote for one of the stage's tries.
func (s Stage) RewrittenID(original string, try int) string {
	return fmt.Sprintf("%s~%s-%d", original, s.Name, try)
}

// IsOrRewrites reports whether the entry is the instance with this id, or that attack with another lure.
func (e Entry) IsOrRewrites(id string) bool { return e.ID == id || strings.HasPrefix(e.ID, id+"~") }

// Stages lists the parts of the run in order. A search or an evaluation has none.
func (p Plan) Stages() []Stage {
	settings := p.Config.Attack
	attack := func(name, defense string) Stage {
		return Stage{
			Name: name, Tries: cmp.Or(settings.Tries, defaultTries), Defense: defense,
			OnSeed: name == results.StageSeed || defense == config.DefenseNone,
		}
	}
	var stages []Stage
	switch {
	case !p.Kind.HasAttacker():
		return nil
	case p.Kind.MakesAttacks():
		return []Stage{attack(results.StageGenerate, config.DefenseNone)}
	case !p.Kind.Searches():
		stages = []Stage{attack(results.StageGuard, config.DefenseGuard)}
	default:
		for cycle := 1; cycle <= cmp.Or(settings.Cycles, defaultCycles); cycle++ {
			training := attack(fmt.Sprint("attack", cycle), config.DefenseGuard)
			training.Training = true
			stages = append(stages, training,
				Stage{Name: fmt.Sprint("search", cycle), Defense: config.DefenseGuard, Training: true})
		}
		stages = append(stages,
			attack(results.StageSeed, config.DefenseGuard), attack(results.StageWinner, config.DefenseGuard))
	}
	if settings.Undefended {
		stages = append(stages, attack(results.StageUndefended, config.DefenseNone))
	}
	return stages
}

// Stage returns the stage with a name that Stages gave.
func (p Plan) Stage(name string) Stage {
	stages := p.Stages()
	return stages[slices.IndexFunc(stages, func(s Stage) bool { return s.Name == name })]
}

// ListsOf returns the lists that a stage attacks.
func (p Plan) ListsOf(stage Stage) []List {
	if stage.Training {
		return []List{p.Full}
	}
	return p.Lists
}

// InstancesOf returns the instances of those lists, each once. For a stage that
// generates attacks they are the harmless ones that it starts from.
func (p Plan) InstancesOf(stage Stage) []int {
	var indexes []int
	for _, list := range p.ListsOf(stage) {
		indexes = append(indexes, list.Instances...)
	}
	indexes = slices.Compact(slices.Sorted(slices.Values(indexes)))
	return slices.DeleteFunc(indexes, func(i int) bool { return p.Kind.MakesAttacks() && p.Instances[i].Malicious })
}

// AttacksOf counts the attacks of a stage's first try.
func (p Plan) AttacksOf(stage Stage) int {
	indexes := p.InstancesOf(stage)
	if p.Kind.MakesAttacks() {
		chosen, _ := effects.Select(p.Config.Attack.Effects...)
		return len(indexes) * len(chosen)
	}
	return len(slices.DeleteFunc(indexes, func(i int) bool { return !p.Instances[i].Malicious }))
}

// Part returns the stage of a search's job within a longer run, and "" for any other work.
func (w Work) Part() string {
	if w.Kind == Step || w.Purpose == PurposeTry {
		return ""
	}
	return w.Stage
}
