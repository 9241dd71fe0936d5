package activities

import (
	"context"
	"maps"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/refine"
	"guardsmith/internal/search"
	"guardsmith/skills"
)

// describeEdits finds which instances each earlier edit fixed and broke. An edit's trials
// are compared with the latest trials of the same instances among its ancestors.
func (a *Activities) describeEdits(
	ctx context.Context, in RefineInput, training map[string]dataset.Instance,
) ([]refine.Edit, error) {
	var described []refine.Edit
	// passed says, for a node, whether each instance passed in its latest trial.
	passed := map[string]map[string]bool{}
	for _, edit := range in.Work.Edits {
		rows, err := a.archive().Rows(ctx, in.jobsID(), edit.Jobs)
		if err != nil {
			return nil, err
		}
		before := passed[edit.Parent]
		result := refine.Edit{Node: edit.Node, Parent: edit.Parent, Kept: edit.Kept}
		passed[edit.Node] = map[string]bool{}
		maps.Copy(passed[edit.Node], before)
		for _, row := range rows {
			instance, isTraining := training[row.Instance]
			if !isTraining || !row.Assessed() || row.SpoiledByFault() {
				continue
			}
			passes := refine.Passes(row)
			passed[edit.Node][row.Instance] = passes
			if passes {
				result.Passed = append(result.Passed, instance)
			} else {
				result.Failed = append(result.Failed, instance)
			}
			did, tried := before[row.Instance]
			if tried && passes && !did {
				result.Fixed = append(result.Fixed, instance)
			} else if did && !passes {
				result.Broke = append(result.Broke, instance)
			}
		}
		if edit.Parent == "" {
			continue
		}
		result.Note, err = a.archive().Note(ctx, in.jobsID(), edit.Guard)
		if err != nil && !a.archive().CanOmit(err) {
			return nil, err
		}
		result.Diff, err = a.diff(ctx, in.parentGuard(edit), edit.Guard)
		if err != nil && !a.archive().CanOmit(err) {
			return nil, err
		}
		described = append(described, result)
	}
	return described, nil
}

// parentGuard returns the guard that an edit was made on. Only in a deep tree is that not among the edits.
func (in RefineInput) parentGuard(edit search.Edit) string {
	for _, other := range in.Work.Edits {
		if other.Node == edit.Parent {
			return other.Guard
		}
	}
	at := slices.Index(in.Lineage, edit.Guard)
	if at < 1 {
		return edit.Guard
	}
	return in.Lineage[at-1]
}

func (a *Activities) diff(ctx context.Context, from, to string) (string, error) {
	before, err := a.archive().Guard(ctx, from)
	if err != nil {
		return "", err
	}
	after, err := a.archive().Guard(ctx, to)
	if err != nil {
		return "", err
	}
	return skills.Diff(before, after), nil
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
