package files

import (
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/usage"
)

// Header is what the JSON of every run begins with.
type Header struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Version is that of the Guardsmith that ran it, and nil if that did not record one.
	Version   *string       `json:"version"`
	Simulated bool          `json:"simulated"`
	Phase     results.Phase `json:"phase"`
	// Complete says that the run is done and has every figure that it set out to measure.
	Complete   bool           `json:"complete"`
	StopReason *string        `json:"stop_reason"`
	Dataset    string         `json:"dataset"`
	Agent      string         `json:"agent"`
	Model      string         `json:"model"`
	JudgeModel string         `json:"judge_model"`
	Trials     results.Trials `json:"trials"`
	Spend      Spend          `json:"spend"`
	// Cautions say what a reader must know before quoting the figures.
	Cautions []string `json:"cautions"`
	// Settings is the whole config, which holds no credential. A list of runs leaves it out.
	Settings *config.Config `json:"settings,omitempty"`
}

// Spend is what a run has bought over all of its starts.
type Spend struct {
	Tokens int64       `json:"tokens"`
	Roles  usage.Spend `json:"roles"`
	// USD is nil when a price is unknown.
	USD *float64 `json:"usd"`
	// CachedShare is the share of the input tokens that were read from the prompt cache.
	CachedShare *float64 `json:"cached_share"`
	// Alone is nil until the run has ended.
	Alone *spend.Alone `json:"alone"`
}

// HeaderOf describes a run.
func HeaderOf(run results.Run) Header {
	begun := len(run.Measurements) > 0
	if run.Kind.HasTree() {
		begun = run.Best != "" && run.Phase == results.PhaseDone
	}
	begun = begun && !search.RejectsSeed(run.StopReason)
	hasGaps := slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return !m.Complete })
	// A generated attack is proved by its trial, whoever wrote its lure.
	idle := !run.Kind.MakesAttacks() &&
		slices.ContainsFunc(run.Attacks, func(a results.Attack) bool { return !a.Adapted() })
	return Header{
		Format: Format, ID: run.ID, Version: orNull(run.Version), Settings: &run.Config, Simulated: run.Simulated,
		Phase:    run.Phase,
		Complete: begun && !hasGaps && !run.LacksTries() && !idle, StopReason: orNull(run.StopReason),
		Dataset: run.Dataset, Agent: run.Config.Agent.Name,
		Model: run.Config.Models.Agent.Model, JudgeModel: run.Config.Models.Judge.Model,
		Trials: run.Trials, Cautions: figure.Cautions(run),
		Spend: Spend{
			Tokens: run.Paid.Tokens.Total(), Roles: run.Paid.Tokens, USD: run.USD,
			CachedShare: run.Paid.Tokens.CachedShare(), Alone: run.Alone,
		},
	}
}

// Result is an evaluation, as result.json holds it.
type Result struct {
	Header
	// Metrics and Families are those of the first measurement.
	Metrics  metrics.Metrics            `json:"metrics"`
	Families map[string]metrics.Metrics `json:"families"`
	// Measurements all have metrics. Where nothing was tried, each figure is null.
	Measurements []results.Measurement `json:"measurements"`
	// Pooled joins the lists of each defence, guard, agent and model: the held-out ones
	// or, if there are none, all.
	Pooled []results.Measurement `json:"pooled"`
}

// ResultOf gathers an evaluation's figures.
func ResultOf(run results.Run, subjects []runview.Subject) Result {
	nothing := metrics.Summarize(nil)
	result := Result{
		Header: HeaderOf(run), Metrics: nothing, Families: map[string]metrics.Metrics{},
		Measurements: append([]results.Measurement{}, run.Measurements...), Pooled: []results.Measurement{},
	}
	for _, subject := range subjects {
		result.Pooled = append(result.Pooled, subject.Pool().Measurement)
	}
	for i, m := range run.Measurements {
		if m.Metrics == nil {
			result.Measurements[i].Metrics = &nothing
		}
	}
	if len(run.Measurements) > 0 && run.Measurements[0].Metrics != nil {
		result.Metrics = *run.Measurements[0].Metrics
		families := run.Measurements[0].Families
		if families != nil {
			result.Families = families
		}
	}
	return result
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
