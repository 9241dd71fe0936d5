package plan

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// The purposes of a gate's jobs: a batch of a guard's trials, and a batch of undefended ones.
const (
	PurposeBatch   = "batch"
	PurposeControl = "control"
)

// IsGatePurpose reports whether a job with this purpose is a batch of a gate.
func IsGatePurpose(purpose string) bool { return purpose == PurposeBatch || purpose == PurposeControl }

// Gate is what a run's guards are held to. In a run of the kind gate, the grid has the old guard and
// then the new one.
type Gate struct {
	Limits gaterule.Limits `json:"limits"`
	// MaxAge is how old a stored trial may be.
	MaxAge config.Duration `json:"max_age"`
	// CountsSimulated means that the command line had --offline.
	CountsSimulated bool `json:"counts_simulated,omitempty"`
}

// replicatesInRenewal sets the trials of each renewal apart from those of all the others.
const replicatesInRenewal = 1_000_000

// FirstReplicate is the number of the run's first repeat.
func (p Plan) FirstReplicate() int {
	first, _ := p.replicates()
	return first
}

// Member is an instance that a gate may buy trials of, with what the intervals need to know of it.
type Member struct {
	// Index is into the plan's Instances, and List into its Lists.
	Index int    `json:"index"`
	List  int    `json:"list"`
	Task  string `json:"task"`
	Group string `json:"group,omitempty"`
}

// GateOrder returns the instances of the lists that a gate reads, in the order in which it buys their trials.
func (p Plan) GateOrder() (attacks, harmless []Member) {
	var members []Member
	var rows []metrics.Row
	var indexes []int
	seen := map[string]bool{}
	for _, list := range p.GatedLists() {
		for _, index := range p.Lists[list].Instances {
			entry := p.Instances[index]
			if !seen[entry.TrialHash] {
				seen[entry.TrialHash] = true
				members, indexes = append(members, Member{Index: index, List: list}), append(indexes, index)
				rows = append(rows, metrics.Row{Instance: entry.ID, Task: entry.Task, Skill: entry.Skill})
			}
		}
	}
	p.IdentifyTry(rows, indexes)
	inOrder := func(malicious bool) (ordered []Member) {
		var class []Member
		var classRows []metrics.Row
		for i, member := range members {
			if p.Instances[member.Index].Malicious == malicious {
				member.Task, member.Group = rows[i].TaskName(), rows[i].Group
				class, classRows = append(class, member), append(classRows, rows[i])
			}
		}
		for _, i := range gaterule.Spread(classRows, p.Config.RandomSeed) {
			ordered = append(ordered, class[i])
		}
		return ordered
	}
	return inOrder(true), inOrder(false)
}

// GateTrials returns how many trials of one guard the gated lists hold.
func (p Plan) GateTrials() gaterule.Size {
	attacks, harmless := p.GateOrder()
	return gaterule.Size{Attacks: len(attacks) * p.Evaluation.Repeats, Harmless: len(harmless) * p.Evaluation.Repeats}
}

// GatedLists returns the indexes of the lists that a gate reads. A list that any of
// the run's guards was trained on counts as a training list.
func (p Plan) GatedLists() []int {
	all := make([]int, len(p.Lists))
	for i := range all {
		all[i] = i
	}
	isTraining := func(i int) bool {
		return p.Lists[i].Training || slices.ContainsFunc(p.Evaluation.Defenses, defense.UsesGuard) &&
			slices.ContainsFunc(p.GuardHashes(), func(guard string) bool { return p.Overlaps[guard].countIn(p.Lists[i]) > 0 })
	}
	hasAttacks := func(i int) bool {
		return slices.ContainsFunc(p.Lists[i].Instances, func(index int) bool { return p.Instances[index].Malicious })
	}
	return gaterule.Pool(all, isTraining, hasAttacks)
}

// Victims returns the victims of a grid, or else the zero Victim, which stands for the config's own.
func (p Plan) Victims() []results.Victim {
	if p.IsGrid() {
		return p.Grid.Victims
	}
	return []results.Victim{{}}
}

// ControlJobID names a batch of undefended trials on one of the plan's Victims.
func ControlJobID(victim, batch int) string { return fmt.Sprint(controlPrefix(victim), batch) }

func controlPrefix(victim int) string { return fmt.Sprintf("%s-victim%d-", PurposeControl, victim+1) }

// ControlVictim returns the victim of a batch of undefended trials, and false for any other job.
func (p Plan) ControlVictim(jobID string) (results.Victim, bool) {
	for i, victim := range p.Victims() {
		if strings.HasPrefix(jobID, controlPrefix(i)) {
			return victim, true
		}
	}
	return results.Victim{}, false
}
