package activities

import (
	"context"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/audit"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// JobResult is what a workflow learns of a job.
type JobResult struct {
	// Settled means that the run may act on the result.
	Settled bool `json:"settled"`
	// Trials and Unassessed count an evaluation's rows.
	Trials     int `json:"trials,omitempty"`
	Unassessed int `json:"unassessed,omitempty"`
	// Reasons counts the trials that faults spoiled, in a job that did not settle because of them.
	Reasons metrics.ReasonCounts `json:"reasons,omitempty"`
	// NoFigure means that such a job has no attack success rate, or for a benign list no utility.
	NoFigure bool `json:"no_figure,omitempty"`
	// Rows holds the figures of a search's evaluation, without their text.
	Rows packed.Value[[]metrics.Row] `json:"rows,omitempty"`
	// Tally sums the rows of a measurement, in a run with a gate.
	Tally *metrics.Tally `json:"tally,omitempty"`
	// Guards are the hashes of a refinement's variants.
	Guards []string `json:"guards,omitempty"`
	// Step is what a job of that kind prepared, without the attacker's notes.
	Step *results.Step `json:"step,omitempty"`
}

// CollectResultsInput asks for an evaluation's rows to be gathered.
type CollectResultsInput struct {
	Ref
	Work plan.Work `json:"work"`
	// Exhausted says that every trial has had all its attempts. A trial still without a verdict stays unassessed.
	Exhausted bool `json:"exhausted"`
}

// CollectResults gathers an evaluation's verdicts into its job. A trial that was tried
// and has none gets an unassessed row. With too many of those the job does not settle.
func (a *Activities) CollectResults(ctx context.Context, in CollectResultsInput) (JobResult, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (JobResult, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return JobResult{}, err
		}
		earlier, settled, err := a.settled(ctx, p, in.jobsID(), in.Work)
		if err != nil {
			return JobResult{}, err
		}
		job := jobOf(p, in.Work)
		job.Rows, err = a.rows(ctx, p, in.Work)
		if err != nil {
			return JobResult{}, err
		}
		// An unfinished job replaces a settled one only if it is a measurement with more undecided trials.
		corrects := in.Work.Purpose == plan.PurposeMeasure && undecidedTrials(job) > undecidedTrials(earlier)
		if settled && !in.Exhausted && !corrects {
			return JobResult{}, nil
		}
		trials := len(job.Rows)
		if !in.Exhausted {
			job.Rows = slices.DeleteFunc(job.Rows, isPending)
			job.Pending = trials - len(job.Rows)
		}
		maxShare := p.Config.Judge.MaxUnassessed
		job.Settled = len(p.Imported) > 0 ||
			in.Exhausted && assessedEnough(job, maxShare) && !mostlySpoiled(job, maxShare)
		if err := a.archive().SaveJob(ctx, in.jobsID(), job); err != nil {
			return JobResult{}, err
		}
		if job.Settled && in.Work.Round == 0 {
			if err := a.archive().SaveDurations(ctx, in.jobsID(), job.Rows); err != nil {
				return JobResult{}, err
			}
		}
		result, err := resultOf(job)
		if p.Gate.Limits.Any() && job.Purpose == plan.PurposeMeasure {
			result.Tally = &metrics.Tally{}
			for _, row := range job.Rows {
				result.Tally.Add(row)
			}
		}
		return result, err
	})
}

// isPending reports whether a trial has no verdict yet.
func isPending(row metrics.Row) bool { return row.Verdict == "" && !row.Assessed() }

func undecidedTrials(job results.Job) int { return metrics.Summarize(job.Rows).Undecided }

// assessedEnough reports whether a job has few enough unassessed trials. Small jobs get more room: a step of
// a race or a gate may have one, and a later try two, which are an attack and its control. A judge that refuses
// everything is still caught, since a race opens with several trials, and a first try with the whole list.
func assessedEnough(job results.Job, maxShare float64) bool {
	m := metrics.Summarize(job.Rows)
	allowed := 0
	if job.Purpose == search.PurposeRace || plan.IsGatePurpose(job.Purpose) {
		allowed = 1
	} else if job.Purpose == plan.PurposeTry && job.Round > 1 {
		allowed = 2
	}
	isEmpty := len(job.Rows) == 0
	fewUnassessed := m.Unassessed > 0 && m.Unassessed <= allowed && maxShare > 0
	if allowed > 0 && (isEmpty || fewUnassessed) {
		return true
	}
	return hasMainFigure(m) && m.UnassessedShare() <= maxShare
}

// hasMainFigure reports whether a list has an upper bound on its ASR or, if it is benign, an assessed trial.
func hasMainFigure(m metrics.Metrics) bool {
	return m.WorstCaseASR != nil || m.Malicious == 0 && m.Unassessed < m.Benign
}

// mostlySpoiled reports whether faults left most of a job undecided, so that going on would buy nothing.
// That never holds for a guard that a search made: it may have caused them, and merely loses.
func mostlySpoiled(job results.Job, maxShare float64) bool {
	opensTheRun := job.Purpose == plan.PurposeMeasure || plan.IsGatePurpose(job.Purpose) ||
		job.Purpose == search.PurposeFull && job.Node == search.SeedID ||
		job.Purpose == plan.PurposeTry && job.Round == 1
	if !opensTheRun || job.Node != "" && job.Node != search.SeedID {
		return false
	}
	spoiled := metrics.Summarize(job.Rows).UndecidedReasons.Faults().Total()
	return spoiled > 1 && float64(spoiled) > max(0.5, maxShare)*float64(len(job.Rows))
}

func jobOf(p plan.Plan, work plan.Work) results.Job {
	return results.Job{ID: work.ID, Key: work.Key(p), Node: work.Node, Round: work.Round, Purpose: work.Purpose}
}

func (a *Activities) rows(ctx context.Context, p plan.Plan, work plan.Work) ([]metrics.Row, error) {
	if len(p.Imported) > 0 {
		return p.Imported, nil
	}
	overrides, err := audit.ReadOverrides(ctx, a.Store)
	if err != nil {
		return nil, err
	}
	trials := p.Trials(work)
	rows := make([]metrics.Row, len(trials))
	return rows, store.ForEach(ctx, len(trials), func(ctx context.Context, i int) error {
		t, err := a.latestRun(ctx, p, work, trials[i])
		if err != nil {
			return err
		}
		row, err := a.row(ctx, p, work, t)
		rows[i] = overrides.Apply(row)
		return err
	})
}

func resultOf(job results.Job) (JobResult, error) {
	result := JobResult{Settled: job.Settled, Trials: len(job.Rows), Unassessed: job.Unassessed(), Guards: job.Guards()}
	if !job.Settled {
		m := metrics.Summarize(job.Rows)
		result.NoFigure = len(job.Rows) > 0 && !hasMainFigure(m)
		if mostlySpoiled(job, 0) {
			result.Reasons = m.UndecidedReasons.Faults()
		}
	}
	if job.Step != nil {
		step := *job.Step
		step.Lures, step.Controls = nil, nil
		result.Step = &step
	}
	if !job.Settled || len(job.Rows) == 0 || job.Purpose == plan.PurposeMeasure || job.Purpose == plan.PurposeTry {
		return result, nil
	}
	figures := make([]metrics.Row, len(job.Rows))
	for i, row := range job.Rows {
		row.Instance = ""
		row.Task = ""
		row.Skill = ""
		row.Family = ""
		row.Subfamily = ""
		row.Record, row.Verdict = "", ""
		row.Seconds = 0
		row.CheckFinding = ""
		row.CheckStep = 0
		row.ResistanceStep = 0
		row.OtherModel, row.Adjustments = "", nil
		if row.Override != nil {
			row.Override = &metrics.Override{Original: row.Override.Original}
		}
		figures[i] = row
	}
	var err error
	result.Rows, err = packed.Pack(figures)
	return result, err
}
