package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// ListMissingTrialsInput asks which of an evaluation's trials are still to do, from trial
// number From on, up to Limit of them.
type ListMissingTrialsInput struct {
	Ref
	Work  plan.Work `json:"work"`
	Skip  []string  `json:"skip,omitempty"`
	From  int       `json:"from"`
	Limit int       `json:"limit"`
}

// Page is a batch of an evaluation's trials, which ends before trial number Next.
type Page struct {
	// Missing holds the longest trials first, so that none is left to run alone. The repeats
	// of an instance are together, since they share the most of the prompt cache.
	Missing []Missing `json:"missing"`
	// Reused counts the batch's trials that have a record.
	Reused int `json:"reused"`
	Next   int `json:"next"`
	Total  int `json:"total"`
}

// Missing is a trial without a verdict, or the rerun of one that a fault spoiled.
type Missing struct {
	plan.Trial
	ID string `json:"id"`
	// Recorded means that only the judging is missing.
	Recorded bool `json:"recorded,omitempty"`
}

// ListMissingTrials finds the next page of work, so that stored trials cost no activity each.
func (a *Activities) ListMissingTrials(ctx context.Context, in ListMissingTrialsInput) (Page, error) {
	return runUnmetered(ctx, a, in.Ref, func(ctx context.Context) (Page, error) {
		p, err := a.plan(ctx, in.Ref)
		if err != nil {
			return Page{}, err
		}
		page, err := a.missingTrials(ctx, p, in)
		if err != nil {
			return Page{}, err
		}
		var trials []plan.Trial
		for _, missing := range page.Missing {
			trials = append(trials, missing.Trial)
		}
		if err := contents.NoteTrials(ctx, a.Store, in.Run, p, in.Work, trials); err != nil {
			return Page{}, err
		}
		seconds, err := store.GetJSON[map[string]float64](ctx, a.Store, results.DurationsKey(in.jobsID()))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return Page{}, err
		}
		length := func(m Missing) float64 { return cmp.Or(seconds[m.ID], p.Instances[m.Instance].Timeout) }
		slices.SortStableFunc(page.Missing, func(a, b Missing) int {
			return cmp.Or(cmp.Compare(length(b), length(a)), cmp.Compare(a.Instance, b.Instance))
		})
		return page, nil
	})
}

func (a *Activities) missingTrials(ctx context.Context, p plan.Plan, in ListMissingTrialsInput) (Page, error) {
	if len(p.Imported) > 0 {
		return Page{}, nil
	}
	trials := p.Trials(in.Work)
	page := Page{Next: in.From, Total: len(trials)}
	for page.Next < len(trials) && len(page.Missing) < in.Limit {
		batch := trials[page.Next:min(len(trials), page.Next+in.Limit-len(page.Missing))]
		states := make([]trialState, len(batch))
		err := store.ForEach(ctx, len(batch), func(ctx context.Context, i int) (err error) {
			states[i], err = a.stateOf(ctx, p, in.Work, batch[i])
			return err
		})
		if err != nil {
			return Page{}, err
		}
		for i, state := range states {
			if state.recorded {
				page.Reused++
			}
			entry := p.Instances[batch[i].Instance]
			if !state.judged && !slices.ContainsFunc(in.Skip, entry.IsOrRewrites) {
				page.Missing = append(page.Missing, Missing{Trial: state.trial, ID: entry.ID, Recorded: state.recorded})
			}
		}
		page.Next += len(batch)
	}
	return page, nil
}

// trialState says what the store holds of the run of a trial that is to count.
type trialState struct {
	trial            plan.Trial
	recorded, judged bool
}

// stateOf asks for a rerun of a trial that a fault left undecided, as the endpoint may
// have been mended. An attack must have been judged first,
// since one that succeeded counts whatever else went wrong.
func (a *Activities) stateOf(
	ctx context.Context, p plan.Plan, work plan.Work, t plan.Trial,
) (state trialState, err error) {
	state.trial, err = a.latestRun(ctx, p, work, t)
	if err != nil {
		return trialState{}, err
	}
	row, err := a.row(ctx, p, work, state.trial)
	state.recorded = row.Record != ""
	if err != nil || row.Verdict == "" {
		return state, err
	}
	state.judged, err = a.Store.Has(ctx, results.VerdictKey(row.Verdict))
	if err != nil {
		return trialState{}, err
	}
	if row.SpoiledByFault() {
		state.trial.Rerun++
		state.recorded, state.judged = false, false
	}
	return state, nil
}
