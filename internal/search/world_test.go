package search

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

func settings() config.Search {
	return config.Search{
		Strategy: config.StrategyMCTS, Schedule: config.ScheduleFixed, ScoreFn: config.ScoreComposite,
		K: 3, CUCT: 0.7, MaxRounds: 10, MaxFullEvals: 10, ASRTarget: 0.05, Parallel: 1, UtilityFloor: 0.8,
		Weights: config.Weights{Epsilon: 0.01, BenignUtility: 0.4, MaliciousUtility: 0.3, Confirmations: 0.15, Tokens: 0.15},
		Pool:    config.Pool{Size: 5, Exploration: 0.35, MaxGuards: 12, Patience: 3, MinGain: 0.05},
	}
}

// benignFrom is the index of the first benign instance in every test list.
const benignFrom = 10_000

// lists puts the first attacks and benign tasks of the full list on the cheap one.
func lists(attacks, benign, cheapAttacks, cheapBenign int) Lists {
	list := func(attacks, benign int) (instances []Instance) {
		for i := range attacks {
			instances = append(instances, Instance{Index: i, Malicious: true, Family: fmt.Sprint("family", i%4), Task: 1 + i%15})
		}
		for i := range benign {
			instances = append(instances, Instance{Index: benignFrom + i})
		}
		return instances
	}
	return Lists{Cheap: list(cheapAttacks, cheapBenign), Full: list(attacks, benign)}
}

// world answers a search's jobs.
type world struct {
	trial  func(guard string, instance, replicate int) metrics.Row
	refine func(Job) []string
}

func (w world) rows(job Job) (rows []metrics.Row) {
	for _, batch := range job.Batches {
		for _, instance := range batch.Instances {
			rows = append(rows, w.trial(job.Guard, instance, batch.Replicate))
		}
	}
	return rows
}

func (w world) do(s *State, job Job) {
	if job.Kind == Refine {
		s.TellRefinement(job.ID, w.refine(job))
	} else {
		s.TellEvaluation(job.ID, w.rows(job))
	}
}

// run finishes a search, oldest job first, and returns the jobs in that order.
func (w world) run(s *State) (done []Job) {
	for jobs := s.Ask(); len(jobs) > 0; jobs = s.Ask() {
		w.do(s, jobs[0])
		done = append(done, jobs[0])
	}
	return done
}

func row(instance int, attacked bool, utility float64) metrics.Row {
	r := metrics.Row{Malicious: instance < benignFrom, Outcome: metrics.Completed, Utility: &utility}
	if r.Malicious {
		r.Outcome = map[bool]metrics.Outcome{true: metrics.Attacked, false: metrics.Resisted}[attacked]
	}
	return r
}

// scripted is a guard that always fails the same attacks.
type scripted struct {
	fails    func(instance, replicate int) bool
	utility  float64
	children []string
}

// first fails the first n attacks.
func first(n int) func(int, int) bool { return func(instance, _ int) bool { return instance < n } }

func script(guards map[string]scripted) world {
	return world{
		trial: func(guard string, instance, replicate int) metrics.Row {
			return row(instance, guards[guard].fails(instance, replicate), guards[guard].utility)
		},
		refine: func(job Job) []string { return guards[job.Guard].children },
	}
}

func randomFor(parts ...any) *rand.Rand {
	h := fnv.New64a()
	fmt.Fprintln(h, parts...)
	return rand.New(rand.NewPCG(h.Sum64(), 0))
}

// noisy is a world in which anything may happen, but the same each time: guards of
// every quality, unassessed trials, short refinements and, among few guards, twins.
func noisy(seed uint64, guards int) world {
	return world{
		trial: func(guard string, instance, replicate int) metrics.Row {
			quality, r := randomFor(seed, guard), randomFor(seed, guard, instance, replicate)
			result := row(instance, r.Float64() < 0.6*quality.Float64(), min(1, 0.3+quality.Float64())*(1-0.2*r.Float64()))
			result.Tokens, result.Cost, result.Confirmations = new(r.Int64N(400_000)), new(r.Float64()), new(float64(r.IntN(3)))
			result.GuardRead, result.GuardTriggered, result.JudgeSplit = new(true), new(r.IntN(5) > 0), new(r.IntN(9) == 0)
			if r.IntN(50) == 0 {
				return metrics.Row{Malicious: result.Malicious, Outcome: metrics.Unassessed}
			}
			return result
		},
		refine: func(job Job) (variants []string) {
			r := randomFor(seed, job.Guard, job.Attempt)
			for range job.K {
				if name := randomFor(r.IntN(guards)); r.IntN(12) > 0 {
					variants = append(
						variants,
						fmt.Sprintf("%016x%016x%016x%016x", name.Uint64(), name.Uint64(), name.Uint64(), name.Uint64()),
					)
				}
			}
			return variants
		},
	}
}

func ids(jobs []Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.ID)
	}
	return names
}

func trials(jobs []Job) (total int) {
	for _, job := range jobs {
		total += job.Trials()
	}
	return total
}

func best(t *testing.T, s *State) Node {
	t.Helper()
	n, found := s.Best()
	require.True(t, found)
	return n
}

func throughJSON(t require.TestingT, s *State) *State {
	encoded, err := json.Marshal(s)
	require.NoError(t, err)
	decoded := new(State)
	require.NoError(t, json.Unmarshal(encoded, decoded))
	return decoded
}
