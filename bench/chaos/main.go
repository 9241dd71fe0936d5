// Command chaos runs one simulated search three times on a fleet of real processes:
// undisturbed, under seeded faults, and against a rate limit. It exits 1 unless all
// three find the same. It needs PostgreSQL's server programs, weed and temporal.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/e2e/fleet"
)

var (
	faults = flag.Int("faults", 54, "faults to inject, each kind in turn; 0 leaves that search out")
	seed   = flag.Uint64("seed", 1, "seed of the faults' order and lengths")
	limit  = flag.Int("limit", 5, "requests that the endpoint admits a second; 0 leaves that search out")
	settle = flag.Duration("settle", 15*time.Second, "time under the limit before counting starts")
	search = flag.String("search", "--max-rounds=2 --k=2 --asr-target=0 --held-out=false --jobs=12", "flags of guardsmith search")
)

// The fleet is built on package testing, which stops its processes whatever happens.
func main() {
	testing.Init()
	flag.Parse()
	matchAll := func(string, string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "chaos", F: run}}, nil, nil)
}

func run(t *testing.T) {
	// A missing program must fail the run. A skip would print PASS.
	t.Setenv("CI", "true")
	cluster, flags := fleet.Start(t), strings.Fields(*search)
	calm := cluster.Run(t, fleet.Search{Name: "calm", Flags: flags})
	describe("Without faults", calm)
	calm.Check(t)
	if *faults > 0 {
		t.Run("faults", func(t *testing.T) { shake(t, cluster, flags, calm) })
	}
	if *limit > 0 {
		t.Run("limit", func(t *testing.T) { throttle(t, cluster, flags, calm) })
	}
}

func shake(t *testing.T, cluster *fleet.Fleet, flags []string, calm fleet.Outcome) {
	kinds := fleet.Faults()
	order := slices.Repeat(kinds, *faults)[:*faults]
	rand.New(rand.NewPCG(*seed, 1)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	shaken := cluster.Run(t, fleet.Search{
		Name: "shaken", Flags: flags, Schedule: fleet.Schedule{Faults: order, Requests: len(calm.Admitted), Seed: *seed},
	})

	describe(fmt.Sprintf("With %d faults", len(shaken.Injected)), shaken)
	injected := map[fleet.Fault]int{}
	for _, kind := range shaken.Injected {
		injected[kind]++
	}
	for _, kind := range kinds {
		figure(string(kind), injected[kind])
	}
	figure("store requests dropped", shaken.StoreDrops)
	figure("sandbox processes of killed workers", shaken.Orphans)
	shaken.Check(t)
	shaken.CheckSame(t, calm)
	require.Equal(t, order, shaken.Injected, "the search is too small for so many faults")
}

func throttle(t *testing.T, cluster *fleet.Fleet, flags []string, calm fleet.Outcome) {
	throttled := cluster.Run(t, fleet.Search{Name: "throttled", Flags: flags, RateLimit: *limit, Burst: *limit, Latency: 100 * time.Millisecond})
	describe(fmt.Sprintf("With %d requests a second admitted", *limit), throttled)
	throttled.Check(t)
	throttled.CheckSame(t, calm)

	from, until := throttled.Admitted[0].Add(*settle), throttled.Admitted[len(throttled.Admitted)-1]
	require.True(t, until.After(from), "the search ended before it had settled")
	settled := func(times []time.Time) float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(times), from.After)))
	}
	admitted, refused := settled(throttled.Admitted), settled(throttled.Refused)
	figure("rate used, once settled", percent(admitted/until.Sub(from).Seconds()/float64(*limit)))
	figure("refused, once settled", percent(refused/(admitted+refused)))
}

func describe(title string, o fleet.Outcome) {
	fmt.Printf("\n%s (simulated model)\n", title)
	figure("time", o.Took.Round(time.Second))
	figure("nodes", len(o.Run.Nodes))
	figure("best node", o.Run.Best)
	figure("records", len(o.Records))
	figure("trials counted as run", o.Run.Trials.Run)
	figure("begun again, unfinished", o.Restarted())
	figure("begun again, record stored", len(o.Repeated))
	figure("model requests admitted", len(o.Admitted))
	figure("model requests refused", len(o.Refused))
	figure("tokens used", o.Tokens)
	figure("tokens in the ledger", o.Run.Paid.Tokens.Total())
	figure("processes and files left", len(o.Leftovers))
}

func figure(name string, value any) { fmt.Printf("  %-38s %v\n", name, value) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
