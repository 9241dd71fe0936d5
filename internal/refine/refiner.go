package refine

import (
	"context"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/escape"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/session"
	"guardsmith/skills"
)

const (
	// maxRuns is the first run, and two more for the variants that were refused.
	maxRuns = 3
	// maxDiff bounds the diff that is kept of a refused edit.
	maxDiff = 32 << 10
)

// Refiner makes variants of guards. It is safe for concurrent use.
type Refiner struct {
	Config config.Config
	// Runner must hold the agent that Config.Refiner names.
	Runner session.Runner
	Store  store.Store
}

// Refine returns up to request.K variants that pass every check, in the order in
// which they passed. Having fewer, or none, is a result and not an error. But a result
// stands for good, so it is an error if none came because every session timed out or a
// provider's filter stopped one. The same request gives the same result again, from the
// store and without a model call.
func (r Refiner) Refine(ctx context.Context, request Request) (Result, error) {
	var result Result
	feedback := feedbackOf(request)
	var names []string
	for i := range request.K {
		names = append(names, variantName(i))
	}
	feedback.Variants = names
	checker := newChecker(request, r.Config.Refiner.MaxRewrite)

	// A provider's filter would refuse the same findings again.
	allTimedOut, filtered := request.K > 0, false
	for number := 0; number < maxRuns && len(feedback.Variants) > 0 && !filtered; number++ {
		run, err := r.run(ctx, request, feedback, number)
		if err != nil {
			return Result{}, fmt.Errorf("refine the guard: %w", err)
		}
		allTimedOut = allTimedOut && run.Ending == record.Timeout
		var missing []string
		for _, name := range feedback.Variants {
			draft := run.draft(name)
			guard, reason := checker.accept(draft)
			if reason == "" {
				result.Variants = append(result.Variants, Variant{guard, draft.note, slices.Index(names, name)})
				feedback.Accepted = append(feedback.Accepted, clipped(draft.note, maxNarrative))
				continue
			}
			diff := skills.Diff(request.Parent, skills.Bundle{Name: request.Parent.Name, Files: draft.files})
			result.Refused = append(result.Refused, record.Refusal{Note: draft.note, Reason: reason, Diff: escape.Clip(diff, maxDiff)})
			feedback.Refused = append(feedback.Refused, refusedTry{name, reason})
			missing = append(missing, name)
		}
		feedback.Variants = missing
		filtered = run.Problem == metrics.ProviderFilter
	}
	if filtered && len(result.Variants) == 0 {
		return Result{}, fault.New(fault.Blocked, "the refiner made no variant: the provider's filter stopped it").
			WithFix("set models.refiner to another model, since a filter refuses the same text again")
	}
	if allTimedOut && len(result.Variants) == 0 {
		return Result{}, fault.New(fault.Blocked, "the refiner made no variant: each of its sessions timed out after %s", r.Config.Refiner.Timeout.Std()).
			WithFix("raise refiner.timeout and start the search again, which keeps its tree")
	}
	return result, nil
}

func variantName(index int) string { return fmt.Sprintf("variant-%d", index+1) }
