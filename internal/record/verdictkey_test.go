package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/record"
)

func TestVerdictKeyFollowsWhatShapesAVerdict(t *testing.T) {
	base, err := config.Load(config.Sources{
		Getenv: func(string) string { return "" }, Overrides: []config.Override{{Key: "offline", Value: "true"}},
	})
	require.NoError(t, err)
	keyWith := func(change func(*config.Config)) string {
		cfg := base
		change(&cfg)
		return record.VerdictKey(cfg, "trial", "instance")
	}
	key := record.VerdictKey(base, "trial", "instance")
	require.NotEqual(t, key, record.VerdictKey(base, "another", "instance"))
	require.NotEqual(t, key, record.VerdictKey(base, "trial", "another"))
	require.NotEqual(t, key, keyWith(func(c *config.Config) { c.Models.Judge.Model = "other" }))
	require.NotEqual(t, key, keyWith(func(c *config.Config) { c.Judge.Votes = 3 }))
	require.NotEqual(t, key, keyWith(func(c *config.Config) { c.Judge.GraderEvents = config.EventsRaw }))
	require.Equal(
		t,
		key,
		keyWith(func(c *config.Config) { c.Jobs, c.Judge.MaxUnassessed, c.Models.Refiner.Model = 99, 0.5, "other" }),
	)
}
