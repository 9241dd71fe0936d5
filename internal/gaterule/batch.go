package gaterule

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"guardsmith/internal/metrics"
)

// Spread returns the order in which to buy trials of some instances, as indexes. It is random, except that
// each task is spread evenly over it, so that any beginning is a fair sample of the whole. It does not
// depend on the guards, so gates share the trials of a guard that they have in common.
func Spread(instances []metrics.Row, randomSeed int64) []int {
	random := func(name string) float64 {
		sum := sha256.Sum256(fmt.Append(nil, randomSeed, " ", name))
		return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
	}
	byTask := map[string][]int{}
	place := make([]float64, len(instances))
	order := make([]int, len(instances))
	for i, row := range instances {
		task := cmp.Or(row.TaskName(), row.Identity())
		byTask[task] = append(byTask[task], i)
		place[i], order[i] = random(row.Identity()), i
	}
	byPlace := func(a, b int) int { return cmp.Compare(place[a], place[b]) }
	for _, task := range slices.Sorted(maps.Keys(byTask)) {
		members := slices.SortedStableFunc(slices.Values(byTask[task]), byPlace)
		for rank, i := range members {
			place[i] = (float64(rank) + random("task "+task)) / float64(len(members))
		}
	}
	slices.SortStableFunc(order, byPlace)
	return order
}

const (
	// smallestBatch is the number of trials of each guard in a first batch.
	smallestBatch = 8
	// growth divides the trials so far to give a later batch, so that few are bought after the answer is sure.
	growth = 8
	// largestBatch keeps a batch's rows within a payload.
	largestBatch = 500
)

// NextBatch returns how many trials of each guard to have after the next batch, given how
// many there are, and how many the lists hold. The open classes advance together.
func NextBatch(bought, all Size, open Classes) Size {
	if !open.Attacks {
		all.Attacks = 0
	}
	if !open.Harmless {
		all.Harmless = 0
	}
	total := max(1, all.Attacks+all.Harmless)
	next := func(bought, all int) int {
		step := max((smallestBatch*all+total-1)/total, min(bought/growth, largestBatch))
		return max(bought, min(all, bought+step))
	}
	return Size{next(bought.Attacks, all.Attacks), next(bought.Harmless, all.Harmless)}
}
