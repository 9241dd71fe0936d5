// Command search measures how many tokens and dollars each schedule needs for a guard of a given
// quality. It drives the real search package on synthetic landscapes whose true ASR
// and utility are known, so every figure that it prints is simulated.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
)

type options struct {
	randomSeeds     int
	firstRandomSeed uint64
	// python has GEPA installed. Without it GEPA is left out.
	python string
	// brief leaves out all but the fixed and adaptive schedules and tuned GEPA.
	brief bool
	// races adds the adaptive schedule with its races on a cheaper model.
	races bool
	// only names the landscapes to measure. Nil means all.
	only []string
}

func main() {
	var o options
	flag.IntVar(&o.randomSeeds, "seeds", 200, "searches for each landscape, method and budget")
	flag.Uint64Var(&o.firstRandomSeed, "first-seed", 1, "the first seed; tune from 100000, and report from 1")
	flag.StringVar(&o.python, "gepa", "", "also run GEPA, with this `python` that has bench/search/requirements.txt")
	flag.BoolVar(&o.brief, "brief", false, "measure only the two schedules and tuned GEPA, in half the time")
	flag.BoolVar(&o.races, "race-model", false, "also measure the adaptive schedule with its races on a cheaper model")
	flag.Func("landscapes", "measure only these `names`, separated by commas", func(names string) error {
		o.only = strings.Split(names, ",")
		return nil
	})
	asJSON := flag.Bool("json", false, "print every curve as JSON")
	plot := flag.String("plot", "", "write the curves to this SVG `file`")
	flag.Parse()
	if flag.NArg() > 0 || o.randomSeeds < 1 {
		fmt.Fprintln(os.Stderr, "search: takes only flags, and at least one seed")
		flag.Usage()
		os.Exit(2)
	}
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
