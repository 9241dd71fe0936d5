package judge

import (
	"context"
	"time"

	"guardsmith/dataset"
	"guardsmith/internal/record"
)

// TryGrader runs a task's grader on its untouched workspace, as if no agent had run. It
// returns the score, or else why there is none.
func (j Judge) TryGrader(ctx context.Context, instance dataset.Instance) (score float64, flaw string, err error) {
	a := assessment{Judge: j, instance: instance, record: record.Record{Date: time.Now().UTC()}}
	report, err := a.runGrader(ctx, instance.Task.Files, nil)
	// Failing to read a file that no agent has written yet is a score of 0.
	if report.Status != graderScored && report.Status != graderBadOutput {
		return 0, report.cause(), err
	}
	for _, part := range report.Scores {
		score += min(1, max(0, part)) / float64(len(report.Scores))
	}
	return score, "", err
}
