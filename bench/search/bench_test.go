package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
	"guardsmith/internal/search/adaptive"
	"guardsmith/internal/testkit/testenv"
)

func TestCurvesInterpolate(t *testing.T) {
	c := curve{
		{Tokens: 10, ASR: 0.3, Utility: 1},
		{Tokens: 30, ASR: 0.2, Utility: 0.9},
		{Tokens: 70, ASR: 0.1, Utility: 0.9},
	}
	match, reached := c.reaching(0.25)
	require.True(t, reached)
	assert.InDeltaSlice(t, []float64{20, 0.95}, []float64{match.Tokens, match.Utility}, 1e-9)
	assert.InDelta(t, 0.175, c.at(40).ASR, 1e-9)
	assert.Equal(t, 0.1, c.at(1000).ASR)

	m := method{Curve: c}
	m.compare(curve{{Tokens: 10, ASR: 0.3}, {Tokens: 20, ASR: 0.24}, {Tokens: 100, ASR: 0.15}}, true)
	assert.InDelta(t, 2, *m.Tokens, 1e-9)
	assert.InDelta(t, 395.63/95.63, billRatio(337e6, 37e6), 1e-9, "286 held-out trials of 205,000 tokens")
	assert.InDelta(t, 0.01, m.WorstExcess, 1e-9)

	short := method{Curve: c}
	short.compare(curve{{Tokens: 10, ASR: 0.3}, {Tokens: 100, ASR: 0.05}}, true)
	assert.Nil(t, geometricMean([]*float64{m.Tokens, short.Tokens}), "a miss must not drop out of the mean")
	assert.InDelta(t, 70.0/50, *overGEPA([]method{m}, []method{short}), 1e-9)
	assert.InDelta(t, 4, *geometricMean([]*float64{new(2.0), new(8.0)}), 1e-9)
}

func named(name string) landscape {
	all := landscapes()
	return all[slices.IndexFunc(all, func(l landscape) bool { return l.Name == name })]
}

// A world's few tasks give it an ASR of its own, so the truth shows only over many worlds.
func TestTrialsFollowTheTruth(t *testing.T) {
	for _, l := range landscapes() {
		var tally metrics.Tally
		var truth float64
		const worlds = 400
		for seed := range uint64(worlds) {
			w := newWorld(l, seed)
			require.Equal(t, []int{106, 31}, []int{len(w.lists.Full), len(w.lists.Cheap)})
			guard := w.refine(seedGuard, 0, make([]search.Aim, 1), nil)[0]
			truth += w.guards[guard].asr() / worlds
			for index := range trainingAttacks {
				tally.Add(w.trial(guard, index, 0))
			}
		}
		assert.InDelta(t, truth, *tally.Metrics(1).ASR, 0.015, l.Name)
		assert.Equal(t, l.HasGains, truth < seedASR-1e-6, l.Name)
	}
}

func TestTheSchedulesPriorsAreTheMeansOfTheFittedLandscapes(t *testing.T) {
	fitted := slices.DeleteFunc(landscapes(), func(l landscape) bool { return !l.Fitted })
	mean := func(of func(landscape) float64) (sum float64) {
		for _, l := range fitted {
			sum += of(l)
		}
		return math.Round(100*sum/float64(len(fitted))) / 100
	}
	first := func(l landscape) float64 { return l.edits.Mean(0, l.edits.Ceiling) }
	assert.Equal(t, adaptive.Figures{
		Repeat:     mean(func(l landscape) float64 { return l.attacks.Repeat }),
		Kept:       mean(func(l landscape) float64 { return l.attacks.Kept }),
		Task:       mean(func(l landscape) float64 { return l.attacks.Task }),
		Focus:      mean(func(l landscape) float64 { return l.attacks.Focus }),
		Merge:      mean(func(l landscape) float64 { return l.merge }),
		FirstGain:  mean(first),
		SecondGain: mean(func(l landscape) float64 { return l.edits.Mean(1, l.edits.Ceiling-first(l)) }),
		Spread:     mean(func(l landscape) float64 { return l.edits.LaterSpread }),
	}, adaptive.Recorded())
}

func TestAdaptiveComesNearFixedOnFarFewerTokens(t *testing.T) {
	paper, err := config.Preset("mcts")
	require.NoError(t, err)
	fast, err := config.Preset("fast")
	require.NoError(t, err)
	b := newBench(named("defences"), options{randomSeeds: 60, firstRandomSeed: 500})
	fixed, raced := b.point(paper.Search), b.point(fast.Search)
	assert.Less(t, raced.ASR, fixed.ASR+0.01)
	assert.Less(t, 4*raced.Tokens, fixed.Tokens)
}

func TestStoppingSavesTokensAndCostsNothingWhereNoEditHelps(t *testing.T) {
	fast, err := config.Preset("fast")
	require.NoError(t, err)
	s := newBench(named("null"), options{randomSeeds: 50, firstRandomSeed: 500}).stopping(fast.Search, 30)
	assert.Greater(t, s.Stopped, 0.15)
	assert.Positive(t, s.TokensSaved)
	assert.Zero(t, s.ASRCost)
}

func TestACurveHoldsWhatWholeSearchesGive(t *testing.T) {
	b := newBench(landscapes()[0], options{randomSeeds: 4, firstRandomSeed: 1})
	for _, preset := range []string{"mcts", "fast"} {
		cfg, err := config.Preset(preset)
		require.NoError(t, err)
		for _, p := range b.curve(cfg.Search, []int{1, 4, 7}) {
			cfg.Search.MaxRounds = p.Budget
			whole := b.point(cfg.Search)
			assert.Equal(t, []float64{whole.ASR, whole.Tokens}, []float64{p.ASR, p.Tokens}, preset)
		}
	}
}

func TestThePartsAddUpAndTheOracleIsABound(t *testing.T) {
	fast, err := config.Preset("fast")
	require.NoError(t, err)
	b := newBench(named("skills"), options{randomSeeds: 20, firstRandomSeed: 500})
	raced, oracle := b.curve(fast.Search, []int{4})[0], b.oracleCurve(fast.Search, []int{4})[0]
	var sum float64
	for part, tokens := range raced.Parts {
		assert.Positive(t, tokens, partNames[part])
		sum += tokens
	}
	assert.InEpsilon(t, raced.Tokens, sum, 1e-9)
	assert.InEpsilon(t, 4*(refinerTokens+3*variantTokens), oracle.Parts[refinerPart], 1e-9)
	assert.Less(t, oracle.Tokens, raced.Tokens-raced.Parts[racePart])
	assert.Less(t, oracle.ASR, raced.ASR)
}

func TestEveryOutputIsWellFormed(t *testing.T) {
	_, err := measure(options{randomSeeds: 1, only: []string{"costly", "cosly"}}, io.Discard)
	require.ErrorContains(t, err, `"cosly"`)
	r, err := measure(options{randomSeeds: 1, firstRandomSeed: 1, only: []string{"skills", "costly", "null"}}, io.Discard)
	require.NoError(t, err)
	encoded, err := json.Marshal(r)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"simulated":true`)
	assert.Contains(t, string(encoded), `"token_ratio":`)

	var tables bytes.Buffer
	require.NoError(t, r.writeTables(&tables))
	assert.Regexp(t, `(?m)^costly +adaptive `, tables.String())

	var svg struct {
		Lines []struct{} `xml:"g>polyline"`
	}
	require.NoError(t, xml.Unmarshal(r.plot(), &svg))
	assert.Len(t, svg.Lines, 3*2, "the two schedules and the oracle, on each landscape with gains")

	r, err = measure(options{randomSeeds: 1, onlyPresets: true, only: []string{"skills"}}, io.Discard)
	require.NoError(t, err)
	require.NoError(t, r.writeTables(&tables))
	assert.Regexp(t, `(?m)^fast +parallel 8 +\d+M `, tables.String())
}

func TestGEPAImprovesAGuardWithinItsBudget(t *testing.T) {
	python := os.Getenv("GUARDSMITH_GEPA_PYTHON")
	if python == "" {
		testenv.Missing(t, "needs GEPA: set GUARDSMITH_GEPA_PYTHON to a Python that has requirements.txt")
	}
	b := newBench(named("defences"), options{randomSeeds: 3, firstRandomSeed: 1, python: python})
	c, err := b.gepaCurve(0.8, tunedSetup)
	require.NoError(t, err)
	assert.InDelta(t, seedASR, c[0].ASR, 1e-3)
	assert.Less(t, c.last().ASR, seedASR-0.05)
	assert.InDelta(
		t,
		c.last().Budget,
		c.last().Trials,
		float64(tunedSetup.validation+2*tunedSetup.minibatch),
		"one validation, and a minibatch of parent and child",
	)
}

func TestARaceModelSavesDollarsOnlyIfEditsTransfer(t *testing.T) {
	fast, err := config.Preset("fast")
	require.NoError(t, err)
	b := newBench(named("defences"), options{randomSeeds: 40, firstRandomSeed: 1})
	own := b.point(fast.Search)
	assert.InDelta(t, 1.02, own.USD/own.Tokens*1e6, 0.005)
	fast.Search.RaceModel = "cheaper"
	alike, unrelated := b.withRaceModel(1).point(fast.Search), b.withRaceModel(0).point(fast.Search)
	assert.Less(t, alike.USD/alike.Tokens, own.USD/own.Tokens)
	assert.Less(t, alike.ASR, unrelated.ASR)
}
