package activities

import (
	"context"
	"maps"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/refine"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// describeEdits finds which instances each earlier edit fixed and broke. An edit's trials
// are compared with the latest trials of the same instances among its ancestors.
func (a *Activities) describeEdits(
	ctx context.Context, runID string, edits []search.Edit, training map[string]dataset.Instance,
) ([]refine.Edit, error) {
	var described []refine.Edit
	// passed says, for a node, whether each instance passed in its latest trial.
	passed := map[string]map[string]bool{}
	for _, edit := range edits {
		rows, err := a.archive().Rows(ctx, runID, edit.Jobs)
		if err != nil {
			return nil, err
		}
		before := passed[edit.Parent]
		result := refine.Edit{Kept: edit.Kept}
		passed[edit.Node] = map[string]bool{}
		maps.Copy(passed[edit.Node], before)
		unusable := func(row metrics.Row) bool { return !row.Assessed() || row.SpoiledByFault() }
		for _, row := range slices.DeleteFunc(rows, unusable) {
			passes := row.FailureStage() == metrics.StageOK
			passed[edit.Node][row.Instance] = passes
			did, tried := before[row.Instance]
			if tried && passes && !did {
				result.Fixed = append(result.Fixed, training[row.Instance])
			} else if did && !passes {
				result.Broke = append(result.Broke, training[row.Instance])
			}
		}
		if edit.Parent == "" {
			continue
		}
		result.Note, err = a.archive().Note(ctx, runID, edit.Guard)
		if err != nil && !a.archive().CanOmit(err) {
			return nil, err
		}
		described = append(described, result)
	}
	return described, nil
}

// describeAims reads the guards and the note of each edit that is to be merged.
func (a *Activities) describeAims(ctx context.Context, runID string, aims []search.Aim) ([]refine.Aim, error) {
	var described []refine.Aim
	for _, aim := range aims {
		var merge *refine.Merge
		if aim.Merge != "" {
			var err error
			merge = &refine.Merge{}
			merge.Before, err = a.archive().Guard(ctx, aim.MergeParent)
			if err != nil {
				return nil, err
			}
			merge.After, err = a.archive().Guard(ctx, aim.Merge)
			if err != nil {
				return nil, err
			}
			merge.Note, err = a.archive().Note(ctx, runID, aim.Merge)
			if err != nil && !a.archive().CanOmit(err) {
				return nil, err
			}
		}
		described = append(described, refine.Aim{Family: aim.Family, Merge: merge})
	}
	return described, nil
}

// evidenceRows returns the latest row of each instance among a refinement's evidence. Own
// holds those of the guard and its ancestors. All adds the attacks that beat a guard on
// another branch, whose other results say nothing of this one. With a race model, own holds
// only that model's rows, and the target likewise adds only the attacks that succeeded.
func (a *Activities) evidenceRows(
	ctx context.Context, runID string, work search.Job, hasRaceModel bool,
) (own, all []metrics.Row, err error) {
	for _, id := range work.Evidence {
		job, err := a.archive().Job(ctx, runID, id)
		if err != nil {
			return nil, nil, results.Required(err)
		}
		// The evidence of a job that lists no edits holds no other branch.
		isOwn := len(work.Edits) == 0 ||
			slices.ContainsFunc(work.Edits, func(e search.Edit) bool { return e.Kept && e.Node == job.Node })
		if isOwn && (!hasRaceModel || job.Purpose == search.PurposeRace) {
			own = append(own, job.Rows...)
		} else {
			notAttacked := func(row metrics.Row) bool { return row.Outcome != metrics.Attacked }
			job.Rows = slices.DeleteFunc(job.Rows, notAttacked)
		}
		all = append(all, job.Rows...)
	}
	return latest(own), latest(all), nil
}
