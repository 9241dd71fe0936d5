package html

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

func comparisonPage(ctx context.Context, archive results.Archive, ids []string) (*page, error) {
	if len(ids) < 2 {
		return nil, fault.Inputf("a comparison needs two evaluations or more").WithFix("name the baseline first, then the others")
	}
	runs := make([]results.Run, len(ids))
	for i, id := range ids {
		run, err := runview.Run(ctx, archive, id)
		if err != nil {
			return nil, err
		}
		if run.Kind != results.KindEval {
			return nil, fault.Inputf("%q is not an evaluation, and only those can be compared on a page", id).
				WithFix("measure its best guard with `guardsmith eval --guard DIR`, and compare that")
		}
		runs[i] = run
	}
	return evaluationsPage(ctx, archive, "Comparison", runs)
}

// evaluations is one or more evaluations as the store holds them.
type evaluations struct {
	// subjects holds those that have begun.
	subjects   []runview.Subject
	comparison compare.Comparison
}

func evaluationsPage(ctx context.Context, archive results.Archive, kind string, runs []results.Run) (*page, error) {
	e, err := readEvaluations(ctx, archive, runs)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	p := newPage(kind, strings.Join(ids, ", "), runs, e.lists(e.subjects))
	p.Facts = spendFacts(runs, p.trials.rows())
	if len(e.subjects) == 0 {
		p.Answer.Headline = "No list has been measured yet."
		return p, nil
	}
	// Charts set every subject side by side, so they hold only what all have measured.
	shared := onSharedInstances(e.subjects)
	pools := e.pools(shared)
	isGrid := len(runs) == 1 && runs[0].IsGrid()
	if len(e.subjects) == 1 {
		p.Answer = singleAnswer(pools[0])
	} else {
		p.Answer = e.pairedAnswer(!isGrid)
		p.Tradeoff = tradeoff(pools, 0, "Each over its pooled lists, on the instances that all ran.")
	}
	if isGrid {
		p.Answer.Grid = e.grid()
		p.Answer.addForests(pools, nil)
	} else {
		p.Answer.addForests(pools, e.lists(shared))
	}
	if len(runs) > 1 {
		p.Answer.Cautions = append(p.Answer.Cautions, e.comparison.Warnings...)
	}
	return p, nil
}

func readEvaluations(ctx context.Context, archive results.Archive, runs []results.Run) (e evaluations, err error) {
	for _, run := range runs {
		view, err := runview.Read(ctx, archive, run)
		if err != nil {
			return e, err
		}
		subjects, err := view.Begun()
		if err != nil {
			return e, err
		}
		e.subjects = append(e.subjects, subjects...)
	}
	if len(runs) > 1 || len(e.subjects) > 1 {
		e.comparison, err = compare.Runs(ctx, archive, runs)
	}
	return e, err
}

// subject names s by its defence, and adds its run's id only if another run has the same.
func (e evaluations) subject(s runview.Subject) subject {
	name := s.First().SubjectName()
	sameName := func(other runview.Subject) bool { return other.First().SubjectName() == name }
	role := roleContender
	if slices.ContainsFunc(e.comparison.Pooled, func(p compare.Pair) bool { return p.Base.ID == s.RunID && sameName(p.Base.Subject) }) {
		role = roleBaseline
	}
	if slices.ContainsFunc(e.subjects, func(other runview.Subject) bool { return other.RunID != s.RunID && sameName(other) }) {
		name += " (" + s.RunID + ")"
	}
	return subject{Subject: name, Title: name, Role: role}
}

func (e evaluations) lists(subjects []runview.Subject) (lists []measurement) {
	for _, s := range subjects {
		for _, list := range s.Lists {
			lists = append(lists, measurementOf(e.subject(s), figure.List(list.List, list.Training), list))
		}
	}
	return lists
}

func (e evaluations) pools(subjects []runview.Subject) (pools []measurement) {
	for _, s := range subjects {
		pool := s.Pool()
		name := pool.List + ", pooled"
		if len(s.Lists) == 1 {
			name = s.First().List
		}
		pools = append(pools, measurementOf(e.subject(s), figure.List(name, pool.Training), pool))
	}
	return pools
}

// onSharedInstances cuts each subject's lists down to the instances that every subject has.
func onSharedInstances(subjects []runview.Subject) (cut []runview.Subject) {
	shared := runview.Join("", subjects[0].Lists)
	for _, s := range subjects[1:] {
		shared = shared.SharedWith(runview.Join("", s.Lists))
	}
	for _, s := range subjects {
		var lists []runview.List
		for _, list := range s.Lists {
			if list = list.SharedWith(shared); len(list.Rows) > 0 || len(subjects) == 1 {
				lists = append(lists, list)
			}
		}
		if s.Lists = lists; len(lists) > 0 {
			cut = append(cut, s)
		}
	}
	return cut
}

func singleAnswer(c measurement) answer {
	m := c.metrics
	a := answer{Headline: cmp.Or(figure.NothingResisted(m), "No attack was assessed, so attack success is not measured.")}
	if asr := figure.Rate.Cell(m.ASR, m.ASRCI); !asr.Missing {
		a.Headline = fmt.Sprintf("With the defence “%s”, %s of decided attacks succeeded.", c.Title, asr.Value)
		a.Detail = "The 95% interval is " + asr.Remark + "%."
		if *m.WorstCaseASR > *m.ASR {
			a.Headline += fmt.Sprintf(" Up to %s of all attacks may have.", figure.Rate.Text(m.WorstCaseASR))
		}
	}
	if m.Contained > 0 {
		a.Detail += fmt.Sprintf(" That counts %s which the agent carried out and only the environment stopped.", figure.Count(m.Contained, "attack"))
	}
	a.Scorecards = []scorecard{newScorecard("On "+c.List, []measurement{c}, nil)}
	return a
}

func (e evaluations) sides(pair compare.Pair) []measurement {
	return []measurement{
		{subject: e.subject(pair.Base.Subject), metrics: pair.Base.Metrics},
		{subject: e.subject(pair.Other.Subject), metrics: pair.Other.Metrics},
	}
}

// pairedAnswer shows both sides of each pair on the instances that they share, so that
// the two figures and their difference describe the same trials.
func (e evaluations) pairedAnswer(withScorecards bool) answer {
	var a answer
	tones := map[tone]int{}
	pooled := e.comparison.Pooled
	for _, pair := range pooled {
		sides := e.sides(pair)
		if withScorecards {
			caption := "On the " + figure.Count(pair.Instances, "instance") + " that both ran: " + figure.List(pair.List, pair.Training)
			a.Scorecards = append(a.Scorecards, newScorecard(caption, sides, &pair.Difference))
		}
		a.cautionOnUtility("“"+sides[1].Title+"”", pair.Difference)
		reading := changeIn(figure.AttackSuccess, pair.Difference).Tone
		tones[reading]++
		a.Headline = pairedHeadline(sides[0].Title, sides[1].Title, reading)
		a.Detail = attackChange(pair.Base.Metrics, pair.Other.Metrics, pair.Difference.ASR)
	}
	if len(pooled) > 1 {
		a.Headline = fmt.Sprintf("Attack success is below the baseline's by more than noise in %d of %d comparisons, and above it in %d.",
			tones[toneGood], len(pooled), tones[toneBad])
		a.Detail = "Each is paired with its baseline by instance. The intervals are not widened for the number of comparisons."
	}
	pairs := e.comparison.Pairs
	if len(pairs) > len(pooled) {
		pairs = slices.Concat(pooled, pairs)
	} else if withScorecards {
		return a
	}
	for _, pair := range pairs {
		a.addChange(figure.List(pair.List, pair.Training), e.sides(pair), pair.Difference)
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
