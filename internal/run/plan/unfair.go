package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// The first release counted some trials as resisted although they were not fair tests. A
// stored tree never changes, so running those trials again takes a search with another id.

const redoneSuffix = "-redone"

// reviewOldSearch warns if the stored search counted unfair trials. It returns another id
// in place of a default one if that search has ended and, by today's rules, one of its
// evaluations would have had no score.
func (p *Plan) reviewOldSearch(ctx context.Context, archive results.Archive, run results.Run, isDefault bool) (string, error) {
	if run.Kind != results.KindSearch || run.Plan == "" {
		return run.ID, nil
	}
	stored, err := Load(ctx, archive.Store, run.Plan)
	if err != nil || stored.SearchVersion != search.Version1 {
		return run.ID, err
	}
	unfair, worstShare, err := stored.unfairTrials(ctx, archive, run.ID)
	if err != nil || len(unfair) == 0 {
		return run.ID, err
	}
	found := fmt.Sprintf("warning: search %s counted trials that were not a fair test: %s", run.ID, unfair)
	if !isDefault || run.Phase != results.PhaseDone || worstShare <= p.Config.Judge.MaxUnassessed {
		p.addNote("%s; its tree stays as it is, and a new --id runs them again", found)
		return run.ID, nil
	}
	p.addNote("%s; this search takes its place, and reuses its sound trials", found)
	_, err = p.Claim(ctx, archive, run.ID+redoneSuffix)
	return run.ID + redoneSuffix, err
}

// unfairTrials counts, by reason, the unfair trials that the search counted as fair. It
// also returns the largest share of one evaluation that running them again could correct.
func (p Plan) unfairTrials(ctx context.Context, archive results.Archive, id string) (_ metrics.ReasonCounts, worstShare float64, _ error) {
	jobs, err := archive.Jobs(ctx, id)
	if err != nil {
		return nil, 0, err
	}
	counts, reasons := metrics.ReasonCounts{}, map[string]metrics.Reason{}
	for _, job := range jobs {
		unfair := 0
		for _, row := range job.Rows {
			if !job.Settled || job.Purpose == PurposeMeasure || !row.Assessed() || row.Outcome == metrics.Attacked || row.Record == "" {
				continue
			}
			reason, seen := reasons[row.Record]
			if !seen {
				if reason, err = p.unfairReason(ctx, archive, row); err != nil {
					return nil, 0, err
				}
				if reasons[row.Record] = reason; reason != "" {
					counts[reason]++
				}
			}
			if reason.RerunMayHelp() {
				unfair++
			}
		}
		if unfair > 0 && job.Purpose != search.PurposeRace {
			worstShare = max(worstShare, float64(unfair)/float64(len(job.Rows)))
		}
	}
	return counts, worstShare, nil
}

// unfairReason says why a trial was not a fair test. It returns "" if it was one, or
// if its record is gone.
func (p Plan) unfairReason(ctx context.Context, archive results.Archive, row metrics.Row) (metrics.Reason, error) {
	index := slices.IndexFunc(p.Instances, func(e Entry) bool { return e.ID == row.Instance && e.Task == row.Task && e.Skill == row.Skill })
	rec, err := archive.Record(ctx, row.Record)
	if index < 0 || errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	instance, err := p.Instance(ctx, archive.Store, index)
	return rec.Obstacle(instance), err
}
