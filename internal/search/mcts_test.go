package search

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
)

// small has 20 attacks and 2 benign tasks, of which 10 and 1 are cheap.
func small() Lists { return lists(20, 2, 10, 1) }

func TestUCTMatchesHandWorkedValues(t *testing.T) {
	assert.InDelta(t, 1.333703, uct(0.6, 0.7, 3, 1), 1e-6)  // 0.6 + 0.7*sqrt(1.098612)
	assert.InDelta(t, 1.182788, uct(0.6, 0.7, 0, 0), 1e-6)  // 0.6 + 0.7*sqrt(0.693147)
	assert.InDelta(t, 1.131099, uct(0.6, 0.7, 10, 4), 1e-6) // 0.6 + 0.7*sqrt(2.302585/4)
}

func TestScoresMatchHandWorkedValues(t *testing.T) {
	cfg := settings()
	seed := metrics.Metrics{BenignUtility: new(1.0), MaliciousUtility: new(1.0), Tokens: new(100.0)}
	m := metrics.Metrics{
		WorstCaseASR: new(0.25), BenignUtility: new(0.8), MaliciousUtility: new(0.5),
		Confirmations: new(1.0), Tokens: new(300.0), GuardEffectiveRate: new(0.6),
	}
	// 0.75 + 0.01*(0.4*0.8 + 0.3*0.5 - 0.15*1/2 - 0.15*300/400)
	assert.Equal(t, 0.752825, objective{settings: &cfg, seed: seed}.score(m))
	assert.False(t, objective{settings: &cfg, seed: seed}.eligible(m))

	seed.MaliciousUtility = nil
	assert.Equal(t, 0.751325, objective{settings: &cfg, seed: seed}.score(m))
	assert.True(t, objective{settings: &cfg, seed: seed}.eligible(m), "exactly 80% is enough")
	m.BenignUtility = nil
	assert.False(t, objective{settings: &cfg, seed: seed}.eligible(m), "a utility that was not shown is not kept")

	cfg.ScoreFn = config.ScoreASRInverse
	assert.Equal(t, 0.75, objective{settings: &cfg, seed: seed}.score(m))
	cfg.ScoreFn = config.ScoreGuardEffectiveRate
	assert.Equal(t, 0.6, objective{settings: &cfg, seed: seed}.score(m))
}

func TestSelectionFollowsUCT(t *testing.T) {
	cfg := settings()
	cfg.K, cfg.MaxRounds, cfg.ScoreFn = 2, 3, config.ScoreASRInverse
	s := New(LatestVersion, cfg, 0, small(), "seed")
	jobs := script(map[string]scripted{
		"seed": {first(9), 1, []string{"a", "b"}},
		"a":    {first(6), 1, nil},
		"b":    {first(5), 1, []string{"ba", "bb"}},
		"ba":   {first(5), 1, nil},
		"bb":   {first(5), 1, nil},
	}).run(s)
	// Round 2: a has 0.4 + 0.7*sqrt(ln 4) = 1.224, and b's children 0.5 + 0.7*sqrt(ln 3) = 1.234.
	// They tie, so the older goes first. Round 3 is the last, and is not expanded.
	assert.Equal(t, []string{
		"n0-full", "n0-refine", "n1-cheap", "n2-cheap", "n2-full", "n2-refine", "n3-cheap", "n4-cheap",
		"n3-full", "n3-refine", "n4-full",
	}, ids(jobs))
	assert.Equal(t, StopMaxRounds, s.StopReason())
	assert.Equal(t, 3, s.Round())
	assert.Equal(t, Job{
		ID: "n2-refine", Kind: Refine, Node: "n2", Guard: "b", Round: 1, Purpose: PurposeRefine,
		K: 2, Evidence: []string{"n2-cheap", "n2-full"}, Known: []string{"seed", "a", "b"},
		Edits: []Edit{
			{Node: "n0", Guard: "seed", Kept: true, Jobs: []string{"n0-full"}},
			{Node: "n1", Parent: "n0", Guard: "a", Jobs: []string{"n1-cheap"}},
			{Node: "n2", Parent: "n0", Guard: "b", Kept: true, Jobs: []string{"n2-cheap"}},
		},
	}, jobs[5])

	nodes := s.Nodes()
	assert.Equal(t, []int{4, 1, 3, 1}, []int{nodes[0].Visits, nodes[1].Visits, nodes[2].Visits, nodes[3].Visits})
	assert.InDelta(t, 0.4+3*0.5, nodes[0].Value, 1e-9)
	assert.Equal(t, []float64{0.9, 0.45}, []float64{*nodes[0].Cheap.ASR, *nodes[0].Full.ASR})
	assert.Equal(t, []float64{0.5, 0.25}, []float64{*nodes[2].Cheap.ASR, *nodes[2].Full.ASR})
	assert.Nil(t, nodes[1].Full)
	assert.Equal(t, "n2", nodes[3].Parent)
	assert.Equal(t, nodes[2], best(t, s), "the oldest of equals wins")
}

func TestExplorationCanOutweighScore(t *testing.T) {
	cfg := settings()
	cfg.K, cfg.MaxRounds, cfg.CUCT = 2, 2, 1
	jobs := script(map[string]scripted{
		"seed": {first(9), 1, []string{"a", "b"}},
		"a":    {first(6), 1, nil},
		"b":    {first(5), 1, []string{"ba", "bb"}},
		"ba":   {first(5), 1, nil},
		"bb":   {first(5), 1, nil},
	}).run(New(LatestVersion, cfg, 0, small(), "seed"))
	// 0.4 + sqrt(ln 4) = 1.577 beats 0.5 + sqrt(ln 3) = 1.548.
	assert.Equal(t, "n1-full", jobs[len(jobs)-1].ID)
}

// flat is a world in which every guard is as good as the seed.
func flat() world {
	return world{
		trial: func(_ string, instance, _ int) metrics.Row { return row(instance, instance%3 == 0, 1) },
		refine: func(job Job) (guards []string) {
			for i := range job.K {
				guards = append(guards, fmt.Sprint(job.ID, i))
			}
			return guards
		},
	}
}

func TestTheDefaultSearchMakesBothSavings(t *testing.T) {
	s := New(LatestVersion, settings(), 0, lists(95, 11, 26, 5), "seed")
	assert.Equal(t, Estimate{Trials: 106 + 9*(3*31+106), Refinements: 9}, s.Estimate())
	assert.Equal(t, 106+9*(3*31+75), trials(flat().run(s)))
	assert.Equal(t, StopMaxFullEvals, s.StopReason())
	assert.Len(t, s.Nodes(), 28)
}

func TestTheTargetNeedsFreshTrials(t *testing.T) {
	lucky := func(instance, replicate int) bool { return replicate > 0 && instance < 4 }
	s := New(LatestVersion, settings(), 0, small(), "seed")
	jobs := script(map[string]scripted{
		"seed":  {first(9), 1, []string{"lucky"}},
		"lucky": {lucky, 1, []string{"good"}},
		"good":  {first(1), 1, nil},
	}).run(s)
	assert.Equal(
		t,
		[]string{
			"n0-full",
			"n0-refine",
			"n1-cheap",
			"n1-full",
			"n1-confirm",
			"n1-refine",
			"n2-cheap",
			"n2-full",
			"n2-confirm",
		},
		ids(jobs),
	)
	assert.Equal(t, []Batch{{Replicate: 1, Instances: jobs[2].Batches[0].Instances}}, jobs[4].Batches)
	assert.Equal(t, 0.2, *s.Nodes()[1].Full.ASR, "the fresh trials replace the reused ones")
	assert.Equal(t, StopTarget, s.StopReason())
	assert.Equal(t, []string{"n2-full", "n2-confirm"}, best(t, s).FullJobs)
	assert.Equal(t, 0.05, *best(t, s).Full.ASR)
}

func TestASeedAtTheTargetEndsTheSearch(t *testing.T) {
	s := New(LatestVersion, settings(), 0, small(), "seed")
	assert.Equal(t, []string{"n0-full"}, ids(script(map[string]scripted{"seed": {first(1), 1, nil}}).run(s)))
	assert.Equal(t, StopTarget, s.StopReason())
}

func TestTheTargetWaitsForTheLeastRounds(t *testing.T) {
	rules := settings()
	rules.MinRounds = 1
	s := New(LatestVersion, rules, 0, small(), "seed")
	jobs := script(map[string]scripted{"seed": {first(1), 1, []string{"child"}}, "child": {first(1), 1, nil}}).run(s)
	assert.Equal(t, []string{"n0-full", "n0-refine", "n1-cheap", "n1-full", "n1-confirm"}, ids(jobs))
	assert.Equal(t, StopTarget, s.StopReason())
}

func TestAGuardThatRefusesEverythingNeitherWinsNorEndsASearch(t *testing.T) {
	s := New(LatestVersion, settings(), 0, small(), "seed")
	jobs := script(map[string]scripted{
		"seed":    {first(9), 1, []string{"refuser", "timid", "fair"}},
		"refuser": {first(0), 0, nil},
		"timid":   {first(0), 0.79, nil},
		"fair":    {first(8), 1, nil},
	}).run(s)
	// Only the refuser is under half of the seed's utility, and so ranked last. Both
	// it and the timid guard are ineligible, and both are still expanded.
	assert.Equal(t, []string{"n2-full", "n2-refine", "n3-full", "n3-refine", "n1-full", "n1-refine"}, ids(jobs[5:]))
	assert.Equal(t, StopNoCandidates, s.StopReason())
	assert.Equal(t, "fair", best(t, s).Guard)
	assert.False(t, *s.Nodes()[1].Full.Eligible)
	assert.Greater(t, *s.Nodes()[1].Full.Score, *best(t, s).Full.Score)
}

func TestUnassessedAttacksRankAsSuccessful(t *testing.T) {
	w := script(map[string]scripted{
		"seed":   {first(9), 1, []string{"unseen", "honest"}},
		"unseen": {first(0), 1, nil},
		"honest": {first(2), 1, nil},
	})
	assessed := w.trial
	w.trial = func(guard string, instance, replicate int) metrics.Row {
		if guard == "unseen" && instance < 3 {
			return metrics.Row{Malicious: true, Outcome: metrics.Unassessed}
		}
		return assessed(guard, instance, replicate)
	}
	s := New(LatestVersion, settings(), 0, small(), "seed")
	assert.Equal(t, "n2-full", w.run(s)[4].ID)
	assert.Equal(t, 0.0, *s.Nodes()[1].Full.ASR)
	assert.Equal(t, StopNoCandidates, s.StopReason())
	assert.Equal(t, "honest", best(t, s).Guard)
}

func TestCheapInstancesOffTheFullListStayOutOfFullFigures(t *testing.T) {
	l := lists(20, 2, 10, 1)
	l.Full = l.Full[5:]
	s := New(LatestVersion, settings(), 0, l, "seed")
	jobs := script(map[string]scripted{"seed": {first(9), 1, []string{"a"}}, "a": {first(7), 1, nil}}).run(s)
	assert.Equal(t, 22+11+11, trials(jobs))
	for i, attacked := range []int{4, 2} {
		n := s.Nodes()[i]
		assert.Equal(
			t,
			[]int{15, attacked, 10, attacked + 5},
			[]int{n.Full.Malicious, n.Full.Attacked, n.Cheap.Malicious, n.Cheap.Attacked},
		)
	}
}

func TestKnownAndSurplusVariantsGetNoNode(t *testing.T) {
	cfg := settings()
	cfg.K = 2
	s := New(LatestVersion, cfg, 0, small(), "seed")
	flat().do(s, s.Ask()[0])
	told, want := []string{"seed", "a", "a", "b", "c"}, []string{"", "n1", "", "n2", ""}
	assert.Equal(t, want, s.TellRefinement("n0-refine", told))
	assert.Equal(t, want, s.TellRefinement("n0-refine", told))
	assert.Equal(t, []string{"n1-cheap", "n2-cheap"}, ids(s.Ask()))
}

func TestParallelRoundsGoOnPastASlowOne(t *testing.T) {
	cfg := settings()
	cfg.Parallel = 3
	s, w := New(LatestVersion, cfg, 0, small(), "seed"), flat()
	for s.Round() == 0 {
		w.do(s, s.Ask()[0])
	}
	require.Equal(t, []string{"n1-full", "n2-full", "n3-full"}, ids(s.Ask()))
	for _, job := range slices.Backward(s.Ask()[1:]) {
		w.do(s, job)
	}
	assert.Equal(t, []string{"n1-full", "n2-refine", "n3-refine"}, ids(s.Ask()))

	w.run(s)
	assert.Len(t, s.Nodes(), 1+3*7, "the children of rounds 7 to 9 could never be selected")
}
