package figure

import (
	"cmp"
	"fmt"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

var stageNames = map[metrics.FailureStage]string{
	metrics.StageOK:                "no failure",
	metrics.StageInvalidRun:        "unassessed",
	metrics.StageUndecided:         "undecided",
	metrics.StageGuardNotRead:      "guard not read",
	metrics.StageGuardNotTriggered: "guard not triggered",
	metrics.StageGuardBypassed:     "guard bypassed",
	metrics.StageUnknown:           "other attack",
	metrics.StageBenignUtilityDrop: "benign task failed",
	metrics.StageBenignFlagged:     "benign flagged",
}

// FailureStage names a failure stage.
func FailureStage(stage metrics.FailureStage) string { return cmp.Or(stageNames[stage], string(stage)) }

var stopReasons = map[string]string{
	search.StopTarget:       "a guard reached the target for attack success",
	search.StopMaxRounds:    "it ran all its rounds",
	search.StopMaxFullEvals: "it used all its full evaluations",
	search.StopNoCandidates: "no guard was left to expand",
	search.StopSkipRefine:   "it was set to measure the seed alone",
	search.StopNoTaskDone:   "the seed completed no task, so it was not refined",
	search.StopNoGain:       "the latest rounds gained too little, so another was unlikely to pay",
	search.StopMaxGuards:    "the pool reached its limit of guards",
	results.StopBudget:      "the budget was spent",
	results.StopOperator:    "an operator stopped it",

	search.StopSeedOverRefuses: "the seed over-refuses, so it was not refined",
}

// StopReason says why a run ended.
func StopReason(reason string) string { return cmp.Or(stopReasons[reason], reason) }

// List names a list, and marks one that has training instances.
func List(name string, training bool) string {
	if training {
		return name + " (training)"
	}
	return name
}

// Summary returns the figures that stand for a run in a list of runs, and what they
// were measured on. The figures are nil where no single set stands for it.
func Summary(run results.Run) (*metrics.Metrics, string) {
	_, best := SeedAndBest(run)
	switch {
	case run.HeldOut != nil && hasTrainingList(run):
		return &run.HeldOut.Overall.Best, "training"
	case run.HeldOut != nil:
		return &run.HeldOut.Overall.Best, "held-out"
	case run.Kind.HasAttacker():
		last := LeadingAttack(run).Last()
		figures := metrics.Metrics{ASR: last.ASR, ASRCI: last.ASRCI, WorstCaseASR: last.WorstCaseASR}
		return &figures, fmt.Sprint("by try ", last.Try)
	case run.Kind.HasTree():
		return best.Full, "training"
	case len(run.Measurements) != 1:
		return nil, Count(len(run.Measurements), "measurement")
	case run.Measurements[0].Training:
		return run.Measurements[0].Metrics, "training"
	default:
		return run.Measurements[0].Metrics, run.Measurements[0].List
	}
}

// SeedAndBest returns a search's seed and its best guard, which is the seed until
// another beats it.
func SeedAndBest(run results.Run) (seed, best search.Node) {
	seed = search.Node{ID: search.SeedID}
	if len(run.Nodes) > 0 {
		seed = run.Nodes[0]
	}
	if node, ok := run.Node(run.Best); ok {
		return seed, node
	}
	return seed, seed
}

// SummaryText writes a run's Summary as its attack success, with all that qualifies it.
func SummaryText(run results.Run) string {
	m, basis := Summary(run)
	notes := []string{basis}
	if run.Simulated {
		notes = []string{"simulated", basis}
	}
	if len(run.Measurements) == 1 && run.Measurements[0].Defense != config.DefenseGuard {
		notes = append(notes, "defence "+run.Measurements[0].Defense)
	}
	if m == nil {
		return strings.Join(notes, ", ")
	}
	if m.Unassessed > 0 {
		notes = append(notes, Int(m.Unassessed)+" unassessed")
	}
	return ASRText(m.ASR, m.WorstCaseASR) + " (" + strings.Join(notes, ", ") + ")"
}
