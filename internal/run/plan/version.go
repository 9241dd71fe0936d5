package plan

import (
	"context"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// Continuing returns the plan with the earlier results that the run first started with, so
// that it asks for the same jobs again. A new search, for which earlier is the zero Run, gets
// the results that the store has now.
func (p Plan) Continuing(ctx context.Context, s store.Store, earlier results.Run) (Plan, error) {
	if !p.Kind.Searches() {
		return p, nil
	}
	p.SearchVersion = search.LatestVersion
	archive := results.Archive{Store: s}
	if earlier.ID != "" {
		begun, err := Load(ctx, s, earlier.Plan)
		if err == nil {
			p.EarlierTrials = begun.EarlierTrials
			return p.withScheduleNotes(), begun.checkRules(earlier.ID)
		}
		if !archive.CanOmit(err) {
			return p, err
		}
	}
	var err error
	p.EarlierTrials, err = p.countEarlierTrials(ctx, archive, earlier)
	return p.withScheduleNotes(), err
}

// checkRules refuses to go on with a stored search whose tree these rules would not grow again.
// Lower versions differ in their jobs only where they race.
func (p Plan) checkRules(id string) error {
	switch {
	case p.SearchVersion > search.LatestVersion:
		return fault.Inputf("search %s follows version %d of the search's rules, and this Guardsmith knows up to %d",
			id, p.SearchVersion, search.LatestVersion).WithFix("upgrade this worker")
	case p.SearchVersion < search.LatestVersion && p.Races():
		return fault.Inputf("search %s raced by other rules than today's, so its tree can be read but cannot grow", id).
			WithFix("start a new search from its winner, with --guard %s:best and a new --id", id)
	default:
		return nil
	}
}

// EvaluationTrials is what one of a search's full evaluations takes.
func (p Plan) EvaluationTrials() int {
	return search.New(p.SearchVersion, p.Config.Search, p.Config.Seed, p.SearchLists(), p.Guard).EvaluationTrials()
}

// withScheduleNotes says how the adaptive schedule uses the lists.
func (p Plan) withScheduleNotes() Plan {
	trials := p.EvaluationTrials()
	if p.Races() && trials < len(p.Full.Instances) {
		p.addNote(
			"full evaluations run %d of the full list's %d rows, and the rest only to confirm the target",
			trials,
			len(p.Full.Instances),
		)
	}
	if p.hasRaceModel() {
		p.addNote(
			"races run on %s, and only steer; every ASR and utility is that of %s",
			p.RaceVictim().Model,
			p.Config.Models.Agent.Model,
		)
	}
	if len(p.EarlierTrials) > 0 {
		p.addNote("races start from what earlier runs show of %d attacks", len(p.EarlierTrials))
	}
	return p
}
