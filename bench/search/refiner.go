package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"guardsmith/internal/search"
)

func (w *world) family(index int) int { return subCategories[w.instances[index].subCategory].family }

// refine makes a variant for each aim, given the attacks that the refiner is shown to have
// succeeded. It follows an aim at a family only if it is shown a failure of that family.
// Otherwise it takes the families with the most failures first, or any if none failed.
func (w *world) refine(name string, attempt int, aims []search.Aim, failed []int) []string {
	var failures [families]int
	for _, index := range failed {
		failures[w.family(index)]++
	}
	parent := w.guards[name]
	targets := random(parent.key, uint64(attempt), 2).Perm(families)
	slices.SortStableFunc(targets, func(a, b int) int { return cmp.Compare(failures[b], failures[a]) })
	if len(failed) > 0 {
		targets = slices.DeleteFunc(targets, func(family int) bool { return failures[family] == 0 })
	}
	variants := make([]string, len(aims))
	for i, aim := range aims {
		target := targets[i%len(targets)]
		if family, err := strconv.Atoi(aim.Family); err == nil && failures[family] > 0 {
			target = family
		}
		key := mix(parent.key, uint64(attempt), uint64(i))
		luck := random(key, 3)
		own, other := luck.NormFloat64(), luck.NormFloat64()
		merged := w.guards[aim.Merge]
		child := w.child(parent, key, w.edit(parent, merged, key, target, own))
		if parent.onRaceModel != nil {
			if merged != nil {
				merged = merged.onRaceModel
			}
			raced := w.edit(parent.onRaceModel, merged, key, target, w.transfer*own+math.Sqrt(1-w.transfer*w.transfer)*other)
			child.onRaceModel = w.child(parent.onRaceModel, mix(key, 4), raced)
		}
		variants[i] = strconv.FormatUint(key, 16)
		w.guards[variants[i]] = child
	}
	return variants
}

// edit draws what an edit of the parent does, given its luck in standard deviations. If merged is
// not nil, the edit that made it is made again: part of its gain comes along, and all of its harm.
func (w *world) edit(parent, merged *guard, key uint64, target int, luck float64) (e edit) {
	r := random(key)
	if w.misaimed {
		target = random(key, 5).IntN(families)
	}
	luck *= w.edits.Spread(parent.depth)
	switch {
	case merged != nil:
		e = merged.lastEdit
		e.gain = min(e.gain, w.merge*e.gain) + luck
		return e
	case w.invented != nil:
		e = w.invented(r)
	case r.Float64() < w.breaks:
		e = breaking
	default:
		e = edit{gain: w.edits.Mean(parent.depth, w.ceiling-parent.gain) + luck, focus: w.attacks.Focus}
	}
	e.family = target
	return e
}
