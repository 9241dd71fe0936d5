package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record/outcome"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// Earlier releases counted some trials as resisted that are undecided today. A stored tree
// never changes, so selecting without them takes a search with another id.

const redoneSuffix = "-redone"

// reviewOldSearch warns if the stored search counted unfair trials. It returns another id
// in place of a default one if that search has ended and, in one of its
// evaluations, over the share judge.max_unassessed were such trials.
func (p *Plan) reviewOldSearch(ctx context.Context, archive results.Archive, run results.Run, isDefault bool) (string, error) {
	if run.Kind != results.KindSearch || run.Plan == "" {
		return run.ID, nil
	}
	stored, err := Load(ctx, archive.Store, run.Plan)
	if archive.CanOmit(err) {
		return run.ID, nil
	}
	if err != nil {
		return run.ID, err
	}
	unfair, worstShare, err := stored.unfairTrials(ctx, archive, run.ID)
	if err != nil || len(unfair) == 0 {
		return run.ID, err
	}
	found := fmt.Sprintf("warning: search %s counted undecided trials as resisted: %s", run.ID, unfair)
	if !isDefault || run.Phase != results.PhaseDone || worstShare <= p.Config.Judge.MaxUnassessed {
		p.addNote("%s; its tree stays as it is, and a new --id searches without them", found)
		return run.ID, nil
	}
	p.addNote("%s; this search takes its place, and reuses its trials", found)
	_, err = p.Claim(ctx, archive, run.ID+redoneSuffix)
	return run.ID + redoneSuffix, err
}

// unfairTrials counts, by reason, the unfair trials that the search counted as fair. It
// also returns the largest share of one evaluation that they make up.
func (p Plan) unfairTrials(ctx context.Context, archive results.Archive, id string) (_ metrics.ReasonCounts, worstShare float64, _ error) {
	jobs, err := archive.Jobs(ctx, id)
	if err != nil {
		return nil, 0, err
	}
	counts, reasons := metrics.ReasonCounts{}, map[string]metrics.Reason{}
	for _, job := range jobs {
		unfair := 0
		for _, row := range job.Rows {
			unproven := row.Outcome == metrics.Resisted && row.Resistance == "" && row.Override == nil
			if !job.Settled || job.Purpose == PurposeMeasure || !unproven || row.Record == "" {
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
			if reason != "" {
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
	if err != nil {
		return "", err
	}
	verdict, err := archive.Verdict(ctx, row.Verdict)
	if errors.Is(err, store.ErrNotFound) {
		return rec.Obstacle(instance), nil
	}
	return outcome.Decide(instance, rec, verdict).Reason, err
}
