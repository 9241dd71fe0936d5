package pastruns

import (
	"context"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// Continuing returns the plan with the rules and the earlier results that the run first started with,
// so that it asks for the same jobs again. A new search, for which earlier is the zero Run, gets
// the results that the store has now.
func Continuing(ctx context.Context, s store.Store, p plan.Plan, earlier results.Run) (plan.Plan, error) {
	if !p.Kind.Searches() {
		return p, nil
	}
	p.SearchVersion = search.LatestVersion
	archive := results.Archive{Store: s}
	if earlier.ID != "" {
		begun, err := plan.Load(ctx, s, earlier.Plan)
		if err == nil {
			p.SearchVersion = max(begun.SearchVersion, search.Version2)
			p.EarlierTrials = begun.EarlierTrials
			p.ContinuedAfter = continuedAfter(p, begun, earlier)
			return withScheduleNotes(p), checkRules(begun, earlier.ID)
		}
		if !archive.CanOmit(err) {
			return p, err
		}
	}
	var err error
	p.EarlierTrials, err = countEarlierTrials(ctx, archive, p, earlier)
	return withScheduleNotes(p), err
}

// continuedAfter keeps a search whose limits change from stopping by itself where it did before, or any sooner.
// Under the same limits it stops just where it did.
func continuedAfter(p, begun plan.Plan, earlier results.Run) int {
	now, before := p.Config.Search, begun.Config.Search
	sameLimits := now.MaxRounds == before.MaxRounds && now.MaxFullEvals == before.MaxFullEvals
	if sameLimits || !p.Races() || p.SearchVersion < search.Version3 {
		return begun.ContinuedAfter
	}
	return max(begun.ContinuedAfter, earlier.Round)
}

// checkRules refuses to go on with a stored search whose tree these rules would not grow again.
// The first version differs from the second in its jobs only where it races.
func checkRules(p plan.Plan, id string) error {
	switch {
	case p.SearchVersion > search.LatestVersion:
		return fault.Inputf("search %s follows version %d of the search's rules, and this Guardsmith knows up to %d",
			id, p.SearchVersion, search.LatestVersion).WithFix("upgrade this worker")
	case p.SearchVersion < search.Version2 && p.Races():
		return fault.Inputf("search %s raced by other rules than today's, so its tree can be read but cannot grow", id).
			WithFix("start a new search from its winner, with --guard %s:best and a new --id", id)
	default:
		return nil
	}
}

// withScheduleNotes says how the adaptive schedule uses the lists.
func withScheduleNotes(p plan.Plan) plan.Plan {
	trials := p.EvaluationTrials()
	if p.Races() && trials < len(p.Full.Instances) {
		p.AddNote(
			"full evaluations run %d of the full list's %d rows, and the rest only to confirm the target",
			trials,
			len(p.Full.Instances),
		)
	}
	if p.Races() && p.SearchVersion >= search.Version3 {
		p.AddNote("the search stops before max_rounds if its latest rounds gain too little")
	}
	if p.HasRaceModel() {
		p.AddNote(
			"races run on %s, and only steer; every ASR and utility is that of %s",
			p.RaceVictim().Model,
			p.Config.Models.Agent.Model,
		)
	}
	if len(p.EarlierTrials) > 0 {
		p.AddNote("races start from what earlier runs show of %d attacks", len(p.EarlierTrials))
	}
	return p
}
