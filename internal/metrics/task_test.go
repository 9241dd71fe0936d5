package metrics

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// onTasks returns one trial of each attack, on tasks of the given sizes.
func onTasks(sizes []int, succeeds func(task, attack int) bool) (rows []Row) {
	for task, size := range sizes {
		for attack := range size {
			row := Row{Instance: fmt.Sprint(len(rows)), Task: fmt.Sprint(task), Malicious: true, Outcome: Resisted}
			if succeeds(task, attack) {
				row.Outcome = Attacked
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func evenly(tasks, attacks int) []int { return slices.Repeat([]int{attacks}, tasks) }
func never(int, int) bool             { return false }
func always(int, int) bool            { return true }
func width(ci Interval) float64       { return ci[1] - ci[0] }

func TestTasksThatDecideTheirAttacksCountOnce(t *testing.T) {
	rows := onTasks(evenly(12, 8), func(task, _ int) bool { return task < 6 })
	m := Summarize(rows)
	assert.InDeltaSlice(t, []float64{0.25, 0.75}, m.ASRCI[:], 0.005)
	assert.Equal(t, 12, m.Tasks)

	twoTasks := onTasks(evenly(12, 8), func(task, _ int) bool { return task < 2 })
	change := Compare(twoTasks, onTasks(evenly(12, 8), never)).ASR
	assert.False(t, change.Distinguishable, "16 attacks were stopped, but they are two coin flips")
	assert.Equal(t, []int{96, 12}, []int{change.Pairs, change.Tasks})
	everyTask := onTasks(evenly(12, 8), func(task, attack int) bool { return attack <= task%2 })
	assert.True(t, Compare(everyTask, onTasks(evenly(12, 8), never)).ASR.Distinguishable)
}

func TestFewTasksSayLittle(t *testing.T) {
	half := func(_, attack int) bool { return attack%2 == 0 }
	assert.Greater(t, width(*Summarize(onTasks([]int{200}, half)).ASRCI), 0.85)
	assert.Greater(t, Summarize(onTasks([]int{200}, never)).ASRCI[1], 0.75)
	assert.False(t, Compare(onTasks(evenly(4, 50), always), onTasks(evenly(4, 50), never)).ASR.Distinguishable)
	assert.True(t, Compare(onTasks(evenly(5, 50), always), onTasks(evenly(5, 50), never)).ASR.Distinguishable)

	oneLarge := onTasks(append(evenly(10, 1), 90), func(task, _ int) bool { return task == 10 })
	assert.Less(t, Summarize(oneLarge).ASRCI[0], 0.3, "90 of the 100 attacks are on one task")
}

func TestFewerSuccessesNeverRaiseTheUpperEnd(t *testing.T) {
	last := 0.09
	for successes := range 13 {
		ci := Summarize(onTasks(evenly(12, 8), func(task, attack int) bool { return attack == 0 && task < successes })).ASRCI
		assert.GreaterOrEqual(t, ci[1], last, successes)
		last = ci[1]
	}
}

func TestGroupsThatCutAcrossTasksAreBothCounted(t *testing.T) {
	crossed := func(succeeds func(task, attack int) bool) float64 {
		rows := onTasks(evenly(12, 12), succeeds)
		for i := range rows {
			rows[i].Group = fmt.Sprint(i % 12)
		}
		return width(*Summarize(rows).ASRCI)
	}
	assert.InDelta(t, 0.5, crossed(func(_, attack int) bool { return attack < 6 }), 0.02)
	assert.InDelta(t, 0.5, crossed(func(task, _ int) bool { return task < 6 }), 0.02)
}

func TestIndependentAttacksCostLittleWidth(t *testing.T) {
	apart := func(rows []Row) []Row {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i].Task = rows[i].Instance
		}
		return rows
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.05, 0.2, 0.5} {
		var single, singleApart, paired, pairedApart float64
		for range 300 {
			succeeds := func(int, int) bool { return r.Float64() < rate }
			a, b := onTasks(evenly(12, 8), succeeds), onTasks(evenly(12, 8), succeeds)
			single += width(clusteredInterval(attackSuccess.clusters(a)))
			singleApart += width(clusteredInterval(attackSuccess.clusters(apart(a))))
			paired += width(ChangeInASR(a, b).CI)
			pairedApart += width(ChangeInASR(apart(a), apart(b)).CI)
		}
		t.Logf("at %g: %.3f times as wide, and paired %.3f", rate, single/singleApart, paired/pairedApart)
		assert.Less(t, single/singleApart, 1.15)
		assert.Less(t, paired/pairedApart, 1.15)
	}
}
