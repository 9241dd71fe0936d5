package pastruns

import (
	"context"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// maxEarlierRuns bounds how many runs a new search reads.
const maxEarlierRuns = 5

// countEarlierTrials counts the trials and successes of each training attack, by TrialHash, in the
// latest runs on the races' agent and model. Races then start with the attacks that succeed most.
// Own is the zero Run for a search that has yet to begin.
func countEarlierTrials(
	ctx context.Context, archive results.Archive, p plan.Plan, own results.Run,
) (map[string]search.Count, error) {
	if !p.Races() || p.Config.Search.Independent || archive.Store == nil {
		return nil, nil
	}
	runs, err := archive.Runs(ctx)
	if err != nil {
		return nil, err
	}
	raced := p.RaceConfig()
	runs = slices.DeleteFunc(runs, func(run results.Run) bool {
		return !run.RanOn(raced) || own.ID != "" && !run.Started.Before(own.Started)
	})
	training := map[string]bool{}
	for _, index := range p.Full.Instances {
		training[p.Instances[index].TrialHash] = p.Instances[index].Malicious
	}
	counts := map[string]search.Count{}
	counted := map[string]bool{}
	for _, run := range runs[:min(len(runs), maxEarlierRuns)] {
		rows, err := identifiedRows(ctx, archive, run, raced)
		if err != nil && !archive.CanOmit(err) {
			return nil, err
		}
		for _, row := range rows {
			// Runs share stored trials, and imported rows have no record.
			if !training[row.Content] || !row.Decided() || row.Record == "" || counted[row.Record] {
				continue
			}
			count := counts[row.Content]
			count.Trials++
			if row.Outcome == metrics.Attacked {
				count.Attacked++
			}
			counts[row.Content], counted[row.Record] = count, true
		}
	}
	return counts, nil
}

// identifiedRows returns the rows of a run's jobs on one agent and model, with their Content set.
func identifiedRows(
	ctx context.Context, archive results.Archive, run results.Run, on config.Config,
) ([]metrics.Row, error) {
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, err
	}
	jobs, err := archive.Jobs(ctx, run.ID)
	var rows []metrics.Row
	for _, job := range jobs {
		list := ""
		i := slices.IndexFunc(run.Measurements, func(m results.Measurement) bool { return m.Job == job.ID })
		if i >= 0 {
			list = run.Measurements[i].List
		} else if job.Purpose == plan.PurposeMeasure {
			continue
		}
		if run.JobRanOn(job.ID, on) {
			p.Identify(job.Rows, list)
			rows = append(rows, job.Rows...)
		}
	}
	return rows, err
}
