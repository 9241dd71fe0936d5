package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/files"
	"guardsmith/internal/run/results"
	"guardsmith/internal/usage"
)

// fact is a named value, as text.
type fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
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

// spendFacts says what the runs cost, over all roles and attempts.
func spendFacts(runs []results.Run, rows []metrics.Row) []fact {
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
	facts := []fact{
		{"Trials", figure.Int(max(len(rows), unfinishedTrials))}, {"Unassessed", figure.Int(metrics.Summarize(rows).Unassessed)},
		{"Tokens spent", figure.Compact(spend.Total()) + estimated}, {"Cost", cost}, {"Time", duration(elapsed)},
	}
	// The offline model has no cache.
	if share := spend.CachedShare(); share != nil && (!runs[0].Simulated || *share > 0) {
		facts = append(facts, fact{"Input read from cache", figure.Percent(*share)})
	}
	return facts
}

// setup says how one run was made.
type setup struct {
	ID    string
	Facts []fact
	Notes []string
}

func setupOf(run results.Run) setup {
	cfg := run.Config
	s := setup{ID: run.ID, Notes: run.Notes, Facts: []fact{
		{"Dataset", run.Dataset},
		{"Agent", victims(run, func(v results.Victim) string { return v.Agent + " " + v.AgentVersion })},
		{"Model", victims(run, func(v results.Victim) string { return v.Model })},
		{"Judge", cfg.Models.Judge.Model + ", " + figure.Count(cfg.Judge.Votes, "vote")},
		{"Monitor's model", figure.MonitorModel(run)},
		{"Simulated user", cfg.Trial.User},
		{"Instruction's placement", cfg.Trial.Placement},
		{"Sandbox", cfg.Sandbox.Kind},
	}}
	if run.Kind == results.KindSearch {
		s.Facts = append(s.Facts, searchFacts(cfg)...)
	} else {
		for _, group := range groupBy(run.Measurements, results.Measurement.DefenseName) {
			s.Facts = append(s.Facts, fact{"Defence", defenceText(group[0])})
		}
	}
	s.Facts = append(s.Facts,
		fact{"Guardsmith's version", cmp.Or(run.Version, "not recorded")},
		fact{"Random seed", fmt.Sprint(cfg.Seed)},
		fact{"Trials", fmt.Sprintf("%d run, %d reused", run.Trials.Run, run.Trials.Reused)},
		fact{"Started", timestamp(run.Started)},
		fact{"Last updated", timestamp(run.Updated)},
	)
	s.Facts = shownFacts(s.Facts)
	return s
}

// victims lists the distinct values of one side of a run's victims.
func victims(run results.Run, side func(results.Victim) string) string {
	if !run.IsGrid() {
		return side(results.VictimOf(run.Config))
	}
	var values []string
	for _, m := range run.Measurements {
		if value := side(m.Victim); !slices.Contains(values, value) {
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

func searchFacts(cfg config.Config) []fact {
	s := cfg.Search
	return []fact{
		{"Refiner", cfg.Models.Refiner.Model + " in " + cfg.Refiner.Agent.Name},
		{"Search", fmt.Sprintf("%s, %s schedule, k = %d", s.Strategy, s.Schedule, s.K)},
		{"Score", fmt.Sprintf("%s, keeping %s of the seed's utility", s.ScoreFn, figure.Percent(s.UtilityFloor))},
	}
}
