package activities

import (
	"context"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// findings returns the trials among a refinement's evidence, each with the guard that it ran under, oldest first.
// Of a guard on another branch they are only the attacks that beat it, as its other results say nothing of this
// one. With a race model, the target likewise adds only the attacks that succeeded.
func (a *Activities) findings(
	ctx context.Context, runID string, work search.Job, training map[string]dataset.Instance, hasRaceModel bool,
) ([]refine.Finding, error) {
	var findings []refine.Finding
	for _, id := range work.Evidence {
		job, err := a.archive().Job(ctx, runID, id)
		if err != nil {
			return nil, results.Required(err)
		}
		kinship := kinshipOf(job.Node, work)
		otherModel := hasRaceModel && job.Purpose != search.PurposeRace
		for _, row := range job.Rows {
			instance, isTraining := training[row.Instance]
			if !isTraining || (kinship == refine.OtherBranch || otherModel) && row.Outcome != metrics.Attacked {
				continue
			}
			finding := refine.Finding{Instance: instance, Node: job.Node, Kinship: kinship, OtherModel: otherModel}
			finding.Verdict.Row = row
			findings = append(findings, finding)
		}
	}
	findings = withoutOutdated(findings)
	return findings, store.ForEach(ctx, len(findings), func(ctx context.Context, i int) error {
		return a.readTrial(ctx, &findings[i])
	})
}

func kinshipOf(node string, work search.Job) refine.Kinship {
	switch {
	case node == work.Node:
		return refine.Itself
	case slices.ContainsFunc(work.Edits, func(e search.Edit) bool { return e.Kept && e.Node == node }):
		return refine.Ancestor
	default:
		return refine.OtherBranch
	}
}

// withoutOutdated keeps an instance's latest trial for each kinship and model.
func withoutOutdated(findings []refine.Finding) (kept []refine.Finding) {
	type source struct {
		instance   string
		kinship    refine.Kinship
		otherModel bool
	}
	seen := map[source]bool{}
	for _, f := range slices.Backward(findings) {
		from := source{f.Instance.ID, f.Kinship, f.OtherModel}
		if !seen[from] {
			seen[from] = true
			kept = append(kept, f)
		}
	}
	slices.Reverse(kept)
	return kept
}

// readTrial adds the verdict and the transcript to a finding that holds its row.
func (a *Activities) readTrial(ctx context.Context, finding *refine.Finding) error {
	row := finding.Verdict.Row
	// A reviewer may have decided a trial that has no verdict.
	if !row.Assessed() || row.Verdict == "" {
		return nil
	}
	verdict, err := a.archive().Verdict(ctx, row.Verdict)
	if err != nil {
		return results.Required(err)
	}
	finding.Verdict = verdict.For(row)
	rec, err := a.archive().Record(ctx, row.Record)
	if a.archive().CanOmit(err) {
		return nil // A repair has set the record aside, so the refiner does without the agent's words.
	}
	finding.Events = rec.Events
	return err
}
