// Command scale runs a very long search and a very wide evaluation on a real Temporal
// server, with stand-ins for the paid work. It fails if a history, a payload or the heap grows too large.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"text/tabwriter"
)

const (
	maxEvents       = 10_000
	maxPayloadBytes = 256 << 10
	maxGrowthMB     = 32
)

func main() {
	// A round is k = 3 roll-outs of 32 trials, and the 104 that are left of the full list.
	size := size{Cheap: 32, Full: 136}
	flag.IntVar(&size.Rounds, "rounds", 200, "rounds of the search, of 200 trials each")
	flag.IntVar(&size.Instances, "instances", 5000, "instances of the evaluation")
	asJSON := flag.Bool("json", false, "print JSON")
	flag.Parse()
	if err := run(size, *asJSON); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(size size, asJSON bool) error {
	program, err := exec.LookPath("temporal")
	if err != nil {
		return fmt.Errorf("%w; .ci/install shows how to get it", err)
	}
	dir, err := os.MkdirTemp("", "guardsmith-scale-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	reports, err := measure(ctx, program, dir, size, os.Stderr)
	switch {
	case len(reports) == 0:
	case asJSON:
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(reports))
	default:
		err = errors.Join(err, printTable(os.Stdout, reports))
	}
	for _, r := range reports {
		err = errors.Join(err, r.check())
	}
	return err
}

func (r report) check() error {
	switch {
	case r.LongestHistory > maxEvents:
		return fmt.Errorf("a history of the %s has %d events, and the limit is %d", r.Name, r.LongestHistory, maxEvents)
	case r.LargestPayload > maxPayloadBytes:
		return fmt.Errorf("a payload of the %s has %d bytes, and the limit is %d", r.Name, r.LargestPayload, maxPayloadBytes)
	case len(r.HeapMB) > 1 && r.HeapMB[len(r.HeapMB)-1] > r.HeapMB[0]+maxGrowthMB:
		return fmt.Errorf("the worker's heap grew by over %d MB in the %s: %.0f", maxGrowthMB, r.Name, r.HeapMB)
	default:
		return nil
	}
}

func printTable(out io.Writer, reports []report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(
		table,
		"run\trounds\ttrials\thistories\tlongest history\tlargest payload\tseconds\t"+
			"live heap in MB, at each tenth of the trials",
	)
	for _, r := range reports {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d events\t%.1f KB (%s)\t%.0f\t%.0f\n",
			r.Name, r.Rounds, r.Trials, r.Histories, r.LongestHistory, float64(r.LargestPayload)/1024, r.LargestPayloadIn,
			r.Seconds, r.HeapMB)
	}
	return table.Flush()
}
