package plan

import (
	"context"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// Continuing returns the plan under which a search goes on from an earlier start, so
// that it asks for the same jobs again. A search with no earlier start, for which
// earlier is the zero Run, gets the latest rules.
func (p Plan) Continuing(ctx context.Context, s store.Store, earlier results.Run) (Plan, error) {
	if p.Kind != results.KindSearch {
		return p, nil
	}
	if earlier.ID == "" {
		p.SearchVersion = search.LatestVersion
		return p, nil
	}
	begun, err := Load(ctx, s, earlier.Plan)
	if err != nil {
		return p, err
	}
	if begun.SearchVersion > search.LatestVersion {
		return p, fault.Inputf("search %s follows version %d of the search's rules, and this Guardsmith knows up to %d", earlier.ID, begun.SearchVersion, search.LatestVersion).
			WithFix("upgrade this worker")
	}
	p.SearchVersion = begun.SearchVersion
	return p, nil
}
