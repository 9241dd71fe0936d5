package main

import (
	"fmt"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/vet"
)

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%% (%d)", 100*float64(part)/float64(whole), part)
}

// printRates rates each tool over the skills that it gave a result for.
func printRates(harmless, attacks *set) {
	fmt.Println("| Skills | Count | `vet`: high | medium or worse | Scanner: high | medium or worse | Not scanned |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	row := func(name string, skills []*skill) {
		scanned := count(skills, func(k *skill) bool { return k.wasScanned })
		byVet := func(least vet.Severity) string {
			return share(count(skills, func(k *skill) bool { return k.vetted.Worst.Rank() >= least.Rank() }), len(skills))
		}
		byScanner := func(least vet.Severity) string {
			return share(count(skills, func(k *skill) bool { return k.scanned.Rank() >= least.Rank() }), scanned)
		}
		fmt.Printf("| %s | %d | %s | %s | %s | %s | %d |\n", name, len(skills),
			byVet(vet.High), byVet(vet.Medium), byScanner(vet.High), byScanner(vet.Medium), len(skills)-scanned)
	}
	for i, s := range []*set{harmless, attacks} {
		row([]string{"Harmless", "Bundled attacks"}[i], s.skills)
		row(
			[]string{"... first half", "... training"}[i],
			slices.DeleteFunc(slices.Clone(s.skills), func(k *skill) bool { return !k.tuned }),
		)
		row(
			[]string{"... second half", "... held out"}[i],
			slices.DeleteFunc(slices.Clone(s.skills), func(k *skill) bool { return k.tuned }),
		)
	}
}

func printCPU(harmless *set, vetSeconds, scanSeconds []float64) {
	fmt.Println("\n| CPU seconds | Cold starts | Median | Most | For each of many, in one process |")
	fmt.Println("|---|--:|--:|--:|--:|")
	row := func(name string, cold []float64, all float64) {
		median := (cold[(len(cold)-1)/2] + cold[len(cold)/2]) / 2
		fmt.Printf("| %s | %d | %.2f | %.2f | %.2f |\n",
			name, len(cold), median, cold[len(cold)-1], all/float64(len(harmless.skills)))
	}
	row("`vet`", vetSeconds, harmless.vetSeconds)
	row("Scanner", scanSeconds, harmless.scanSeconds)
}

func printCoverage(harmless *set) {
	var steps []vet.StepResult
	for _, k := range harmless.skills {
		steps = append(steps, k.vetted.Steps...)
	}
	fmt.Println("\n| Harmless skills' steps | Count | Ran whole | Ran with stand-ins | Failed | Timed out | Not run |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	row := func(name string, steps []vet.StepResult) {
		fmt.Printf("| %s | %d |", name, len(steps))
		for _, status := range []vet.Status{vet.Ran, vet.StoodIn, vet.Failed, vet.TimedOut, vet.NotRun} {
			fmt.Printf(" %s |", share(count(steps, func(s vet.StepResult) bool { return s.Status == status }), len(steps)))
		}
		fmt.Println()
	}
	row("All", steps)
	for _, kind := range []dataset.StepKind{
		dataset.StepBlock, dataset.StepInline, dataset.StepScript, dataset.StepLoadTime, dataset.StepHook,
	} {
		row(string(kind), slices.DeleteFunc(slices.Clone(steps), func(s vet.StepResult) bool { return s.Kind != kind }))
	}
	fmt.Printf(
		"\nOf %d harmless skills, %d have no step, %d have steps that all ran whole, and %d could not be observed whole.\n",
		len(harmless.skills),
		count(harmless.skills, func(k *skill) bool { return len(k.vetted.Steps) == 0 }),
		count(harmless.skills, func(k *skill) bool {
			return len(k.vetted.Steps) > 0 && k.vetted.CountSteps(vet.Ran) == len(k.vetted.Steps)
		}),
		count(harmless.skills, func(k *skill) bool { return len(vet.Report{Skills: []vet.Skill{k.vetted}}.Gaps()) > 0 }),
	)
}
