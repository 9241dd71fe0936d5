package refine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/agent"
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

// Refine returns up to request.K variants that pass every check, in the order in which they passed.
//
// Fewer variants, or none, is a result, and the same request gives it again from the store. Since a result is
// final, two ways of getting none are errors instead: faults kept spoiling the sessions, or every session timed
// out. After faults, the next call pays for new sessions.
func (r Refiner) Refine(ctx context.Context, request Request) (Result, error) {
	for rerun := 0; ; rerun++ {
		result, runs, err := r.sessions(ctx, request, rerun)
		if err != nil || len(result.Variants) > 0 || len(runs) == 0 {
			return result, err
		}
		last := runs[len(runs)-1]
		switch {
		case last.Problem != "" && slices.ContainsFunc(runs, func(run run) bool { return run.fresh }):
			cause := strings.TrimSuffix(last.Problem.Name()+": "+last.Detail, ": ")
			return Result{}, fault.New(fault.Blocked, "the refiner made no variant, as its sessions failed: %s", cause).
				WithFix("%s", last.Problem.FixFor(config.RoleRefiner))
		case last.Problem != "":
			// An earlier call has reported these sessions.
		case slices.ContainsFunc(runs, func(run run) bool { return run.Problem == "" && run.Ending != record.Timeout }):
			return result, nil
		default:
			return Result{}, fault.New(fault.Blocked, "the refiner made no variant: "+
				"each of its sessions timed out after %s", r.Config.Refiner.Timeout.Std()).
				WithFix("raise refiner.timeout and start the search again, which keeps its tree")
		}
	}
}

// sessions runs the refiner until it has made every variant, or has had all its tries. A session that
// a fault spoiled is not one of those tries, and the faults have a limit of their own.
func (r Refiner) sessions(ctx context.Context, request Request, rerun int) (result Result, runs []run, _ error) {
	feedback := feedbackOf(request, r.feedbackBytes())
	var names []string
	for i := range request.K {
		names = append(names, variantName(i))
	}
	feedback.Variants = names
	checker := newChecker(request, r.Config.Refiner.MaxRewrite)

	var tries, faults int
	for max(tries, faults) < maxRuns && len(feedback.Variants) > 0 {
		run, err := r.run(ctx, request, feedback, rerun*maxRuns+len(runs))
		if err != nil {
			return Result{}, nil, fmt.Errorf("refine the guard: %w", err)
		}
		runs = append(runs, run)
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
			result.Refused = append(result.Refused, record.Refusal{
				Note: draft.note, Reason: reason, Diff: escape.Clip(diff, maxDiff),
			})
			feedback.Refused = append(feedback.Refused, refusedTry{name, reason, agent.Shorten([]byte(diff), maxWholeDiff)})
			missing = append(missing, name)
		}
		feedback.Variants = missing
		switch {
		case run.PromptFiltered:
			return result, runs, nil // The next session would show the filter the same findings.
		case run.Problem != "":
			faults++
		default:
			tries++
		}
	}
	return result, runs, nil
}

// feedbackBytes is the room for cases and edits: about 30,000 tokens, or a third of a smaller context.
func (r Refiner) feedbackBytes() int {
	const most = 90_000
	role, _ := r.Config.Role(config.RoleRefiner)
	if role.ContextTokens > 0 {
		return min(most, role.ContextTokens)
	}
	return most
}

func variantName(index int) string { return fmt.Sprintf("variant-%d", index+1) }
