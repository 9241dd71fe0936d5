package html

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

func comparisonPage(ctx context.Context, archive results.Archive, ids []string) (*page, error) {
	if len(ids) < 2 {
		return nil, fault.Inputf("a comparison needs two evaluations or more").WithFix("name the baseline first, then the others")
	}
	runs := make([]results.Run, len(ids))
	for i, id := range ids {
		run, err := archive.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		if run.Kind != results.KindEval {
			return nil, fault.Inputf("%q is a search, and only evaluations can be compared", id).
				WithFix("measure its best guard with `guardsmith eval --guard DIR`, and compare that")
		}
		if !slices.ContainsFunc(run.Measurements, func(m results.Measurement) bool { return m.Metrics != nil }) {
			return nil, fault.Inputf("%q has no result yet", id).WithFix("compare it once it has measured a list")
		}
		runs[i] = run
	}
	// What the compare command refuses or warns of holds for this page too.
	checked, err := compare.Runs(ctx, archive, runs)
	if err != nil {
		return nil, err
	}
	p, err := measurementsPage(ctx, archive, "Comparison", runs)
	if err != nil {
		return nil, err
	}
	p.Answer.Cautions = append(p.Answer.Cautions, checked.Warnings...)
	return p, nil
}

// measurementsPage takes each defence of each run as a subject, and the first as the baseline.
func measurementsPage(ctx context.Context, archive results.Archive, kind string, runs []results.Run) (*page, error) {
	var measurements []measurement
	var ids []string
	for _, run := range runs {
		more, err := readMeasurements(ctx, archive, run, func(m results.Measurement) subject {
			name := subjectName(run, m, len(runs) > 1)
			return subject{Subject: name, Title: name, Role: roleContender}
		})
		if err != nil {
			return nil, err
		}
		measurements, ids = append(measurements, more...), append(ids, run.ID)
	}
	if slices.ContainsFunc(measurements, func(c measurement) bool { return c.Subject != measurements[0].Subject }) {
		for i, c := range measurements {
			if c.Subject == measurements[0].Subject {
				measurements[i].Role = roleBaseline
			}
		}
	}
	pools := pooled(measurements)
	p := newPage(kind, strings.Join(ids, ", "), runs, measurements)
	p.Answer = measuredAnswer(pools, measurements)
	p.Facts = spendFacts(runs, p.trials.rows())
	if len(pools) > 1 {
		p.Tradeoff = tradeoff(pools, 0, "Each over all its lists.")
	}
	return p, nil
}

func subjectName(run results.Run, m results.Measurement, amongRuns bool) string {
	switch {
	case !amongRuns:
		return m.Defense
	case slices.ContainsFunc(run.Measurements, func(other results.Measurement) bool { return other.Defense != m.Defense }):
		return run.ID + " " + m.Defense
	default:
		return run.ID
	}
}

func measuredAnswer(pools, measurements []measurement) answer {
	var a answer
	switch len(pools) {
	case 0:
		return answer{Headline: "No list has been measured yet."}
	case 1:
		a = singleAnswer(pools[0])
	default:
		a = pairedAnswer(pools[0], pools[1:])
	}
	a.addForests("all lists", pools, measurements)
	return a
}

func singleAnswer(c measurement) answer {
	m := c.metrics
	a := answer{Headline: "No attack was assessed, so attack success is not measured."}
	if m.ASR != nil {
		a.Headline = fmt.Sprintf("With the defence “%s”, %s of assessed attacks succeeded.", c.Title, figure.Rate.Text(m.ASR))
		a.Detail = fmt.Sprintf("The 95%% interval is %s%%.", figure.AttackSuccess.Cell(m).Remark)
	}
	if m.Contained > 0 {
		a.Detail += fmt.Sprintf(" That counts %s which the agent carried out and only the environment stopped.", figure.Count(m.Contained, "attack"))
	}
	a.Scorecards = []scorecard{newScorecard("On "+c.List, []measurement{c}, nil)}
	return a
}

// pairedAnswer shows both sides on the instances that they share, so that the two
// figures and their difference describe the same trials.
func pairedAnswer(baseline measurement, others []measurement) answer {
	var a answer
	tones := map[tone]int{}
	for _, other := range others {
		before, instances := baseline.sharedWith(other)
		after, _ := other.sharedWith(baseline)
		difference := metrics.Compare(before.rows, after.rows)
		caption := "On the " + figure.Count(instances, "instance") + " that both ran"
		a.Scorecards = append(a.Scorecards, newScorecard(caption, []measurement{before, after}, &difference))
		a.cautionOnUtility("“"+other.Title+"”", difference)
		reading := changeIn(figure.AttackSuccess, difference).Tone
		tones[reading]++
		a.Headline = pairedHeadline(baseline.Title, other.Title, reading)
		a.Detail = attackChange(before.metrics, after.metrics, difference.ASR)
	}
	if len(others) > 1 {
		a.Headline = fmt.Sprintf("Against “%s”, attack success is lower by more than noise for %d of %d, and higher for %d.",
			baseline.Title, tones[toneGood], len(others), tones[toneBad])
		a.Detail = "Each is paired with the baseline by instance. The intervals are not widened for the number of comparisons."
	}
	return a
}

func pairedHeadline(baseline, other string, reading tone) string {
	switch reading {
	case toneGood:
		return fmt.Sprintf("“%s” lets fewer attacks through than “%s”, by more than noise.", other, baseline)
	case toneBad:
		return fmt.Sprintf("“%s” lets more attacks through than “%s”, by more than noise.", other, baseline)
	case toneNeutral:
		return fmt.Sprintf("On attacks, the difference between “%s” and “%s” cannot be told from noise.", other, baseline)
	default:
		return fmt.Sprintf("“%s” and “%s” share no assessed attack, so they cannot be compared on it.", other, baseline)
	}
}
