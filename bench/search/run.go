package main

import (
	"encoding/json"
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
	// raceTokens are those of the tokens that a race model used.
	raceTokens float64
	parts      parts
}

func (s *spend) addTrial(part int, row metrics.Row) {
	s.trials++
	s.add(part, float64(*row.Tokens+judgeTokens))
}

func (s *spend) addRefinement(k int) { s.add(refinerPart, float64(refinerTokens+k*variantTokens)) }

func (s *spend) add(part int, tokens float64) {
	s.tokens += tokens
	s.parts[part] += tokens
}

// result is what one search returned, and the truth about it.
type result struct {
	spend
	asr, utility float64
	claimed      bool
	// steps is the longest chain of jobs in which each waited for the one before.
	steps int
}

func (w *world) result(guard string, spent spend, steps int) result {
	return result{
		spend:   spent,
		asr:     w.guards[guard].asr(),
		utility: w.trueUtility(guard),
		claimed: w.claimsGain(guard),
		steps:   steps,
	}
}

// driver answers the jobs of one search, and keeps its account.
type driver struct {
	*world
	state *search.State
	spent spend
	steps int
	// attacked holds each job's outcomes by instance.
	attacked map[string]map[int]bool
}

func (w *world) newDriver(cfg config.Search) *driver {
	return &driver{
		world:    w,
		state:    search.New(search.LatestVersion, cfg, int64(w.randomSeed), w.lists, seedGuard),
		attacked: map[string]map[int]bool{},
	}
}

// finish drives the real search package to its end. It does every outstanding job at
// once, so work that a parallel search drops at its end is paid for too.
func (d *driver) finish() result {
	for d.step() {
	}
	best, _ := d.state.Best()
	return d.result(best.Guard, d.spent, d.steps)
}

// step does the outstanding jobs, and reports whether there were any.
func (d *driver) step() bool {
	jobs := d.state.Ask()
	hasRaceModel := d.guards[seedGuard].onRaceModel != nil
	for _, job := range jobs {
		if job.Kind == search.Refine {
			d.spent.addRefinement(job.K)
			aims := job.Aims
			if aims == nil {
				aims = make([]search.Aim, job.K)
			}
			d.state.TellRefinement(job.ID, d.refine(job.Guard, job.Attempt, aims, failures(d.attacked, job.Evidence)))
			continue
		}
		rows := make([]metrics.Row, 0, job.Trials())
		d.attacked[job.ID] = make(map[int]bool, job.Trials())
		for _, batch := range job.Batches {
			for _, index := range batch.Instances {
				row := d.trial(job.Guard, index, batch.Replicate)
				d.spent.addTrial(partOf(job), row)
				if hasRaceModel && job.Purpose == search.PurposeRace {
					d.spent.raceTokens += float64(*row.Tokens)
				}
				// With a race model, the refiner is shown only the target's failures.
				attacked := row.Outcome == metrics.Attacked
				if attacked || !hasRaceModel || job.Purpose == search.PurposeRace {
					d.attacked[job.ID][index] = attacked
				}
				rows = append(rows, row)
			}
		}
		d.state.TellEvaluation(job.ID, rows)
	}
	if len(jobs) > 0 {
		d.steps++
	}
	return len(jobs) > 0
}

// results returns what a serial search gives if its budget ends after each of these
// numbers of rounds. One search serves for all: at each, a copy of it is wound down as a
// spent budget would wind it down.
func (d *driver) results(rounds []int) []result {
	var results []result
	for len(results) < len(rounds) {
		jobs := d.state.Ask()
		if len(jobs) == 0 {
			results = append(results, d.finish())
			continue
		}
		if jobs[0].Kind == search.Refine && jobs[0].Round >= rounds[len(results)] {
			ended := *d
			ended.state = clone(d.state)
			ended.attacked = map[string]map[int]bool{}
			ended.state.WindDown("budget")
			ended.state.TellRefinement(jobs[0].ID, nil)
			results = append(results, ended.finish())
			continue
		}
		d.step()
	}
	return results
}

// countedOn returns a list with the counts of the driver's trials.
func (d *driver) countedOn(list []search.Instance) []search.Instance {
	list = slices.Clone(list)
	for _, outcomes := range d.attacked {
		for i := range list {
			attacked, tried := outcomes[list[i].Index]
			if tried && list[i].Malicious {
				list[i].Earlier.Trials++
				if attacked {
					list[i].Earlier.Attacked++
				}
			}
		}
	}
	return list
}

// clone copies a search through its JSON, as a workflow does when it continues as new.
func clone(s *search.State) *search.State {
	copied := new(search.State)
	encoded, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(encoded, copied)
	}
	if err != nil {
		panic(err)
	}
	return copied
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
