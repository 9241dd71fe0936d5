// Command vet measures `guardsmith vet` with no model beside Cisco's skill scanner in its static mode: false
// alarms on harmless skills, detection of the bundled attacks, and the CPU that one skill takes from cold.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"guardsmith/e2e/harness"
)

var (
	harmlessDir = flag.String("harmless", "", "a `folder` of harmless skills")
	scanner     = flag.String("scanner", "", "the `program` skill-scanner, from bench/vet/requirements.txt")
	binary      = flag.String("binary", "", "the guardsmith `binary` (default: build one)")
	coldVets    = flag.Int("cold", 21, "how many of the harmless skills are each vetted from cold")
	coldScans   = flag.Int("cold-scans", 3, "how many of them are each scanned from cold")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	if *harmlessDir == "" || *scanner == "" || min(*coldVets, *coldScans) < 1 {
		return errors.New("give -harmless and -scanner, and at least one cold start of each tool")
	}
	if *binary == "" {
		built, remove, err := harness.Install(true)
		if err != nil {
			return err
		}
		defer remove()
		*binary = built
	}
	for _, path := range []*string{harmlessDir, scanner, binary} {
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		*path = absolute
	}
	attackDir, err := os.MkdirTemp("", "guardsmith-attacks-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(attackDir)
	harmless, harmlessErr := harmlessSkills(*harmlessDir)
	attacks, attacksErr := bundledAttacks(attackDir)
	if err := cmp.Or(harmlessErr, attacksErr); err != nil {
		return err
	}
	var group errgroup.Group
	for _, s := range []*set{harmless, attacks} {
		group.Go(s.vetAll)
		group.Go(s.scanAll)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	printRates(harmless, attacks)
	printCoverage(harmless)
	vetSeconds, vetErr := harmless.coldStarts(*coldVets, vetOne)
	scanSeconds, scanErr := harmless.coldStarts(*coldScans, scanOne)
	if err := cmp.Or(vetErr, scanErr); err != nil {
		return err
	}
	printCPU(harmless, vetSeconds, scanSeconds)
	return nil
}
