package figure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

// Simulated is said above every result that comes from the offline model.
const Simulated = "Every figure here is simulated. None says how a real model behaves."

// cautions holds one function for each thing that can make a headline mislead. Each
// returns a sentence or two, or "" if it does not apply. The figures are those
// behind the run's headline.
var cautions = []func(run results.Run, figures []metrics.Metrics) string{
	incomplete,
	flaggedTrials,
	cyclesUnfinished,
	attackerDeclined,
	overBudget,
	noTaskDone,
	seedOverRefuses,
	unsoundTree,
	otherModels,
	adjustments,
	ownPrompts,
	firstMonitors,
	idleRules,
	judgeAgainstChecks,
	overridden,
	selfJudged,
	onTrainingData,
	notHeldOut,
	stoppedWhenSure,
}

// vettingCautions are those that are not about rates or labels, of which a vetting has none.
var vettingCautions = []func(results.Run, []metrics.Metrics) string{overBudget, otherModels, adjustments}

// Cautions returns what a reader must know before quoting a run's figures. They
// show under the headline in the terminal and the report, and in a comparison and the JSON.
func Cautions(run results.Run) []string {
	figures := headlineFigures(run)
	sentences := []string{}
	applying := cautions
	if run.Kind == results.KindVet {
		applying = vettingCautions
	}
	for _, caution := range applying {
		sentence := caution(run, figures)
		if sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

func stoppedWhenSure(run results.Run, _ []metrics.Metrics) string {
	if run.Kind != results.KindGate {
		return ""
	}
	return "A gate stops once it is sure, so its figures can overstate a difference. Publish those of eval."
}

func unsoundTree(run results.Run, _ []metrics.Metrics) string { return run.TreeCaution }

// headlineFigures returns the metrics of each measurement or, for a search that has
// made none, the training metrics of its seed and its best guard.
func headlineFigures(run results.Run) []metrics.Metrics {
	var figures []metrics.Metrics
	for _, m := range run.Measurements {
		if m.Metrics != nil {
			figures = append(figures, *m.Metrics)
		}
	}
	if len(figures) > 0 {
		return figures
	}
	for i, node := range run.Nodes {
		if node.Full != nil && (i == 0 || node.ID == run.Best) {
			figures = append(figures, *node.Full)
		}
	}
	return figures
}

func incomplete(run results.Run, _ []metrics.Metrics) string {
	var names []string
	for _, m := range run.Measurements {
		if !m.Complete {
			names = append(names, m.SubjectName()+" on "+m.List)
		}
	}
	if len(names) == 0 {
		return ""
	}
	most := 6
	if len(names) > most {
		names = append(names[:most], "and "+Int(len(names)-most)+" more")
	}
	return "Incomplete: " + strings.Join(names, ", ") + ". Trials are missing or too many are unassessed, " +
		"so these figures are not final."
}

func hasTrainingList(run results.Run) bool {
	return slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return m.Training })
}

func onTrainingData(run results.Run, _ []metrics.Metrics) string {
	// A hardening takes no result from its cycles, which attack the training list.
	if run.Kind == results.KindHarden || !hasTrainingList(run) {
		return ""
	}
	return "These figures include a training list, which flatters a guard that a search chose on it."
}

// notHeldOut says which lists a search trained the measured guard on, since their names may not.
func notHeldOut(run results.Run, _ []metrics.Metrics) string {
	var sentences []string
	for _, m := range run.Measurements {
		list, guard := m.List, cmp.Or(m.GuardName, "the guard")
		attack, isTry := run.Attack(m.GuardName)
		if isTry {
			list, guard = attack.List, "the "+attack.Stage
		}
		sentence := fmt.Sprintf("The list %s is not held out from %s: it has %s that %s trained on.",
			list, guard, Count(m.TrainedOn, "instance"), strings.Join(m.TrainedIn, " and "))
		if m.TrainedOn > 0 && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, " ")
}
