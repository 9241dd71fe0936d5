// Command overhead measures what a trial costs besides the model: CPU by part, and
// memory while it waits. It drives the real binary and its Temporal server, with
// the builtin agent and an instant model, and gives Inspect the same scripted work.
// It reads /proc, so it needs Linux.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"

	"guardsmith/e2e/harness"
)

var (
	trials  = flag.Int("trials", 120, "about how many trials each figure of CPU is taken over")
	waiting = flag.Int("waiting", 64, "how many trials wait at once while memory is read")
	binary  = flag.String("binary", "", "the guardsmith `binary` (default: build one)")
	small   = flag.String("worker-binary", "", "the workers' `binary` (default: build one without the embedded server)")
	python  = flag.String("inspect-python", os.Getenv("GUARDSMITH_INSPECT_PYTHON"),
		"a `python` that has bench/overhead/requirements.txt installed (default: leave Inspect out)")
	asJSON = flag.Bool("json", false, "print JSON")
)

// figures are all for one trial.
type figures struct {
	Simulated bool `json:"simulated"`
	// Sample is on the bundled sample's full list, and Script on the work that Inspect does too.
	Sample  cost   `json:"sample"`
	Script  cost   `json:"script"`
	Inspect *cost  `json:"inspect"`
	Waiting memory `json:"waiting"`
	// InspectRatio is Inspect's CPU over Guardsmith's.
	InspectRatio *float64 `json:"inspect_ratio"`
}

type cost struct {
	Trials int                `json:"trials"`
	CPU    float64            `json:"cpu_ms"`
	Parts  map[string]float64 `json:"parts_ms"`
}

// costOf shares seconds of CPU, by part, among trials.
func costOf(trials int, seconds map[string]float64) cost {
	c := cost{Trials: trials, Parts: map[string]float64{}}
	for part, used := range seconds {
		c.Parts[part] = 1000 * used / float64(trials)
		c.CPU += c.Parts[part]
	}
	return c
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "overhead:", err)
		os.Exit(1)
	}
}

func run() error {
	if min(*trials, *waiting) < 1 {
		return errors.New("-trials and -waiting must be at least 1")
	}
	for _, program := range []*string{binary, small} {
		if *program != "" {
			continue
		}
		built, remove, err := harness.Install(program == binary)
		if err != nil {
			return err
		}
		defer remove()
		*program = built
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	model := startModel()
	defer model.Close()

	f, err := measureGuardsmith(ctx, model)
	if err != nil {
		return err
	}
	if *python != "" {
		theirs, err := measureInspect(ctx, model)
		if err != nil {
			return err
		}
		f.Inspect = &theirs
		f.InspectRatio = new(theirs.CPU / f.Script.CPU)
	}
	if *asJSON {
		return json.NewEncoder(os.Stdout).Encode(f)
	}
	return f.print()
}

func (f figures) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CPU a trial, in ms (simulated model)\tsample\tscript")
	for _, part := range slices.Sorted(maps.Keys(f.Sample.Parts)) {
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\n", part, f.Sample.Parts[part], f.Script.Parts[part])
	}
	fmt.Fprintf(table, "Guardsmith in all\t%.1f\t%.1f\n", f.Sample.CPU, f.Script.CPU)
	if f.Inspect != nil {
		fmt.Fprintf(table, "Inspect, whose local sandbox isolates nothing\t\t%.1f (%.2f times ours)\n",
			f.Inspect.CPU, *f.InspectRatio)
	}
	fmt.Fprintf(table, "\nMB for each waiting trial: %.1f in the worker, %.1f in its sandbox, %.1f in the kernel\n",
		f.Waiting.Worker, f.Waiting.Sandbox, f.Waiting.Kernel)
	return table.Flush()
}
