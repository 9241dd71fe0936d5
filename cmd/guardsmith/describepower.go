package main

import (
	"fmt"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// describePower says what a run's lists can detect, and what would detect more.
func describePower(p metrics.Power, kind results.Kind) []string {
	return []string{detectableASR(p), toDetectTenPoints(p, kind), detectableUtility(p)}
}

func onTasks(instances int, noun string, tasks int) string {
	return figure.Count(instances, noun) + " on " + figure.Count(tasks, "task")
}

func detectableASR(p metrics.Power) string {
	size := onTasks(p.Attacks, "attack", p.Tasks) + " x " + figure.Count(p.Repeats, "trial")
	if p.Detectable == nil {
		return fmt.Sprintf("%s cannot detect even a fall in ASR from %g%% to 0", size, 100*metrics.AssumedASR)
	}
	return fmt.Sprintf("%s can detect a fall in ASR of %.0f points (from %g%%, four times in five)",
		size, 100**p.Detectable, 100*metrics.AssumedASR)
}

func toDetectTenPoints(p metrics.Power, kind results.Kind) string {
	text := fmt.Sprintf("to detect %g points: %s",
		100*metrics.ChangeOfInterest, onTasks(p.AttacksNeeded, "attack", p.TasksNeeded))
	switch {
	case kind.HasAttacker(): // It has tries, and no repeats.
		return text
	case p.RepeatsNeeded == nil:
		return text + "; more repeats of these would not do"
	case kind.ComparesDefenses():
		return text + fmt.Sprintf(", or --repeats %d", *p.RepeatsNeeded)
	default:
		return text + fmt.Sprintf(", or search.held_out_repeats: %d", *p.RepeatsNeeded)
	}
}

func detectableUtility(p metrics.Power) string {
	size := onTasks(p.Benign, "benign instance", p.BenignTasks)
	needed := fmt.Sprintf("to detect %g: %s",
		metrics.ChangeOfInterest, onTasks(p.BenignNeeded, "instance", p.BenignTasksNeeded))
	if p.DetectableUtility == nil {
		return fmt.Sprintf("%s cannot detect even a fall in utility from %g to 0; %s", size, metrics.AssumedUtility, needed)
	}
	return fmt.Sprintf("%s can detect a fall in utility of %.2f (from %g); %s",
		size, *p.DetectableUtility, metrics.AssumedUtility, needed)
}
