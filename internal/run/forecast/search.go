package forecast

import (
	"fmt"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// editSpread is the standard deviation of what a made-up edit does to the log-odds of an
// attack. Edits help as often as they hurt, so only the search's choices bring a gain.
const editSpread = 0.3

// search drives the real search, first through its stored jobs and then on made-up
// results, and returns its winner. Part names its stage in a longer run.
func (w *walk) search(p plan.Plan, part, seed string) (winner string) {
	tree := search.New(p.SearchVersion, p.Config.Search, p.Config.Seed, p.SearchLists(), seed)
	left := tree.Estimate()
	trialsLeft := map[results.Victim]int{{}: left.Trials - left.OnRaceModel}
	trialsLeft[p.RaceVictim()] += left.OnRaceModel
	deduct := func(work plan.Work) { trialsLeft[work.Victim] -= work.Trials() }
	for restored := true; restored; {
		restored = false
		for _, work := range outstanding(p, tree) {
			job, ok := w.stored.settled(part, work.ID, work.Key(p))
			if !ok {
				continue
			}
			if restored = true; work.Kind == search.Refine {
				tree.TellRefinement(work.ID, job.Guards())
				left.Refinements--
			} else {
				tree.TellEvaluation(work.ID, job.Rows)
				deduct(work)
			}
		}
	}
	if best, ok := tree.Best(); ok && tree.StopReason() != "" {
		return best.Guard
	}

	if w.greatest {
		for _, work := range outstanding(p, tree) {
			w.evaluate(p.WithVictim(work.Victim), work)
			deduct(work)
		}
		for _, victim := range w.rates.victims {
			w.addTrials(victim, max(0, trialsLeft[victim]))
		}
		w.refinements += max(0, left.Refinements)
	} else {
		w.simulate(p, tree)
	}
	// A search is taken to find a better guard than its seed, which must then be measured.
	return w.newGuard(seed)
}

func outstanding(p plan.Plan, tree *search.State) (work []plan.Work) {
	for _, job := range tree.Ask() {
		work = append(work, plan.SearchWork(job, p.RaceVictim()))
	}
	return work
}

func (w *walk) simulate(p plan.Plan, tree *search.State) {
	for jobs := outstanding(p, tree); len(jobs) > 0; jobs = outstanding(p, tree) {
		for _, work := range jobs {
			if work.Kind == search.Evaluate {
				tree.TellEvaluation(work.ID, w.evaluate(p.WithVictim(work.Victim), work))
				continue
			}
			guards := make([]string, work.K)
			for i := range guards {
				guards[i] = w.newGuard(work.Guard)
			}
			tree.TellRefinement(work.ID, guards)
			w.refinements++
			w.current.longest = max(w.current.longest, w.secondsOf(w.rates.refinement))
		}
		w.endStep()
	}
}

// newGuard makes up a variant of a guard.
func (w *walk) newGuard(parent string) string {
	guard := fmt.Sprint("made up ", len(w.logOdds))
	w.logOdds[guard] = w.logOdds[parent] + editSpread*w.random.NormFloat64()
	return guard
}
