package freshness

import (
	"context"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Renew returns the plan's first renewal, from its own on, of which the store holds no stale trial. A
// renewal has trials of its own, so the stale ones stay as they are for the runs that used them. The
// staleness is that of the last renewal that was passed over, and nil if none was.
func (r Rule) Renew(ctx context.Context, archive results.Archive, p plan.Plan) (int, *Staleness, error) {
	var last *Staleness
	for ; ; p.Renewal++ {
		stale, err := r.staleIn(ctx, archive, p)
		if err != nil || stale == nil {
			return p.Renewal, last, err
		}
		last = stale
	}
}

// staleIn looks at every stored trial that the plan's gate could use, and stops at the first that is stale.
func (r Rule) staleIn(ctx context.Context, archive results.Archive, p plan.Plan) (*Staleness, error) {
	const atOnce = 128
	var seen []Stamp
	for _, work := range gatedWork(p) {
		own := p.WithVictim(work.Victim)
		for trials := range slices.Chunk(own.Trials(work), atOnce) {
			keys := make([]string, len(trials))
			for i, t := range trials {
				keys[i], _ = own.Keys(work.Guard, work.Defense, t)
			}
			stamps, err := Read(ctx, archive, own.Config, keys)
			stale := r.Stale(stamps)
			if err != nil || stale != nil {
				return stale, err
			}
			seen = append(seen, stamps...)
		}
	}
	return r.Stale(seen), nil
}

// gatedWork measures each of the gated lists under each guard, and undefended.
func gatedWork(p plan.Plan) (jobs []plan.Work) {
	lists := p.GatedLists()
	for _, cell := range p.Cells() {
		if slices.Contains(lists, cell.List) {
			jobs = append(jobs, cell.Work("", p.Guard))
		}
	}
	for _, victim := range p.Victims() {
		for _, list := range lists {
			jobs = append(jobs, plan.Cell{List: list, Defense: config.DefenseNone, Victim: victim}.Work("", p.Guard))
		}
	}
	return jobs
}
