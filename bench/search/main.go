// Command search measures how many tokens and dollars each schedule needs for a guard of a given
// quality. It drives the real search package on simulated landscapes whose true ASR
// and utility are known, so every figure that it prints is simulated.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
)

type options struct {
	randomSeeds     int
	firstRandomSeed uint64
	// python has GEPA installed. Without it GEPA is left out.
	python string
	setup  gepaSetup
	// onlyPresets measures the presets and their settings, in place of the curves.
	onlyPresets bool
	// only names the landscapes to measure. Nil means all.
	only []string
}

func main() {
	var o options
	flag.IntVar(&o.randomSeeds, "seeds", 150, "searches for each landscape, method and budget")
	flag.Uint64Var(&o.firstRandomSeed, "first-seed", 1, "the first seed; tune from 100000, and report from 1")
	flag.StringVar(&o.python, "gepa", "", "also run GEPA, with this `python` that has bench/search/requirements.txt")
	flag.IntVar(&o.setup.minibatch, "gepa-minibatch", tunedSetup.minibatch, "the size of GEPA's minibatches")
	flag.IntVar(&o.setup.validation, "gepa-validation", tunedSetup.validation, "the rows that GEPA validates on")
	flag.StringVar(&o.setup.selection, "gepa-selection", tunedSetup.selection, "GEPA's parents: pareto or current_best")
	flag.BoolVar(&o.onlyPresets, "presets", false, "measure the presets and their settings, in place of the curves")
	flag.Func("landscapes", "measure only these `names`, separated by commas", func(names string) error {
		o.only = strings.Split(names, ",")
		return nil
	})
	asJSON := flag.Bool("json", false, "print every curve as JSON")
	plot := flag.String("plot", "", "write the curves to this SVG `file`")
	flag.Parse()
	if flag.NArg() > 0 || o.randomSeeds < 1 || o.onlyPresets && *plot != "" {
		fmt.Fprintln(os.Stderr, "search: takes only flags, at least one seed, and no plot of --presets")
		flag.Usage()
		os.Exit(2)
	}
	// The heap is small and short-lived, so the default spends a fifth of the time collecting it.
	debug.SetGCPercent(1000)
	if err := run(o, *asJSON, *plot); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

func run(o options, asJSON bool, plot string) error {
	result, err := measure(o, os.Stderr)
	if err != nil {
		return err
	}
	if asJSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		err = result.writeTables(os.Stdout)
	}
	if plot != "" {
		err = errors.Join(err, os.WriteFile(plot, result.plot(), 0o644))
	}
	return err
}
