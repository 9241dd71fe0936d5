package activities

import (
	"context"

	"guardsmith/internal/run/results"
)

// Deprecated: Use [RunInfo].
type Brief = RunInfo

// Deprecated: Use [LookUpJobInput].
type RecallInput = LookUpJobInput

// Deprecated: Use [LookUpJobResult].
type Recollection = LookUpJobResult

// Deprecated: Use [ListMissingTrialsInput].
type SurveyInput = ListMissingTrialsInput

// Deprecated: Use [CollectResultsInput].
type ConcludeInput = CollectResultsInput

// Deprecated: Use [RecordSpendInput].
type BookInput = RecordSpendInput

// Deprecated: Use [WatchResult].
type Sighting = WatchResult

// Deprecated: Use [Activities.LookUpJob].
func (a *Activities) Recall(ctx context.Context, in LookUpJobInput) (LookUpJobResult, error) {
	return a.LookUpJob(ctx, in)
}

// Deprecated: Use [Activities.ListMissingTrials].
func (a *Activities) Survey(ctx context.Context, in ListMissingTrialsInput) (Page, error) {
	return a.ListMissingTrials(ctx, in)
}

// Deprecated: Use [Activities.CollectResults].
func (a *Activities) Conclude(ctx context.Context, in CollectResultsInput) (Outcome, error) {
	return a.CollectResults(ctx, in)
}

// Deprecated: Use [Activities.RecordSpend].
func (a *Activities) Book(ctx context.Context, in RecordSpendInput) (results.Paid, error) {
	return a.RecordSpend(ctx, in)
}
