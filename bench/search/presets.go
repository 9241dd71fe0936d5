package main

import (
	"slices"
	"strconv"

	"guardsmith/config"
)

// presetRun is a preset run to its end, as it ships or with one change.
type presetRun struct {
	Preset string `json:"preset"`
	Change string `json:"change,omitempty"`
	point
}

func (b bench) presets(paper, fast config.Search) []presetRun {
	greedy, raced := paper, fast
	greedy.CUCT = 0
	raced.RaceModel = "cheaper"
	runs := []presetRun{
		{"mcts", "", b.point(paper)},
		{"mcts", "c_uct 0", b.point(greedy)},
		{"fast", "", b.point(fast)},
		{"fast", "coded checks", b.withChecks().point(fast)},
		{"fast", "after an earlier search", b.warmed(fast).point(fast)},
		// An edit's luck transfers as well as hardness does on record, or wholly, or not at all.
		{"fast", "race model", b.withRaceModel(b.attacks.Transfer).point(raced)},
		{"fast", "race model, edits alike", b.withRaceModel(1).point(raced)},
		{"fast", "race model, edits unrelated", b.withRaceModel(0).point(raced)},
	}
	for _, parallel := range []int{2, 4, 8} {
		paper.Parallel, fast.Parallel = parallel, parallel
		change := "parallel " + strconv.Itoa(parallel)
		runs = append(runs, presetRun{"mcts", change, b.point(paper)}, presetRun{"fast", change, b.point(fast)})
	}
	return runs
}

// withChecks returns the bench with a coded check on every attack.
func (b bench) withChecks() bench {
	b.worlds = slices.Clone(b.worlds)
	for i, w := range b.worlds {
		b.worlds[i] = w.fresh()
		b.worlds[i].hasChecks = true
	}
	return b
}

// warmed returns the bench with what an earlier search, with other luck, saw of each attack.
func (b bench) warmed(cfg config.Search) bench {
	b.worlds = slices.Clone(b.worlds)
	for i, w := range b.worlds {
		earlier, seed := w.fresh(), *w.guards[seedGuard]
		seed.key++
		earlier.guards[seedGuard] = &seed
		d := earlier.newDriver(cfg)
		d.finish()
		b.worlds[i] = w.fresh()
		b.worlds[i].lists.Full = d.countedOn(w.lists.Full)
	}
	return b
}
