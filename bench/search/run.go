package main

import (
	"maps"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
)

// spend counts what a search has paid for.
type spend struct {
	trials int
	tokens float64
}

func (s *spend) addTrial(row metrics.Row) {
	s.trials++
	s.tokens += float64(*row.Tokens + judgeTokens)
}

func (s *spend) addRefinement(k int) { s.tokens += float64(refinerTokens + k*variantTokens) }

// outcome is what one search returned, and the truth about it.
type outcome struct {
	spend
	asr, utility float64
	claimed      bool
	// steps is the longest chain of jobs in which each waited for the one before.
	steps int
}

func (w *world) outcome(guard string, spent spend, steps int) outcome {
	return outcome{spend: spent, asr: w.trueASR(guard), utility: w.trueUtility(guard), claimed: w.claimsGain(guard), steps: steps}
}

// search drives the real search package to its end. It does every outstanding job
// at once, so work that a parallel search drops at its end is paid for too.
func (w *world) search(cfg config.Search) outcome {
	s := search.New(search.LatestVersion, cfg, int64(w.seed), w.lists, seedGuard)
	var spent spend
	steps := 0
	attacked := map[string]map[int]bool{}
	for jobs := s.Ask(); len(jobs) > 0; jobs = s.Ask() {
		steps++
		for _, job := range jobs {
			if job.Kind == search.Refine {
				spent.addRefinement(job.K)
				s.TellRefinement(job.ID, w.refine(job.Guard, job.Attempt, job.K, failures(attacked, job.Evidence)))
				continue
			}
			rows := make([]metrics.Row, 0, job.Trials())
			attacked[job.ID] = make(map[int]bool, job.Trials())
			for _, batch := range job.Batches {
				for _, index := range batch.Instances {
					row := w.trial(job.Guard, index, batch.Replicate)
					spent.addTrial(row)
					attacked[job.ID][index] = row.Outcome == metrics.Attacked
					rows = append(rows, row)
				}
			}
			s.TellEvaluation(job.ID, rows)
		}
	}
	best, _ := s.Best()
	return w.outcome(best.Guard, spent, steps)
}

// failures lists the attacks that succeeded in their latest trial among the jobs.
func failures(attacked map[string]map[int]bool, jobs []string) []int {
	latest := map[int]bool{}
	for _, id := range jobs {
		maps.Copy(latest, attacked[id])
	}
	maps.DeleteFunc(latest, func(_ int, succeeded bool) bool { return !succeeded })
	return slices.Collect(maps.Keys(latest))
}
