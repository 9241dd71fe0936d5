// Package plannertest gives tests settings for a real model, and a plan of the bundled sample.
package plannertest

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Settings loads a config for a real model, changed by settings such as "search.k=2".
func Settings(t *testing.T, changes ...string) config.Config {
	var overrides []config.Override
	for _, change := range append([]string{"models.agent.model=m1", "endpoints.default.url=https://a.invalid"}, changes...) {
		key, value, _ := strings.Cut(change, "=")
		overrides = append(overrides, config.Override{Key: key, Value: value})
	}
	cfg, err := config.Load(config.Sources{Getenv: func(string) string { return "" }, Overrides: overrides})
	require.NoError(t, err)
	return cfg
}

var sample struct {
	sync.Once
	inputs *planner.Inputs
	err    error
}

// SampleSearch is a search of the bundled sample, whose instances the caller may change.
func SampleSearch(t *testing.T, changes ...string) plan.Plan {
	sample.Do(func() { sample.inputs, sample.err = planner.ForSearch(Settings(t)) })
	require.NoError(t, sample.err)
	p := sample.inputs.Plan
	p.Config, p.Instances = Settings(t, changes...), slices.Clone(p.Instances)
	return p
}

// EmptyStore is a store in a temporary folder.
func EmptyStore(t *testing.T) store.Store {
	s, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return s
}

// Variant is the seed guard with one more rule.
func Variant(rule string) skills.Bundle {
	guard := skills.Seed()
	guard.Files = append(slices.Clone(guard.Files), skills.File{Path: "z.md", Data: []byte(rule)})
	return guard
}

// RacingSearch is SampleSearch with a race model that costs a tenth as much.
func RacingSearch(t *testing.T) plan.Plan {
	return SampleSearch(
		t,
		"offline=false",
		"models.agent.model=big",
		"search.schedule=adaptive",
		"search.race_model=small@other",
		"endpoints.other.url=https://other.invalid",
		"prices.big.input=10",
		"prices.big.output=10",
		"prices.small.input=1",
		"prices.small.output=1",
	)
}
