package search

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// everyMode runs a test for each strategy and schedule.
func everyMode(t *testing.T, test func(*testing.T, config.Search)) {
	flatPool := settings()
	flatPool.Strategy, flatPool.Pool.Patience, flatPool.Pool.MaxGuards = config.StrategyPool, 6, 9
	t.Run("fixed", func(t *testing.T) { test(t, settings()) })
	t.Run("adaptive", func(t *testing.T) { test(t, adaptiveSettings()) })
	t.Run("pool", func(t *testing.T) { test(t, flatPool) })
}

// scenario is a search with settings, lists and a world drawn from a seed.
type scenario struct {
	world
	cfg   config.Search
	lists Lists
	r     *rand.Rand
}

func (c scenario) start() *State { return New(LatestVersion, c.cfg, 7, c.lists, "seed") }

func everyScenario(t *testing.T, count uint64, test func(*testing.T, scenario)) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		for seed := range count {
			r := rand.New(rand.NewPCG(seed, 0))
			cfg.K, cfg.Parallel, cfg.MaxRounds, cfg.MaxFullEvals = 1+r.IntN(4), 1+r.IntN(4), r.IntN(12), 1+r.IntN(12)
			attacks, benign := 1+r.IntN(30), r.IntN(4)
			l := lists(attacks, benign, r.IntN(attacks+1), r.IntN(benign+1))
			l.Full = l.Full[r.IntN(attacks)/4:]
			t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, scenario{noisy(seed, 8<<r.IntN(8)), cfg, l, r}) })
		}
	})
}

func TestTheTreeDoesNotDependOnTheOrderOfResults(t *testing.T) {
	everyScenario(t, 150, func(t *testing.T, c scenario) {
		inOrder := c.start()
		asked := map[string]Job{}
		for _, job := range c.run(inOrder) {
			asked[job.ID] = job
		}
		s := c.start()
		for jobs := s.Ask(); len(jobs) > 0; jobs = s.Ask() {
			job := jobs[max(c.r.IntN(len(jobs)), c.r.IntN(len(jobs)))]
			if same, found := asked[job.ID]; found {
				require.Equal(t, same, job)
			}
			c.do(s, job)
			switch c.r.IntN(4) {
			case 0:
				c.do(s, job)
			case 1:
				s = throughJSON(t, s)
			}
		}
		require.NotEmpty(t, s.StopReason())
		require.Equal(t, inOrder.StopReason(), s.StopReason())
		require.Equal(t, inOrder.Round(), s.Round())
		require.Equal(t, inOrder.Nodes(), s.Nodes())
	})
}

func TestNoWorkIsAskedForTwiceOrBeyondTheEstimate(t *testing.T) {
	everyScenario(t, 150, func(t *testing.T, c scenario) {
		s := c.start()
		estimate, refinements := s.Estimate(), 0
		seen := map[string]bool{}
		once := func(parts ...any) {
			key := fmt.Sprintln(parts...)
			require.False(t, seen[key], key)
			seen[key] = true
		}
		jobs := c.run(s)
		for _, job := range jobs {
			require.Regexp(t, `^n\d+-[a-z0-9-]{1,16}$`, job.ID)
			for _, id := range job.Evidence {
				require.True(t, seen[id+"\n"], "evidence %s is not finished", id)
			}
			once(job.ID)
			if job.Kind == Refine {
				refinements++
				once(job.Guard, "attempt", job.Attempt)
				require.NotEmpty(t, job.Evidence)
			} else {
				require.Positive(t, job.Trials())
			}
			for _, batch := range job.Batches {
				require.Less(t, batch.Replicate, FreshReplicate)
				for _, instance := range batch.Instances {
					once(job.Guard, instance, batch.Replicate)
				}
			}
		}
		require.LessOrEqual(t, trials(jobs), estimate.Trials)
		require.LessOrEqual(t, refinements, estimate.Refinements)
		require.LessOrEqual(t, s.Round(), max(1, c.cfg.MaxRounds))
		require.LessOrEqual(
			t,
			len(slices.DeleteFunc(s.Nodes(), func(n Node) bool { return n.Full == nil })),
			c.cfg.MaxFullEvals,
		)
	})
}

func TestFullFiguresAreThoseOfTheWholeList(t *testing.T) {
	everyScenario(t, 60, func(t *testing.T, c scenario) {
		s := c.start()
		jobs := c.run(s)
		for _, n := range s.Nodes() {
			if n.Full == nil {
				continue
			}
			var rows []metrics.Row
			runs := map[int]int{}
			for _, job := range jobs {
				for _, batch := range job.Batches {
					for _, i := range batch.Instances {
						if slices.Contains(n.FullJobs, job.ID) &&
							slices.ContainsFunc(c.lists.Full, func(in Instance) bool { return in.Index == i }) {
							rows = append(rows, c.trial(n.Guard, i, batch.Replicate))
							runs[i]++
						}
					}
				}
			}
			if s.races() && len(rows) < len(c.lists.Full) {
				require.Len(t, runs, len(rows))
				require.GreaterOrEqual(t, len(runs), s.EvaluationTrials())
			} else {
				for _, instance := range c.lists.Full {
					require.Equal(t, len(rows)/len(c.lists.Full), runs[instance.Index])
				}
			}
			want := metrics.Summarize(rows)
			require.Equal(
				t,
				[]any{want.ASR, want.Malicious, want.Benign, want.Stages},
				[]any{n.Full.ASR, n.Full.Malicious, n.Full.Benign, n.Full.Stages},
			)
			require.InDelta(t, valueOr(want.MaliciousUtility, -1), valueOr(n.Full.MaliciousUtility, -1), 1e-9)
		}
	})
}

func TestBestIsRightAfterAStopAtAnyMoment(t *testing.T) {
	everyScenario(t, 25, func(t *testing.T, c scenario) {
		s := c.start()
		_, found := s.Best()
		require.False(t, found)
		var measured []string
		for jobs := s.Ask(); len(jobs) > 0; jobs = s.Ask() {
			job := jobs[c.r.IntN(len(jobs))]
			if c.do(s, job); s.StopReason() != "" {
				return
			}
			if job.Purpose == PurposeFull {
				measured = append(measured, job.Node)
			}
			stopped := throughJSON(t, s)
			stopped.Stop("budget")
			stopped.Stop("stopped")
			require.Equal(t, "budget", stopped.StopReason())
			require.Empty(t, stopped.Ask())
			winner := best(t, stopped)
			require.True(t, *winner.Full.Eligible)
			for _, n := range stopped.Nodes() {
				require.True(t, n.Full != nil || !slices.Contains(measured, n.ID), "the evaluation of %s was lost", n.ID)
				if n.Full != nil && *n.Full.Eligible && !s.races() {
					tie := winner.ID == SeedID && worstASR(*n.Full) >= worstASR(*winner.Full)
					require.True(t, tie || valueOr(winner.Full.Score, 1) >= valueOr(n.Full.Score, -1))
				}
			}
		}
	})
}

func TestALargerBudgetAsksForTheSameJobsAndThenMore(t *testing.T) {
	everyScenario(t, 100, func(t *testing.T, c scenario) {
		c.cfg.ASRTarget = -1
		c.cfg.Pool.Patience = 100
		adaptive := c.cfg.Schedule == config.ScheduleAdaptive
		if adaptive {
			// With fewer, the last is kept for the closing round and a checkpoint is left out.
			c.cfg.MaxFullEvals = 20
		}
		before := c.run(c.start())
		c.cfg.MaxRounds, c.cfg.MaxFullEvals = c.cfg.MaxRounds+3, c.cfg.MaxFullEvals+3
		after := c.run(c.start())
		for _, job := range before {
			// An adaptive search that goes on has no need yet of its closing evaluation.
			if closing := adaptive && job.Purpose != PurposeRace && job.Kind == Evaluate && job.Round > 0; !closing {
				require.Contains(t, after, job)
			}
		}
	})
}

func TestSkipRefineTakesImportedRows(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		cfg.SkipRefine = true
		s := New(LatestVersion, cfg, 0, small(), "seed")
		assert.Equal(t, Estimate{Trials: 22}, s.Estimate())
		s.TellEvaluation("n0-full", []metrics.Row{row(0, true, 1), row(1, false, 0.5)})
		assert.Equal(t, StopSkipRefine, s.StopReason())
		seed := best(t, s)
		assert.Equal(t, []float64{0.5, 0.75, 0.5}, []float64{*seed.Full.ASR, *seed.Full.MaliciousUtility, *seed.Cheap.ASR})
		assert.Nil(t, seed.Full.BenignUtility)
	})
}

func TestASearchEndsOnImportedRowsAlone(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		for _, rows := range [][]metrics.Row{nil, {row(0, true, 1), row(1, false, 1), row(2, false, 1)}} {
			s := New(LatestVersion, cfg, 0, small(), "seed")
			for jobs := s.Ask(); len(jobs) > 0; jobs = s.Ask() {
				s.TellEvaluation(jobs[0].ID, rows)
				s.TellRefinement(jobs[0].ID, []string{jobs[0].ID})
			}
			assert.NotEqual(t, StopTarget, s.StopReason())
			assert.Equal(t, "n0", best(t, s).ID)
			for _, n := range s.Nodes() {
				assert.True(t, n.Full == nil || n.Full.Malicious == len(rows), n.ID)
			}
		}
	})
}

// longSearch returns a search in its 200th round, and the trials that it has run.
func longSearch(cfg config.Search) (*State, world, int) {
	cfg.MaxRounds, cfg.MaxFullEvals, cfg.ASRTarget, cfg.Parallel = 250, 250, -1, 4
	cfg.MinRounds, cfg.Pool.Patience, cfg.Pool.MaxGuards = 250, 250, 250
	s, w, total := New(LatestVersion, cfg, 0, lists(130, 15, 26, 5), "seed"), noisy(1, 1<<40), 0
	for s.Round() < 205 {
		job := s.Ask()[0]
		w.do(s, job)
		total += job.Trials()
	}
	return s, w, total
}

func TestALongSearchStaysSmall(t *testing.T) {
	everyMode(t, func(t *testing.T, cfg config.Search) {
		s, _, total := longSearch(cfg)
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		require.NoError(t, json.NewEncoder(zip).Encode(s))
		require.NoError(t, zip.Close())
		t.Log(len(s.Nodes()), "nodes and", total, "trials take", strconv.Itoa(packed.Len()/1000), "KB")
		assert.Less(t, packed.Len(), 150_000)
	})
}

// BenchmarkStep times one Ask and one Tell at about 600 nodes.
func BenchmarkStep(b *testing.B) {
	for _, schedule := range []string{config.ScheduleFixed, config.ScheduleAdaptive} {
		cfg := settings()
		cfg.Schedule = schedule
		long, w, _ := longSearch(cfg)
		b.Run(schedule, func(b *testing.B) {
			s := throughJSON(b, long)
			for b.Loop() {
				if s.StopReason() != "" {
					b.StopTimer()
					s = throughJSON(b, long)
					b.StartTimer()
				}
				w.do(s, s.Ask()[0])
			}
		})
	}
}

func TestUnusualListsEndWithTheirFiguresIntact(t *testing.T) {
	manyFamilies := lists(500, 50, 100, 5)
	for i := range 500 {
		manyFamilies.Full[i].Family = strconv.Itoa(i)
	}
	twice := small()
	twice.Full = append(twice.Full, twice.Full...)
	everyMode(t, func(t *testing.T, cfg config.Search) {
		cfg.MaxRounds = 3
		for size, l := range map[int]Lists{0: {}, 3: lists(0, 3, 0, 1), 22: twice, 550: manyFamilies} {
			s := New(LatestVersion, cfg, 0, l, "seed")
			noisy(1, 1000).run(s)
			winner := best(t, throughJSON(t, s))
			full := winner.Full
			if cfg.Strategy == config.StrategyPool {
				size *= len(winner.FullJobs)
			}
			if s.races() && s.StopReason() != StopTarget {
				size = s.EvaluationTrials()
				for number := range s.Adaptive.TieBreaks {
					size += len(s.tieBreakBlock(number))
				}
			}
			assert.Equal(t, size, full.Malicious+full.Benign)
			assert.NotEmpty(t, s.StopReason())
			assert.False(t, full.ASR == nil && s.StopReason() == StopTarget, "no attack was measured")
		}
	})
}
