// Command slots measures how busy a search keeps its trial slots. The workflows,
// the activities, the store and the Temporal server are real. Agents, judges and
// refiners are stand-ins that sleep, so that a small machine can hold many slots.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/testkit/testbed"
)

var (
	cases = flag.String("cases", "8:1:2:3s,32:1:4:4s",
		"the searches, which run side by side, each as slots:parallel:rounds:mean trial time")
	heldOut  = flag.Int("held-out", 143, "the length of the held-out list, by default SCOPE-R's")
	temporal = flag.String("temporal", "temporal", "Temporal's CLI, which serves as the cluster")
	asJSON   = flag.Bool("json", false, "print JSON")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "slots:", err)
		os.Exit(1)
	}
}

func run() error {
	setups, err := parseCases(*cases)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := testbed.StartServer(ctx, *temporal, "")
	if err != nil {
		return fmt.Errorf("start %s: %w", *temporal, err)
	}
	defer func() { _ = server.Stop() }()

	rows := make([]row, len(setups))
	searches, ctx := errgroup.WithContext(ctx)
	for i, s := range setups {
		searches.Go(func() (err error) {
			rows[i], err = measure(ctx, server.Client(), fmt.Sprint("slots-", i), s)
			return err
		})
	}
	if err := searches.Wait(); err != nil {
		return err
	}
	if *asJSON {
		return json.NewEncoder(os.Stdout).Encode(map[string]any{"simulated": true, "cases": rows})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(
		table,
		"slots\tparallel\trounds\ttrials\twall s\tideal s\tcritical path s\twall over the longer\tin use (simulated)\t",
	)
	for _, r := range rows {
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t%.0f\t%.0f\t%.0f\t%.2f\t%.0f%%\t\n",
			r.Slots, r.Parallel, r.Rounds, r.Trials, r.WallSeconds, r.IdealSeconds, r.CriticalSeconds,
			r.WallSeconds/max(r.IdealSeconds, r.CriticalSeconds), 100*r.InUse)
	}
	return table.Flush()
}

func parseCases(list string) ([]setup, error) {
	var setups []setup
	for text := range strings.SplitSeq(list, ",") {
		var s setup
		var mean string
		_, err := fmt.Sscanf(text, "%d:%d:%d:%s", &s.Slots, &s.Parallel, &s.Rounds, &mean)
		if err == nil {
			s.mean, err = time.ParseDuration(mean)
		}
		if err != nil || min(s.Slots, s.Parallel, s.Rounds) < 1 || s.mean <= 0 {
			return nil, fmt.Errorf("the case %q is not like 32:4:10:6s", text)
		}
		setups = append(setups, s)
	}
	return setups, nil
}
