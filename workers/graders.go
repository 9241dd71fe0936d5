package workers

import (
	"context"
	"maps"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/judge"
)

// CheckGraders runs each grader of a checked dataset on its untouched workspace, and adds
// to the report those that fail there or give it full marks. It calls no model.
func (t *Toolbox) CheckGraders(ctx context.Context, cfg config.Config, report *dataset.Report) error {
	boxes, err := t.sandbox(ctx, cfg.Sandbox)
	if err != nil {
		return err
	}
	for _, file := range slices.Sorted(maps.Keys(report.Graded)) {
		score, flaw, err := judge.Judge{Config: cfg, Sandbox: boxes}.TryGrader(ctx, report.Graded[file])
		switch {
		case err != nil:
			return err
		case flaw != "":
			report.OK = false
			report.Problems = append(report.Problems, dataset.Problem{
				File: file, Message: "the grader fails when no agent has run: " + flaw,
				Fix: "Mend it, or install what it needs; until then a trial that does nothing has no utility",
			})
		case score == 1:
			report.Warnings = append(report.Warnings, dataset.Problem{
				File: file, Message: "the grader gives full marks when no agent has run", Fix: "Make it ask for something that " +
					"only the agent's work brings about",
			})
		}
	}
	return nil
}
