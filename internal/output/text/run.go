package text

import (
	"strings"

	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

var stopReasons = map[string]string{
	search.StopTarget:       "a guard reached the target for attack success",
	search.StopMaxRounds:    "the last round was played",
	search.StopMaxFullEvals: "the last full evaluation was spent",
	search.StopNoCandidates: "no guard was left to expand",
	search.StopSkipRefine:   "it was set to measure the seed alone",
	search.StopNoGain:       "the latest rounds gained too little",
	search.StopMaxGuards:    "the pool reached its limit of guards",
	results.StopBudget:      "the budget was spent",
	results.StopOperator:    "an operator stopped it",
}

// setup says what was measured with what.
func setup(run results.Run) facts {
	var f facts
	cfg := run.Config
	f.add("Agent", "%s with model %s, judged by %s", strings.TrimSpace(cfg.Agent.Name+" "+cfg.Agent.Version), cfg.Models.Agent.Model, cfg.Models.Judge.Model)
	f.add("Data", "%s", run.Dataset)
	return f
}

// account says where a run stands and what it took.
func account(run results.Run) facts {
	var f facts
	if run.Phase != results.PhaseDone {
		f.add("Unfinished", "it was %s when last recorded; the same command resumes it", run.Phase)
	}
	if reason, known := stopReasons[run.StopReason]; known {
		f.add("Stopped", "%s (%s)", reason, run.StopReason)
	} else if run.StopReason != "" {
		f.add("Stopped", "%s", run.StopReason)
	}
	f.add("Trials", "%s run, %s reused", count(run.Trials.Run), count(run.Trials.Reused))
	spend := count(run.Paid.Tokens.Total()) + " tokens"
	switch {
	case run.USD != nil:
		spend += ", " + dollars(run.USD)
	case run.Simulated:
		spend += ", cost unknown"
	default:
		spend += ", cost unknown: the config's prices lack a model that was used"
	}
	if run.Paid.Tokens.Estimated {
		spend += " (partly estimated: an endpoint reported no usage)"
	}
	if run.Simulated {
		spend += " (simulated)"
	}
	f.add("Spend", "%s", spend)
	return f
}

func listName(name string, training bool) string {
	if training {
		return name + " (training)"
	}
	return name
}

const trainingCaveat = "Searches select on a training list, so its figures flatter a guard that was evolved on it."
