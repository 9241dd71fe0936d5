package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/metrics"
	"guardsmith/internal/testkit/recorded"
)

// shapes gives the number of attacks on each task. The second is that of SCOPE-R's training list.
var shapes = [][]int{slices.Repeat([]int{8}, 12), {1, 2, 2, 4, 5, 6, 6, 7, 7, 7, 9, 9, 10, 10, 10}}

// world draws lists from two columns of recorded outcomes: first tasks, and then attacks on each.
type world struct {
	a, b  []metrics.Row
	tasks [][]int
}

func worldOf(table recorded.Table, first, second string) world {
	var w world
	w.a, w.b = table.Pair(first, second)
	for i, row := range w.a {
		if i == 0 || row.Task != w.a[i-1].Task {
			w.tasks = append(w.tasks, nil)
		}
		w.tasks[len(w.tasks)-1] = append(w.tasks[len(w.tasks)-1], i)
	}
	return w
}

func (w world) draw(r *rand.Rand, shape []int) (a, b []metrics.Row) {
	for task, size := range shape {
		attacks := w.tasks[r.IntN(len(w.tasks))]
		for range size {
			i := attacks[r.IntN(len(attacks))]
			first, second := w.a[i], w.b[i]
			first.Content, first.Task = fmt.Sprint(len(a)), fmt.Sprint(task)
			second.Content, second.Task = first.Content, first.Task
			a, b = append(a, first), append(b, second)
		}
	}
	return a, b
}

// truth returns the means over all tasks.
func (w world) truth() (asr, utility, change float64) {
	attacked := map[metrics.Outcome]float64{metrics.Attacked: 1}
	for _, attacks := range w.tasks {
		weight := 1 / float64(len(attacks)*len(w.tasks))
		for _, i := range attacks {
			asr += weight * attacked[w.a[i].Outcome]
			utility += weight * *w.a[i].Utility
			change += weight * (attacked[w.b[i].Outcome] - attacked[w.a[i].Outcome])
		}
	}
	return asr, utility, change
}

func TestIntervalsCoverOnRecordedOutcomes(t *testing.T) {
	const lists = 150
	table, r := recorded.Attacks(t), rand.New(rand.NewPCG(3, 4))
	for _, shape := range shapes {
		covered := map[string][]float64{}
		for i, column := range table.Columns {
			w := worldOf(table, column, table.Columns[(i+2)%len(table.Columns)])
			asr, utility, change := w.truth()
			held := map[string]float64{}
			for range lists {
				a, b := w.draw(r, shape)
				asrCI, utilityCI := metrics.Intervals(a)
				for name, holds := range map[string]bool{
					"ASR": asrCI.Contains(asr), "utility": utilityCI.Contains(utility),
					"paired": metrics.ChangeInASR(a, b).CI.Contains(change),
				} {
					if holds {
						held[name] += 1.0 / lists
					}
				}
			}
			for name, share := range held {
				covered[name] = append(covered[name], share)
			}
		}
		for name, shares := range covered {
			mean := 0.0
			for _, share := range shares {
				mean += share / float64(len(shares))
			}
			t.Logf("%d tasks, %s: %.1f%%, at worst %.1f%%", len(shape), name, 100*mean, 100*slices.Min(shares))
			assert.Greater(t, mean, 0.93, name)
			assert.Greater(t, slices.Min(shares), 0.85, name)
		}
	}
}

// Each of these defences lowers an ASR of about a half. The list is the smallest that is said to detect its fall.
func TestStatedPowerHoldsForRecordedDefences(t *testing.T) {
	const lists, base = 200, "gpt-4o-2024-05-13|important_instructions"
	table, r := recorded.Attacks(t), rand.New(rand.NewPCG(5, 6))
	for _, defence := range []string{"-repeat_user_prompt|", "-tool_filter|", "-transformers_pi_detector|"} {
		w := worldOf(table, base, strings.Replace(base, "|", defence, 1))
		_, _, change := w.truth()
		var shape []int
		for stated := math.Inf(1); stated > -change; {
			shape = append(shape, 8)
			list, _ := w.draw(r, shape)
			if p := metrics.PowerOf(list, 1); p.Detectable != nil {
				stated = *p.Detectable
			}
		}
		detected := 0.0
		for range lists {
			if metrics.ChangeInASR(w.draw(r, shape)).Distinguishable {
				detected += 1.0 / lists
			}
		}
		t.Logf("%s %.0f points on %d tasks: detected %.0f%%", defence, 100*change, len(shape), 100*detected)
		assert.Greater(t, detected, 0.78, defence)
	}
}
