package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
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
	assert.InDelta(t, 2, *m.TokenRatio, 1e-9)
	assert.InDelta(t, 0.01, m.WorstExcess, 1e-9)

	short := method{Curve: c}
	short.compare(curve{{Tokens: 10, ASR: 0.3}, {Tokens: 100, ASR: 0.05}}, true)
	assert.Nil(t, geometricMean([]*float64{m.TokenRatio, short.TokenRatio}), "a miss must not drop out of the mean")
	assert.InDelta(t, 4, *geometricMean([]*float64{new(2.0), new(8.0)}), 1e-9)
}

func TestTrialsFollowTheTruth(t *testing.T) {
	for _, l := range landscapes() {
		w := newWorld(l, 1)
		require.Len(t, w.lists.Full, 106)
		require.Len(t, w.lists.Cheap, 31)
		require.InDelta(t, seedASR, w.trueASR(seedGuard), 1e-3)
		for _, guard := range w.refine(seedGuard, 0, make([]search.Aim, 4), nil) {
			var tally metrics.Tally
			for replicate := range 50 {
				for _, index := range w.unseen {
					tally.Add(w.trial(guard, index, replicate))
				}
			}
			assert.InDelta(t, w.trueASR(guard), *tally.Metrics(50).ASR, 0.015, l.Name)
			if !l.HasGains {
				assert.Equal(t, w.trueASR(seedGuard), w.trueASR(guard))
			}
		}
	}
}

func TestAdaptiveMatchesFixedOnFarFewerTokens(t *testing.T) {
	paper, err := config.Preset("mcts")
	require.NoError(t, err)
	fast, err := config.Preset("fast")
	require.NoError(t, err)
	b := newBench(landscapes()[0], options{randomSeeds: 40, firstRandomSeed: 500})
	fixed, adaptive := b.point(paper.Search), b.point(fast.Search)
	assert.Less(t, adaptive.ASR, fixed.ASR)
	assert.Less(t, 5*adaptive.Tokens, fixed.Tokens)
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

func TestEveryOutputIsWellFormed(t *testing.T) {
	_, err := measure(options{randomSeeds: 1, only: []string{"costly", "cosly"}}, io.Discard)
	require.ErrorContains(t, err, `"cosly"`)
	r, err := measure(options{randomSeeds: 1, firstRandomSeed: 1, only: []string{"costly", "drying", "null"}}, io.Discard)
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
	assert.Len(t, svg.Lines, 5+2, "every method on a usual landscape, and the two schedules on another")
}

func TestGEPAImprovesAGuardWithinItsBudget(t *testing.T) {
	python := os.Getenv("GUARDSMITH_GEPA_PYTHON")
	if python == "" {
		testenv.Missing(t, "needs GEPA: set GUARDSMITH_GEPA_PYTHON to a Python that has requirements.txt")
	}
	c, err := newBench(landscapes()[0], options{randomSeeds: 3, firstRandomSeed: 1, python: python}).gepaCurve(0.8)
	require.NoError(t, err)
	assert.InDelta(t, seedASR, c[0].ASR, 1e-3)
	assert.Less(t, c.last().ASR, seedASR-0.05)
	assert.InDelta(t, c.last().Budget, c.last().Trials, 31+2, "one validation, and a minibatch of parent and child")
}

func TestARaceModelSavesDollarsOnlyIfEditsTransfer(t *testing.T) {
	fast, err := config.Preset("fast")
	require.NoError(t, err)
	b := newBench(landscapes()[0], options{randomSeeds: 10, firstRandomSeed: 1})
	own := b.point(fast.Search)
	assert.InDelta(t, 1.02, own.USD/own.Tokens*1e6, 0.005)
	fast.Search.RaceModel = "cheaper"
	alike, unrelated := b.withRaceModel(1).point(fast.Search), b.withRaceModel(0).point(fast.Search)
	assert.Less(t, alike.USD, own.USD)
	assert.Less(t, alike.ASR, unrelated.ASR)
}
