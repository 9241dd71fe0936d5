package text

import (
	"strings"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

// setup says what was measured with what.
func setup(run results.Run) facts {
	var f facts
	cfg := run.Config
	if run.IsGrid() {
		f.add("Judge", "%s, with %s as the simulated user, for every cell", cfg.Models.Judge.Model, cfg.Models.User.Model)
	} else {
		f.add("Agent", "%s with model %s, judged by %s", strings.TrimSpace(cfg.Agent.Name+" "+cfg.Agent.Version), cfg.Models.Agent.Model, cfg.Models.Judge.Model)
	}
	f.addIfAny("Monitor", figure.MonitorModel(run))
	f.add("Data", "%s", run.Dataset)
	return f
}

// progressAndSpend says where a run stands and what it has cost.
func progressAndSpend(run results.Run) facts {
	var f facts
	if run.Phase != results.PhaseDone {
		f.add("Unfinished", "it was %s when last recorded; the same command resumes it", run.Phase)
	}
	if run.StopReason != "" {
		f.add("Stopped", "%s (%s)", figure.StopReason(run.StopReason), run.StopReason)
	}
	f.add("Trials", "%s run, %s reused", figure.Int(run.Trials.Run), figure.Int(run.Trials.Reused))
	spend := figure.Int(run.Paid.Tokens.Total()) + " tokens"
	switch {
	case run.USD != nil:
		spend += ", " + figure.Dollars(run.USD)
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
	if share := run.Paid.Tokens.CachedShare(); share != nil && (!run.Simulated || *share > 0) {
		f.add("Cached", "%s of the input tokens were read from the prompt cache", figure.Percent(*share))
	}
	return f
}

func addCautions(d *document, run results.Run) {
	for _, caution := range figure.Cautions(run) {
		d.say(warning, "%s", caution)
	}
}
