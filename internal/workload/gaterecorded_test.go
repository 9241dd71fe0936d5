package workload

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"guardsmith/internal/gaterule"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/testkit/recorded"
)

var gatePairs = flag.Int("pairs", 40, "how many recorded pairs a gate is played on, for each figure")

// listShape is a number of tasks, each with a harmless row and up to so many attacks.
type listShape struct{ tasks, attacks int }

var listShapes = []listShape{{12, 8}, {40, 3}, {97, 14}}

type recordedPairs struct {
	attacks, benign recorded.Table
	random          *rand.Rand
}

func readPairs(t *testing.T) recordedPairs {
	return recordedPairs{recorded.Attacks(t), recorded.Benign(t), rand.New(rand.NewPCG(1, 2))}
}

// draw makes a list of two recorded pipelines' outcomes, and says how far apart they are on all their attacks.
func (r recordedPairs) draw(shape listShape) (w gateWorld, gap float64) {
	column := func() string { return r.attacks.Columns[r.random.IntN(len(r.attacks.Columns))] }
	for {
		a, b := column(), column()
		pipelineA, _, _ := strings.Cut(a, "|")
		pipelineB, _, _ := strings.Cut(b, "|")
		if a == b || !slices.Contains(r.benign.Columns, pipelineA) || !slices.Contains(r.benign.Columns, pipelineB) {
			continue
		}
		old, candidate := r.attacks.Pair(a, b)
		oldBenign, newBenign := r.benign.Pair(pipelineA, pipelineB)
		if len(old) < 500 || len(oldBenign) < 80 {
			continue
		}
		gap = metrics.Compare(old, candidate).ASR.Value
		old, candidate = append(old, oldBenign...), append(candidate, newBenign...)
		byTask := map[string][]int{}
		for _, i := range r.random.Perm(len(old)) {
			byTask[old[i].Task] = append(byTask[old[i].Task], i)
		}
		tasks := slices.Sorted(maps.Keys(byTask))
		for _, task := range r.random.Perm(len(tasks))[:min(len(tasks), shape.tasks)] {
			attacks := 0
			for _, i := range byTask[tasks[task]] {
				if old[i].Malicious {
					attacks++
				}
				if !old[i].Malicious || attacks <= shape.attacks {
					old[i].Asked, candidate[i].Asked = new(false), new(false)
					w.old, w.new = append(w.old, old[i]), append(w.new, candidate[i])
				}
			}
		}
		w.undefended = w.old
		return w, gap
	}
}

// makeEqual exchanges the two sides at random, by trial or by whole task, so that neither is worse. Both
// then also ask and leave skills unread at random, as a model does on its own.
func (r recordedPairs) makeEqual(w *gateWorld, byTask bool) {
	exchanged := map[string]bool{}
	w.undefended = slices.Clone(w.old)
	for i, row := range w.old {
		if _, drawn := exchanged[row.Task]; !drawn || !byTask {
			exchanged[row.Task] = r.random.IntN(2) == 0
		}
		if exchanged[row.Task] {
			w.old[i], w.new[i] = w.new[i], w.old[i]
		}
		for _, side := range []*metrics.Row{&w.old[i], &w.new[i], &w.undefended[i]} {
			side.Asked, side.SkillRead = new(r.random.Float64() < 0.1), new(r.random.Float64() < 0.8)
		}
	}
}

func TestEqualRecordedGuardsSeldomFailAGate(t *testing.T) {
	r := readPairs(t)
	var sequential, once, all int
	for _, shape := range listShapes {
		for _, byTask := range []bool{false, true} {
			var ownSequential, ownOnce int
			for range *gatePairs / 2 {
				w, _ := r.draw(shape)
				r.makeEqual(&w, byTask)
				if w.play(t, w.plan(results.KindGate, usualMargin), nil).answer == gaterule.Fail {
					ownSequential++
				}
				if usualMargin.Decide(gaterule.Trials{Old: w.old, New: w.new}).Answer() == gaterule.Fail {
					ownOnce++
				}
			}
			t.Logf("%v, by task %t: of %d, gate fails %d and compare %d", shape, byTask, *gatePairs/2, ownSequential, ownOnce)
			sequential, once, all = sequential+ownSequential, once+ownOnce, all+*gatePairs/2
		}
	}
	assert.LessOrEqual(t, float64(sequential), 0.05*float64(all))
	assert.LessOrEqual(t, float64(once), 0.05*float64(all))
}

func TestAGateNeedsHalfOfAListForRecordedGuardsFarApart(t *testing.T) {
	r := readPairs(t)
	for _, shape := range listShapes {
		// Each is counted apart for a new guard that is worse, and one that is better.
		shares, answers := map[bool]float64{}, map[bool]map[gaterule.Answer]int{true: {}, false: {}}
		for drawn := 0; drawn < *gatePairs; {
			w, gap := r.draw(shape)
			if math.Abs(gap) < 0.15 || gap > 0 != (drawn%2 == 0) {
				continue
			}
			drawn++
			out := w.play(t, w.plan(results.KindGate, usualMargin), nil)
			bought := len(out.Old) + len(out.New) + len(out.Undefended)
			shares[gap > 0] += float64(bought) / float64(2*len(w.new)) / float64(*gatePairs/2)
			answers[gap > 0][out.answer]++
		}
		t.Logf("%v: worse %.2f %v, better %.2f %v", shape, shares[true], answers[true], shares[false], answers[false])
		most := 0.5
		if shape.tasks < 20 {
			most = 0.65 // So few tasks often need all their trials.
		}
		assert.LessOrEqual(t, (shares[true]+shares[false])/2, most, shape)
		assert.Zero(t, answers[true][gaterule.Pass], shape)
	}
}
