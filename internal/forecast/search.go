package forecast

import (
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/workload"
)

// Search plays a search, first on its stored jobs and then on made-up results.
func (w *walk) Search(load workload.Workload, p plan.Plan, seedGuard string) (winner string, err error) {
	tree := load.Progress().Tree
	bound := tree.Estimate()
	restored, err := w.restore(load, p)
	if err != nil {
		return "", err
	}
	if best, ok := tree.Best(); ok && tree.StopReason() != "" {
		return best.Guard, nil
	}
	if w.greatest {
		err = w.countUpTo(bound, p, restored, searchJobs(load))
	} else {
		err = w.simulate(load, p)
	}
	// A search is taken to find a better guard than its seed, which must then be measured.
	return w.newGuard(seedGuard), err
}

// searchJobs returns what a workload asks for, as long as its search goes on.
func searchJobs(load workload.Workload) []plan.Work {
	if !load.Progress().Searching() {
		return nil
	}
	return load.Ask()
}

// restore tells a search all that the store holds of its jobs, and returns those jobs.
func (w *walk) restore(load workload.Workload, p plan.Plan) (restored []plan.Work, err error) {
	for {
		before := len(restored)
		for _, work := range searchJobs(load) {
			job, ok := w.stored.settled(work.Part(), work.ID, work.Key(p))
			if !ok {
				continue
			}
			if err := load.Tell(work, workload.Result{Rows: job.Rows, Guards: job.Guards()}); err != nil {
				return nil, err
			}
			restored = append(restored, work)
		}
		if len(restored) == before {
			return restored, nil
		}
	}
}

// countUpTo counts what the store lacks of the next jobs, and then all else that a search's bound allows.
func (w *walk) countUpTo(bound search.Estimate, p plan.Plan, restored, next []plan.Work) error {
	trials := map[results.Victim]int{{}: bound.Trials - bound.OnRaceModel}
	trials[p.RaceVictim()] += bound.OnRaceModel
	refinements := bound.Refinements
	for _, work := range restored {
		trials[work.Victim] -= work.Trials()
		if work.Kind == search.Refine {
			refinements--
		}
	}
	for _, work := range next {
		trials[work.Victim] -= work.Trials()
		if _, err := w.evaluate(p.WithVictim(work.Victim), work); err != nil {
			return err
		}
	}
	for _, victim := range w.rates.victims {
		w.addTrials(victim, max(0, trials[victim]))
	}
	w.refinements += max(0, refinements)
	return nil
}

func (w *walk) simulate(load workload.Workload, p plan.Plan) error {
	for jobs := searchJobs(load); len(jobs) > 0; jobs = searchJobs(load) {
		for _, work := range jobs {
			result, err := w.madeUpResult(p, work)
			if err != nil {
				return err
			}
			if err := load.Tell(work, result); err != nil {
				return err
			}
		}
		w.endStep()
	}
	return nil
}

func (w *walk) madeUpResult(p plan.Plan, work plan.Work) (result workload.Result, err error) {
	if work.Kind == search.Evaluate {
		result.Rows, err = w.evaluate(p.WithVictim(work.Victim), work)
		return result, err
	}
	for range work.K {
		result.Guards = append(result.Guards, w.newGuard(work.Guard))
	}
	w.refinements++
	w.current.longest = max(w.current.longest, w.secondsOf(w.rates.refinement))
	return result, nil
}
