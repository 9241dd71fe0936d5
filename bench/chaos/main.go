// Command chaos runs one simulated search on a fleet of real processes and under
// `guardsmith serve`: undisturbed, under repeatable faults, and on the fleet against a rate
// limit. It exits 1 unless all find the same. The fleet needs PostgreSQL's server programs,
// weed and temporal, and serve needs root, to mount a disk that can be filled.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/e2e/fleet"
	"guardsmith/e2e/harness"
)

const maxLedgerError = 0.01

var (
	fleetFaults = flag.Int("faults", 160, "faults to inject on the fleet, each kind in turn; 0 leaves that search out")
	serveFaults = flag.Int("serve-faults", 140, "the same under serve")
	randomSeed  = flag.Uint64("seed", 1, "seed of the faults' order and lengths")
	limit       = flag.Int("limit", 5, "requests that the endpoint admits a second; 0 leaves that search out")
	settle      = flag.Duration("settle", 15*time.Second, "time under the limit before counting starts")
	search      = flag.String("search", "--max-rounds=4 --k=3 --asr-target=0 --held-out=false --jobs=12",
		"flags of guardsmith search")
)

// deployment is a fleet, or one machine.
type deployment interface {
	Run(testing.TB, fleet.Search) fleet.Result
	Faults() []fleet.Fault
}

// The fleet is built on package testing, which stops its processes whatever happens.
func main() {
	testing.Init()
	flag.Parse()
	matchAll := func(string, string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "fleet", F: onFleet}, {Name: "serve", F: underServe}}, nil, nil)
}

func onFleet(t *testing.T) {
	if *fleetFaults+*limit == 0 {
		return
	}
	// A missing program must fail the run. A skip would print PASS.
	t.Setenv("CI", "true")
	cluster := fleet.Start(t)
	baseline := withoutFaults(t, "Fleet", cluster)
	if *fleetFaults > 0 {
		t.Run("faults", func(t *testing.T) { withFaults(t, "Fleet", cluster, *fleetFaults, baseline) })
	}
	if *limit > 0 {
		t.Run("limit", func(t *testing.T) { withRateLimit(t, cluster, baseline) })
	}
}

func underServe(t *testing.T) {
	if *serveFaults == 0 {
		return
	}
	t.Setenv("CI", "true")
	binary, remove, err := harness.Install(true)
	require.NoError(t, err)
	t.Cleanup(remove)
	machine := fleet.NewSingle(t, binary)
	withFaults(t, "Serve", machine, *serveFaults, withoutFaults(t, "Serve", machine))
}

func withoutFaults(t *testing.T, title string, on deployment) fleet.Result {
	baseline := on.Run(t, fleet.Search{Name: "baseline", Flags: strings.Fields(*search)})
	describe(title+", without faults", baseline)
	baseline.Check(t)
	return baseline
}

func withFaults(t *testing.T, title string, on deployment, count int, baseline fleet.Result) {
	order := slices.Repeat(on.Faults(), count)[:count]
	rand.New(rand.NewPCG(*randomSeed, 1)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	faulty := on.Run(t, fleet.Search{
		Name: "faulty", Flags: strings.Fields(*search),
		Schedule: fleet.Schedule{Faults: order, Requests: len(baseline.Admitted), Seed: *randomSeed},
	})

	describe(fmt.Sprintf("%s, with %d faults", title, len(faulty.Injected)), faulty)
	injected := map[fleet.Fault]int{}
	for _, kind := range faulty.Injected {
		injected[kind]++
	}
	for _, kind := range on.Faults() {
		figure(string(kind), injected[kind])
	}
	figure("store requests dropped", faulty.StoreDrops)
	figure("sandbox processes of killed workers", faulty.Orphans)
	figure("times that the command was run again", len(faulty.Interruptions))
	faulty.Check(t)
	faulty.CheckSame(t, baseline)
	assert.InDelta(t, 0, faulty.LedgerError(), maxLedgerError, "the ledger's error")
	require.Equal(t, order, faulty.Injected, "the search is too small for so many faults")
}

func withRateLimit(t *testing.T, cluster *fleet.Fleet, baseline fleet.Result) {
	throttled := cluster.Run(t, fleet.Search{
		Name: "throttled", Flags: strings.Fields(*search), RateLimit: *limit, Burst: *limit, Latency: 100 * time.Millisecond,
	})
	describe(fmt.Sprintf("Fleet, with %d requests a second admitted", *limit), throttled)
	throttled.Check(t)
	throttled.CheckSame(t, baseline)

	from := throttled.Admitted[0].Add(*settle)
	until := throttled.Admitted[len(throttled.Admitted)-1]
	require.True(t, until.After(from), "the search ended before it had settled")
	settled := func(times []time.Time) float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(times), from.After)))
	}
	admitted := settled(throttled.Admitted)
	refused := settled(throttled.Refused)
	figure("rate used, once settled", percent(admitted/until.Sub(from).Seconds()/float64(*limit)))
	figure("refused, once settled", percent(refused/(admitted+refused)))
}

func describe(title string, o fleet.Result) {
	fmt.Printf("\n%s (simulated model)\n", title)
	figure("time", o.Took.Round(time.Second))
	figure("nodes", len(o.Run.Nodes))
	figure("best node", o.Run.Best)
	figure("records", len(o.Records))
	figure("begun again, unfinished", o.Restarted())
	figure("begun again, record stored", len(o.Repeated))
	figure("model requests admitted", len(o.Admitted))
	figure("model requests refused", len(o.Refused))
	figure("tokens used", o.Tokens)
	figure("tokens in the ledger", o.Run.Paid.Tokens.Total())
	figure("error of the ledger", percent(o.LedgerError()))
	figure("processes and files left", len(o.Leftovers))
}

func figure(name string, value any) { fmt.Printf("  %-38s %v\n", name, value) }

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
