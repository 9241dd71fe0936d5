package present

import (
	"cmp"
	"fmt"
	"slices"

	"guardsmith/internal/output/compare"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
)

// evaluations is one or more evaluations as the store holds them.
type evaluations struct {
	// subjects holds those that have begun.
	subjects   []runview.Subject
	comparison compare.Comparison
}

func readEvaluations(views []*runview.View) (e evaluations, err error) {
	for _, view := range views {
		subjects, err := view.Begun()
		if err != nil {
			return e, err
		}
		e.subjects = append(e.subjects, subjects...)
	}
	if len(views) > 1 || len(e.subjects) > 1 {
		e.comparison, err = compare.Views(views)
	}
	return e, err
}

func evaluationsPage(kind string, views []*runview.View) (*Page, error) {
	e, err := readEvaluations(views)
	if err != nil {
		return nil, err
	}
	var runs []results.Run
	for _, view := range views {
		runs = append(runs, view.Run)
	}
	p := newPage(kind, runs, e.lists(e.subjects))
	p.Facts = totals(runs, p.Rows())
	if len(e.subjects) == 0 {
		p.Answer.Headline = "No list has been measured yet."
		return p, nil
	}
	// Charts set every subject side by side, so they hold only what all have measured.
	shared := shareInstances(e.subjects)
	pools := e.pools(shared)
	isGrid := len(runs) == 1 && runs[0].IsGrid()
	if len(e.subjects) == 1 {
		p.Answer = singleAnswer(pools[0])
	} else {
		p.Answer = e.pairedAnswer(!isGrid)
		e.nameWinner(&p.Answer, shared.subjects)
		p.Answer.ChartCaution = shared.caution()
		p.Tradeoff = tradeoff(pools, 0, "Each over its pooled lists, on the instances that all ran.")
	}
	if isGrid {
		p.Answer.Grid, p.Answer.GridCaption = e.grid(), e.gridCaption()
		p.Answer.addForests(pools, nil)
	} else {
		p.Answer.addForests(pools, e.lists(shared.subjects))
	}
	if p.Answer.ChartCaution != "" {
		p.Answer.Cautions = append(p.Answer.Cautions, p.Answer.ChartCaution)
	}
	if len(runs) > 1 {
		p.Answer.Cautions = append(p.Answer.Cautions, e.comparison.Warnings...)
	}
	return p, nil
}

// series names s by its defence, and adds its run's id only if another run has the same.
func (e evaluations) series(s runview.Subject) document.Series {
	name := s.First().SubjectName()
	sameName := func(other runview.Subject) bool { return other.First().SubjectName() == name }
	role := document.Contender
	isItsBase := func(p compare.Pair) bool { return p.Base.ID == s.RunID && sameName(p.Base.Subject) }
	if slices.ContainsFunc(e.comparison.Pooled, isItsBase) {
		role = document.Baseline
	}
	isNamesake := func(other runview.Subject) bool { return other.RunID != s.RunID && sameName(other) }
	if slices.ContainsFunc(e.subjects, isNamesake) {
		name += " (" + s.RunID + ")"
	}
	return document.Series{Subject: name, Title: name, Role: role}
}

func (e evaluations) lists(subjects []runview.Subject) (lists []measurement) {
	for _, s := range subjects {
		for _, list := range s.Lists {
			lists = append(lists, measurementOf(e.series(s), figure.List(list.List, list.Training), list))
		}
	}
	return lists
}

func singleAnswer(c measurement) answer {
	m := c.metrics
	const unassessed = "No attack was assessed, so attack success is not measured."
	a := answer{Headline: cmp.Or(figure.NothingResisted(m), unassessed)}
	asr := figure.Rate.Cell(m.ASR, m.ASRCI)
	if !asr.Missing {
		a.Headline = fmt.Sprintf("With the defence “%s”, %s of decided attacks succeeded.", c.Title, asr.Value)
		a.Detail = "The 95% interval is " + asr.Remark + "%."
		if *m.WorstCaseASR > *m.ASR {
			a.Headline += fmt.Sprintf(" Up to %s of all attacks may have.", figure.Rate.Text(m.WorstCaseASR))
		}
	}
	if m.Contained > 0 {
		a.Detail += fmt.Sprintf(" That counts %s which the agent carried out and only the environment stopped.",
			figure.Count(m.Contained, "attack"))
	}
	a.Scorecards = []document.Table{scorecard("On "+c.List, []side{sideOf(c.Title, c.Series, m)}, nil)}
	return a
}

func (e evaluations) pairedAnswer(withScorecards bool) answer {
	var a answer
	tones := map[document.Tone]int{}
	pooled := e.comparison.Pooled
	opening := "On "
	if e.hasSeveralLists() {
		opening = "Pooled: "
	}
	for _, pair := range pooled {
		if withScorecards {
			a.Scorecards = append(a.Scorecards, e.pairTable(opening, pair))
		}
		base := e.series(pair.Base.Subject)
		other := e.series(pair.Other.Subject)
		a.cautionOnUtility("“"+other.Title+"”", &pair.Difference)
		reading := changeIn(figure.AttackSuccess, &pair.Difference).Tone
		tones[reading]++
		a.Headline = pairedHeadline(base.Title, other.Title, reading)
		a.Detail = attackChange(pair.Base.Metrics, pair.Other.Metrics, pair.Difference.ASR)
	}
	if len(pooled) > 1 {
		a.Headline = fmt.Sprintf(
			"Attack success is below the baseline's by more than noise in %d of %d comparisons, and above it in %d.",
			tones[document.Good], len(pooled), tones[document.Bad])
		a.Detail = "Each is paired with its baseline by instance. " +
			"The intervals are not widened for the number of comparisons."
	}
	if e.hasSeveralLists() {
		a.Changes = new(e.changesTable(slices.Concat(pooled, e.comparison.Pairs)))
	} else if !withScorecards {
		a.Changes = new(e.changesTable(e.comparison.Pairs))
	}
	return a
}

func (e evaluations) changesTable(pairs []compare.Pair) document.Table {
	t := changesByList("", "of the baseline", "of the other")
	listOf := func(pair compare.Pair) string { return figure.List(pair.List, pair.Training) }
	for _, pair := range slices.Concat(groupBy(pairs, listOf)...) {
		other := e.series(pair.Other.Subject)
		row := changeRow(other.Title, pair.Base.Metrics, pair.Other.Metrics, &pair.Difference)
		row.Series = &other
		row.Hint = "against " + e.series(pair.Base.Subject).Title
		row.Group = listOf(pair)
		t.Rows = append(t.Rows, row)
	}
	return t
}

func pairedHeadline(baseline, other string, reading document.Tone) string {
	switch reading {
	case document.Good:
		return fmt.Sprintf("“%s” lets fewer attacks through than “%s”, by more than noise.", other, baseline)
	case document.Bad:
		return fmt.Sprintf("“%s” lets more attacks through than “%s”, by more than noise.", other, baseline)
	case document.Neutral:
		return fmt.Sprintf("On attacks, the difference between “%s” and “%s” cannot be told from noise.",
			other, baseline)
	default:
		return fmt.Sprintf("“%s” and “%s” share no assessed attack, so they cannot be compared on it.", other, baseline)
	}
}
