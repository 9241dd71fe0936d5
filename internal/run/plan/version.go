package plan

import (
	"context"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// Continuing returns the plan with the search version and earlier results that the run
// first started with, so that it asks for the same jobs again. A new search, for which
// earlier is the zero Run, gets the latest version and the results that the store has now.
func (p Plan) Continuing(ctx context.Context, s store.Store, earlier results.Run) (Plan, error) {
	if p.Kind != results.KindSearch && p.Kind != results.KindHarden {
		return p, nil
	}
	archive := results.Archive{Store: s}
	if earlier.ID == "" {
		var err error
		p.SearchVersion = search.LatestVersion
		p.EarlierTrials, err = p.countEarlierTrials(ctx, archive, earlier)
		return p.withScheduleNotes(), err
	}
	begun, err := Load(ctx, s, earlier.Plan)
	if archive.CanOmit(err) {
		begun, err = p.inPlaceOfLostPlan(ctx, archive, earlier)
	}
	if err != nil {
		return p, err
	}
	if begun.SearchVersion > search.LatestVersion {
		return p, fault.Inputf("search %s follows version %d of the search's rules, and this Guardsmith knows up to %d", earlier.ID, begun.SearchVersion, search.LatestVersion).
			WithFix("upgrade this worker")
	}
	p.SearchVersion, p.EarlierTrials = begun.SearchVersion, begun.EarlierTrials
	return p.withScheduleNotes(), nil
}

// inPlaceOfLostPlan works out the search version and earlier results that a run began with.
func (p Plan) inPlaceOfLostPlan(ctx context.Context, archive results.Archive, run results.Run) (_ Plan, err error) {
	if run.Version == "" {
		return Plan{SearchVersion: search.Version1}, nil
	}
	p.SearchVersion = search.LatestVersion
	p.EarlierTrials, err = p.countEarlierTrials(ctx, archive, run)
	return p, err
}

// EvaluationTrials is what one of a search's full evaluations takes.
func (p Plan) EvaluationTrials() int {
	return search.New(p.SearchVersion, p.Config.Search, p.Config.Seed, p.SearchLists(), p.Guard).EvaluationTrials()
}

// withScheduleNotes says how the adaptive schedule uses the lists.
func (p Plan) withScheduleNotes() Plan {
	if trials := p.EvaluationTrials(); p.Races() && trials < len(p.Full.Instances) {
		p.addNote("full evaluations run %d of the full list's %d rows, and the rest only to confirm the target", trials, len(p.Full.Instances))
	}
	if p.hasRaceModel() {
		p.addNote("races run on %s, and only steer; every ASR and utility is that of %s", p.RaceVictim().Model, p.Config.Models.Agent.Model)
	}
	if len(p.EarlierTrials) > 0 {
		p.addNote("races start from what earlier runs show of %d attacks", len(p.EarlierTrials))
	}
	return p
}
