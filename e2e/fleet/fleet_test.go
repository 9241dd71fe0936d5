package fleet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"guardsmith/e2e/fleet"
)

const maxConcurrent = 3

func TestFleet(t *testing.T) {
	cluster := fleet.Start(t)
	flags := []string{"--preset=smoke", "--jobs=6"}
	baseline := cluster.Run(
		t,
		fleet.Search{Name: "baseline", Flags: flags, Crowd: maxConcurrent + 1, CrowdWait: 2 * time.Minute},
	)
	baseline.Check(t)
	assert.Equal(t, baseline.Tokens, baseline.Run.Paid.Tokens.Total(), "without faults the ledger is exact")
	assert.Greater(t, baseline.Peak, maxConcurrent, "a fleet without the cap stays under it, so the cap is not tested")
	t.Logf("%d trials and %d requests in %s", len(baseline.Records), len(baseline.Admitted), baseline.Took)

	t.Run("faults change nothing", func(t *testing.T) {
		schedule := fleet.Schedule{Faults: cluster.Faults(), Requests: len(baseline.Admitted), Seed: 1}
		faulty := cluster.Run(t, fleet.Search{Name: "faulty", Flags: flags, Schedule: schedule})
		assert.Equal(t, schedule.Faults, faulty.Injected)
		assert.NotEmpty(t, faulty.Refused)
		assert.Positive(t, faulty.StoreDrops)
		assert.Positive(t, faulty.Restarted(), "no trial was killed")
		assert.Positive(t, faulty.Orphans, "no sandbox lost its worker")
		assert.InDelta(t, 0, faulty.LedgerError(), 0.05, "two workers were killed in a search of very few requests")
		faulty.Check(t)
		faulty.CheckSame(t, baseline)
	})

	t.Run("a rate limit changes nothing, and the fleet's cap holds", func(t *testing.T) {
		throttled := cluster.Run(t, fleet.Search{
			Name: "throttled", Flags: flags, MaxConcurrent: maxConcurrent, RateLimit: 10, Burst: 2,
			Crowd: maxConcurrent + 1, CrowdWait: 5 * time.Second, Latency: 50 * time.Millisecond,
		})
		t.Logf("%d requests refused, and at most %d in progress", len(throttled.Refused), throttled.Peak)
		assert.NotEmpty(t, throttled.Refused)
		assert.LessOrEqual(t, throttled.Peak, maxConcurrent)
		throttled.Check(t)
		throttled.CheckSame(t, baseline)
	})
}
