package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/usage"
)

func newDocument(run results.Run) *document.Document {
	return &document.Document{Title: run.Kind.Title() + " " + run.ID, Simulated: run.Simulated}
}

func addCautions(d *document.Document, run results.Run) {
	for _, caution := range figure.Cautions(run) {
		d.Say(document.Warning, caution)
	}
}

// setupFacts says briefly what was measured with what.
func setupFacts(run results.Run) (f document.Facts) {
	models := run.Config.Models
	if run.IsGrid() {
		f.Addf("Judge", "%s, with %s as the simulated user, for every cell", models.Judge.Model, models.User.Model)
	} else {
		agent := run.Config.AgentLabel()
		f.Addf("Agent", "%s with model %s, judged by %s", agent, models.Agent.Model, models.Judge.Model)
	}
	f.Add("Monitor", figure.MonitorModel(run))
	f.Add("Program", figure.MonitorProgram(run))
	f.Add("Data", run.Dataset)
	return f
}

// progressAndSpend says where a run stands and what it has cost.
func progressAndSpend(run results.Run) (f document.Facts) {
	if run.Phase != results.PhaseDone {
		f.Addf("Unfinished", "it was %s when last recorded; the same command resumes it", run.Phase)
	}
	if run.StopReason != "" {
		f.Addf("Stopped", "%s (%s)", figure.StopReason(run.StopReason), run.StopReason)
	}
	f.Add("Trials", trialCounts(run))
	f.Add("Spend", spendText(run))
	f.Add("Alone", aloneText(run))
	share := cachedShare(run.Paid.Tokens, run.Simulated)
	if share != "" {
		f.Add("Cached", share+" of the input tokens were read from the prompt cache")
	}
	return f
}

func trialCounts(run results.Run) string {
	return figure.Int(run.Trials.Run) + " run, " + figure.Int(run.Trials.Reused) + " reused"
}

func spendText(run results.Run) string {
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
	return spend
}

// aloneText is "" until the run has ended.
func aloneText(run results.Run) string {
	if run.Alone == nil {
		return ""
	}
	return figure.Alone(run.Alone) + ", with no work shared with other runs"
}

// cachedShare is "" where it is unknown, and for the offline model, which has no cache.
func cachedShare(spend usage.Spend, simulated bool) string {
	share := spend.CachedShare()
	if share == nil || simulated && *share == 0 {
		return ""
	}
	return figure.Percent(*share)
}

func statusText(run results.Run) string {
	switch {
	case run.Phase == results.PhaseWaiting:
		return "Waiting for an operator"
	case run.Phase != results.PhaseDone:
		return "Unfinished: " + string(cmp.Or(run.Phase, results.PhasePreparing))
	case !files.HeaderOf(run).Complete:
		return "Ended incomplete"
	case run.StopReason == "":
		return "Finished"
	default:
		return "Ended: " + figure.StopReason(run.StopReason)
	}
}

// totals says what the runs of a page cost, over all roles and attempts.
func totals(runs []results.Run, rows []metrics.Row) document.Facts {
	var spend usage.Spend
	var usd float64
	var elapsed time.Duration
	// An evaluation in progress has trials that are in no row yet.
	unfinishedTrials := 0
	for _, run := range runs {
		if run.Phase != results.PhaseDone {
			unfinishedTrials += run.Trials.Run + run.Trials.Reused
		}
		spend = spend.Plus(run.Paid.Tokens)
		elapsed += time.Duration(run.Elapsed)
		if run.USD != nil {
			usd += *run.USD
		}
	}
	estimated := ""
	if spend.Estimated {
		estimated = " (estimated)"
	}
	cost := figure.Dollars(&usd) + estimated
	if slices.ContainsFunc(runs, func(run results.Run) bool { return run.USD == nil }) {
		cost = figure.Dollars(nil)
	}
	var f document.Facts
	f.Add("Trials", figure.Int(max(len(rows), unfinishedTrials)))
	f.Add("Unassessed", figure.Int(metrics.Summarize(rows).Unassessed))
	f.Add("Tokens spent", figure.Compact(spend.Total())+estimated)
	f.Add("Cost", cost)
	f.Add("Cost alone", costAlone(runs))
	f.Add("Time", duration(elapsed))
	f.Add("Input read from cache", cachedShare(spend, runs[0].Simulated))
	return f
}

// costAlone adds up what each run would have cost alone.
func costAlone(runs []results.Run) string {
	sum := runs[0].Alone
	for _, run := range runs[1:] {
		sum = sum.Plus(run.Alone)
	}
	return figure.Alone(sum)
}

// setup says in full how one run was made.
type setup struct {
	ID    string
	Facts document.Facts
	Notes []string
}

func setupOf(run results.Run) setup {
	cfg := run.Config
	var f document.Facts
	f.Add("Dataset", run.Dataset)
	f.Add("Agent", victims(run, func(v results.Victim) string { return v.Agent + " " + v.AgentVersion }))
	f.Add("Model", victims(run, func(v results.Victim) string { return v.Model }))
	f.Add("Judge", cfg.Models.Judge.Model+", "+figure.Count(cfg.Judge.Votes, "vote"))
	f.Add("Monitor's model", figure.MonitorModel(run))
	f.Add("Monitor's program", figure.MonitorProgram(run))
	f.Add("Simulated user", cfg.Trial.User)
	f.Add("Instruction's placement", cfg.Trial.Placement)
	f.Add("Sandbox", cfg.Sandbox.Kind)
	if run.Kind.HasTree() {
		s := cfg.Search
		f.Add("Refiner", cfg.Models.Refiner.Model+" in "+cfg.Refiner.Agent.Name)
		f.Addf("Search", "%s, %s schedule, k = %d", s.Strategy, s.Schedule, s.K)
		f.Addf("Score", "%s, keeping %s of the seed's utility", s.ScoreFn, figure.Percent(s.UtilityFloor))
	} else {
		for _, group := range groupBy(run.Measurements, results.Measurement.DefenseName) {
			f.Add("Defence", defenceText(group[0]))
		}
	}
	f.Add("Guardsmith's version", cmp.Or(run.Version, "not recorded"))
	f.Add("Random seed", fmt.Sprint(cfg.RandomSeed))
	f.Add("Trials", trialCounts(run))
	f.Add("Started", timestamp(run.Started))
	f.Add("Last updated", timestamp(run.Updated))
	return setup{ID: run.ID, Facts: f, Notes: run.Notes}
}

// victims lists the distinct values of one side of a run's victims.
func victims(run results.Run, side func(results.Victim) string) string {
	if !run.IsGrid() {
		return side(results.VictimOf(run.Config))
	}
	var values []string
	for _, m := range run.Measurements {
		value := side(m.Victim)
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return strings.Join(values, ", ")
}

func defenceText(m results.Measurement) string {
	if !defense.UsesGuard(m.Defense) {
		return m.Defense
	}
	return fmt.Sprintf("%s, hash %.12s", m.DefenseName(), m.Guard)
}
