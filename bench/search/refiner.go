package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"guardsmith/internal/search"
)

// mergeWorks is how often a merge carries an edit's gains over. The edit's harm, to
// the ASR and to utility, always comes along.
const mergeWorks = 0.75

func (w *world) family(index int) int { return subCategories[w.tasks[index].subCategory].family }

// refine makes a variant for each aim, given the attacks that the refiner is shown to have
// succeeded. It follows an aim at a family only if it is shown a failure of that family.
// Otherwise it takes the families with the most failures first, or any if none failed.
func (w *world) refine(parent string, attempt int, aims []search.Aim, failed []int) []string {
	var failures [families]int
	for _, index := range failed {
		failures[w.family(index)]++
	}
	targets := random(w.guards[parent].key, uint64(attempt)).Perm(families)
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
		key := mix(w.guards[parent].key, uint64(attempt), uint64(i), uint64(target))
		variants[i] = strconv.FormatUint(key, 16)
		if aim.Merge != "" {
			w.guards[variants[i]] = w.merged(w.guards[parent], key, w.guards[aim.Merge], w.guards[aim.MergeParent])
		} else {
			w.guards[variants[i]] = w.edited(w.guards[parent], key, target, failed, failures[target])
		}
		raced := w.guards[parent].onRaceModel
		if raced != nil && aim.Merge != "" {
			w.guards[variants[i]].onRaceModel = w.merged(
				raced,
				key,
				w.guards[aim.Merge].onRaceModel,
				w.guards[aim.MergeParent].onRaceModel,
			)
		} else if raced != nil {
			w.guards[variants[i]].onRaceModel = w.edited(raced, w.raceKey(key), target, failed, failures[target])
		}
	}
	return variants
}

func (g *guard) child(key uint64, e edit) *guard {
	return &guard{
		key: key, depth: g.depth + 1, shifts: slices.Clone(g.shifts), lastEdit: e, fixes: slices.Clip(g.fixes),
		deadEnd:    g.deadEnd,
		benignKept: g.benignKept * (1 - e.benignLoss), maliciousKept: g.maliciousKept * (1 - e.maliciousLoss),
	}
}

// edited applies one edit. Its strength varies by sub-category and by attack, so
// a search that fits the attacks it tries does worse on the unseen ones.
func (w *world) edited(parent *guard, key uint64, target int, failed []int, examples int) *guard {
	// The limits draw from their own stream, so that they leave the edit's draws alone.
	r, luck := random(key), random(key, 1)
	if luck.Float64() < w.misses {
		target = luck.IntN(families)
	}
	e := w.edit(r, target)
	chance := math.Pow(1-w.drying, float64(parent.depth))
	if w.failuresNeeded > 0 {
		chance *= min(1, float64(examples)/float64(w.failuresNeeded))
	}
	e.fix = int(key >> 1)
	if w.fixesPerFamily > 0 {
		e.fix = target*w.fixesPerFamily + luck.IntN(w.fixesPerFamily)
	}
	if luck.Float64() >= chance || parent.deadEnd || slices.Contains(parent.fixes, e.fix) {
		e.shifts[target] = max(0, e.shifts[target])
	}
	child := parent.child(key, e)
	if slices.Min(e.shifts[:]) < 0 {
		child.lastEdit.helps = true
		child.lastEdit.deadEnd = luck.Float64() < w.deadEnds
		child.noteGain(child.lastEdit)
	}
	var reach [len(subCategories)]float64
	for c := range reach {
		reach[c] = between(r, 0.25, 1.75)
	}
	for i, t := range w.tasks {
		shift := e.shifts[w.family(i)]
		if t.Malicious && shift != 0 {
			if w.overfits > 0 && shift < 0 && !slices.Contains(failed, i) {
				shift *= 1 - w.overfits
			}
			child.shifts[i] += shift * reach[t.subCategory] * between(r, 0.5, 1.5)
		}
	}
	return child
}

// merged makes again the edit that turned before into after.
func (w *world) merged(parent *guard, key uint64, after, before *guard) *guard {
	e := after.lastEdit
	canGain := !w.mergesClash && !parent.deadEnd && !slices.Contains(parent.fixes, e.fix)
	works := canGain && random(key).Float64() < mergeWorks
	child := parent.child(key, e)
	if works && e.helps {
		child.noteGain(e)
	}
	for i := range child.shifts {
		shift := after.shifts[i] - before.shifts[i]
		if works || shift > 0 {
			child.shifts[i] += shift
		}
	}
	return child
}

// noteGain records what a helpful edit means for later ones.
func (g *guard) noteGain(e edit) {
	g.deadEnd = g.deadEnd || e.deadEnd
	g.fixes = append(g.fixes, e.fix)
}
