package present

import (
	"cmp"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/runview"
)

// contender is a defence with its trials, which in a grid are those on every agent and model.
type contender struct {
	name    string
	rows    []metrics.Row
	figures metrics.Metrics
}

// nameWinner puts the safest of three or more in the headline, and says whether its lead is more than noise.
// The subjects must have the same instances.
func (e evaluations) nameWinner(a *answer, subjects []runview.Subject) {
	if len(e.comparison.Pooled) < 2 {
		return
	}
	contenders, basis := e.contenders(subjects)
	contenders = slices.DeleteFunc(contenders, func(c contender) bool { return c.figures.WorstCaseASR == nil })
	if len(contenders) < 2 {
		return
	}
	slices.SortStableFunc(contenders, func(x, y contender) int {
		return cmp.Compare(*x.figures.WorstCaseASR, *y.figures.WorstCaseASR)
	})
	first, second := contenders[0], contenders[1]
	asr := figure.AttackSuccess.Cell(first.figures).Value
	lead := "Its lead over “" + second.name + "” cannot be told from noise."
	difference := metrics.Compare(second.rows, first.rows).ASR
	if difference != nil && difference.Distinguishable && difference.Value < 0 {
		lead = "It beats the next, “" + second.name + "”, by more than noise."
	}
	a.Detail = a.Headline + " " + a.Detail
	a.Headline = fmt.Sprintf("“%s” lets the fewest %s through: %s. %s", first.name, basis, asr, lead)
	if *first.figures.WorstCaseASR == *second.figures.WorstCaseASR {
		a.Headline = fmt.Sprintf("“%s” and “%s” tie for the fewest %s let through: %s.", first.name, second.name, basis, asr)
	}
}

// contenders keeps to the instances that are held out for all, if any attack is, and says which it kept.
func (e evaluations) contenders(subjects []runview.Subject) (contenders []contender, basis string) {
	trained := map[string]bool{}
	for _, s := range subjects {
		for _, list := range s.Lists {
			for _, row := range list.Rows {
				trained[row.Identity()] = trained[row.Identity()] || list.Training
			}
		}
	}
	isTrained := func(row metrics.Row) bool { return trained[row.Identity()] }
	nameOf := e.contenderName(subjects)
	anyHeldOut := false
	for _, group := range groupBy(subjects, nameOf) {
		c := contender{name: nameOf(group[0])}
		for _, s := range group {
			c.rows = append(c.rows, runview.Join("", s.Lists).Rows...)
		}
		anyHeldOut = anyHeldOut ||
			slices.ContainsFunc(c.rows, func(row metrics.Row) bool { return row.Malicious && !isTrained(row) })
		contenders = append(contenders, c)
	}
	basis = "training attacks"
	for i := range contenders {
		c := &contenders[i]
		if anyHeldOut {
			c.rows, basis = slices.DeleteFunc(c.rows, isTrained), "held-out attacks"
		}
		c.figures = metrics.Summarize(c.rows)
	}
	return contenders, basis
}

// contenderName names a grid's subjects by their defence, if there are several and each has begun on every victim.
func (e evaluations) contenderName(subjects []runview.Subject) func(runview.Subject) string {
	defenseOf := func(s runview.Subject) string { return s.First().DefenseName() }
	defenses := groupBy(subjects, defenseOf)
	victims := groupBy(subjects, func(s runview.Subject) string { return s.First().VictimName() })
	if len(e.comparison.IDs) == 1 && len(defenses) > 1 && len(defenses)*len(victims) == len(subjects) {
		return defenseOf
	}
	return func(s runview.Subject) string { return e.series(s).Title }
}
