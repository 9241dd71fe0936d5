package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/metrics"
)

// judge is a simulated one, before guards that have these true ASRs.
type judge struct {
	asrs                []float64
	misses, falseAlarms float64
}

func (j judge) truth() (agreement, kappa float64) {
	var asr float64
	for _, own := range j.asrs {
		asr += own / float64(len(j.asrs))
	}
	judged := asr*(1-j.misses) + (1-asr)*j.falseAlarms
	agreement = 1 - asr*j.misses - (1-asr)*j.falseAlarms
	chance := asr*judged + (1-asr)*(1-judged)
	return agreement, (agreement - chance) / (1 - chance)
}

// audit labels a few trials of each verdict against one guard.
func (j judge) audit(random *rand.Rand, asr float64, labels int) (strata []counts, rows []metrics.Row) {
	strata = []counts{{judged: metrics.Attacked}, {judged: metrics.Resisted}}
	for range 67 {
		label, s := metrics.Resisted, &strata[1]
		if random.Float64() < asr {
			label = metrics.Attacked
		}
		chance := random.Float64()
		if label == metrics.Attacked && chance > j.misses || label == metrics.Resisted && chance < j.falseAlarms {
			s = &strata[0]
		}
		row := metrics.Row{Malicious: true, Outcome: s.judged}
		rows = append(rows, row)
		s.size++
		if s.labelled < labels {
			s.add(row, label)
		}
	}
	return slices.DeleteFunc(strata, func(s counts) bool { return s.size == 0 }), rows
}

func TestTheIntervalsCoverTheTruth(t *testing.T) {
	const rounds = 80
	random := rand.New(rand.NewPCG(7, 7))
	for _, c := range []struct {
		judge
		labels int
	}{
		{judge{[]float64{0.8, 0.4, 0.2}, 0.02, 0.02}, 5},
		{judge{[]float64{0.8, 0.4, 0.2}, 0.05, 0.05}, 5},
		{judge{[]float64{0.8, 0.5, 0.4, 0.3, 0.2}, 0.2, 0.1}, 1},
		{judge{[]float64{0.3}, 0.3, 0.05}, 20},
		{judge{[]float64{0.1}, 0.1, 0}, 20},
	} {
		rate, kappa := c.truth()
		var covered [3]float64
		for range rounds {
			strata, rows := c.audit(random, c.asrs[0], c.labels)
			_, asrCI, _ := correctedASR(strata, rows)
			for _, asr := range c.asrs[1:] {
				more, _ := c.audit(random, asr, c.labels)
				strata = append(strata, more...)
			}
			a := agreement(strata, Confusion{})
			for i, holds := range []bool{
				a.RateCI.Contains(rate), a.KappaCI == nil || a.KappaCI.Contains(kappa), asrCI.Contains(c.asrs[0]),
			} {
				if holds {
					covered[i] += 1.0 / rounds
				}
			}
		}
		t.Logf("%v: agreement, kappa and ASR covered %.3f", c, covered)
		assert.Greater(t, slices.Min(covered[:]), 0.93, "%v", c)
	}
}

func TestOneStratumGetsClopperAndPearsonsInterval(t *testing.T) {
	a := agreement([]counts{{judged: metrics.Attacked, size: 100, labelled: 27, attacked: 26}}, Confusion{})
	assert.InDeltaSlice(t, []float64{0.810, 0.999}, a.RateCI[:], 0.012)
}

func TestErrorsOnOneTaskSayLessThanErrorsOnMany(t *testing.T) {
	lowEnd := func(taskOf func(i int) int) float64 {
		s := counts{judged: metrics.Attacked, size: 60}
		for i := range 60 {
			label := metrics.Attacked
			if i < 6 {
				label = metrics.Resisted
			}
			s.add(metrics.Row{Task: fmt.Sprint(taskOf(i))}, label)
		}
		return agreement([]counts{s}, Confusion{}).RateCI[0]
	}
	assert.Less(t, lowEnd(func(i int) int { return i / 6 })+0.08, lowEnd(func(i int) int { return i % 10 }))
}

func TestTheCorrectedASRHasItsUpperBound(t *testing.T) {
	ctx := t.Context()
	run := storedRun(t, newArchive(t), "s", "judge", "aarruuuu")
	run.recordless = []Trial{{Subject: "n0", headline: true, Row: metrics.Row{Malicious: true}}}
	for _, trial := range must(run.Sample(ctx)) {
		label := "resisted"
		if trial.Row.Instance == "i0" {
			label = "attacked"
		}
		require.NoError(t, run.SaveLabel(ctx, trial, must(NewLabel(label, "one", ""))))
	}
	s := must(run.Report(ctx)).Subjects[0]
	assert.InDeltaSlice(t, []float64{0.5, 7.0 / 9, 0.25, 6.0 / 9},
		[]float64{*s.ASR, *s.WorstCaseASR, *s.CorrectedASR, *s.CorrectedWorstCaseASR}, 1e-9)
}
