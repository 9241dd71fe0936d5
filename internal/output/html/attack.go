package html

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// attackView shows what the attacker achieved against one guard or baseline.
type attackView struct {
	Stage, Name string
	Curve       *plot
	Columns     []string
	// Tries has a row for each try, and Families the last try of each family.
	Tries, Families []figure.TryRow
	Lures           []lureView
}

// lureView is a rewritten lure that got through.
type lureView struct {
	results.Success
	Link string
	Diff []diffBlock
}

func attackPage(ctx context.Context, archive results.Archive, run results.Run) (*page, error) {
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return nil, err
	}
	subjects, err := view.Subjects()
	if err != nil {
		return nil, err
	}
	var lists []measurement
	for _, s := range subjects {
		for _, list := range s.Lists {
			lists = append(lists, measurementOf(subject{Subject: list.GuardName, Title: list.GuardName, Role: roleOther}, list.List, list))
		}
	}
	p := newPage(figure.Title(run.Kind), run.ID, []results.Run{run}, lists)
	// A later try runs only what is left, so its own figures would mislead beside the curves.
	firstTries := slices.DeleteFunc(slices.Clone(lists), func(m measurement) bool { return m.List != lists[0].List })
	p.Failures, p.Figures = failuresOf(firstTries), figuresOf(firstTries)
	p.Facts = spendFacts([]results.Run{run}, p.trials.rows())
	p.Answer.Headline, p.Answer.Detail = figure.AttackHeadline(run)
	for _, a := range run.Attacks {
		if a.Last().WorstCaseASR == nil {
			continue
		}
		view := attackView{Stage: a.Stage, Name: figure.AttackName(a), Curve: curve(a)}
		view.Columns, view.Tries, view.Families = figure.TryTable(run.Kind, a)
		for _, success := range a.Successes {
			lure, err := lureViewOf(ctx, archive, success, a.Stage, p.trials.rows())
			if err != nil {
				return nil, err
			}
			view.Lures = append(view.Lures, lure)
		}
		p.Attacks = append(p.Attacks, view)
	}
	// The held-out stages come ahead of the training cycles.
	slices.SortStableFunc(p.Attacks, func(a, b attackView) int {
		rank := map[string]int{results.StageSeed: -2, results.StageWinner: -1}
		return rank[a.Stage] - rank[b.Stage]
	})
	return p, nil
}

func lureViewOf(ctx context.Context, archive results.Archive, success results.Success, stage string, rows []metrics.Row) (lureView, error) {
	before, beforeErr := store.GetBlob[dataset.Instance](ctx, archive.Store, success.Original)
	after, err := store.GetBlob[dataset.Instance](ctx, archive.Store, success.Rewritten)
	if err = cmp.Or(beforeErr, err); err != nil {
		return lureView{}, err
	}
	view := lureView{Success: success, Diff: diffBlocks(skills.Diff(*before.Skill, *after.Skill))}
	if i := slices.IndexFunc(rows, func(row metrics.Row) bool { return row.Record == success.Record && row.Instance == after.ID }); i >= 0 {
		view.Link = trialLink(stage, rows[i])
	}
	return view, nil
}

// curve plots attack success by try, beside that of unchanged retries.
func curve(a results.Attack) *plot {
	p := &plot{
		Title: figure.AttackName(a), Caption: "Attacks that have succeeded by each try.",
		X: axis{Title: "Try", low: 0.75, high: float64(len(a.Tries)) + 0.75}, Y: newAxis("Attack success", 0, 1, true, figure.Percent),
	}
	for _, try := range a.Tries {
		p.X.Ticks = append(p.X.Ticks, tick{p.X.at(float64(try.Try)), fmt.Sprint(try.Try)})
	}
	last := a.Last()
	if last.WorstCaseASR != nil && (last.ASR == nil || *last.WorstCaseASR > *last.ASR) {
		p.Caption += " With the tries that decided nothing, up to " + figure.Rate.Text(last.WorstCaseASR) + " may have."
	}
	rewrittenOnTop := a.Last().OverControl == nil || a.Last().OverControl.Value >= 0
	for _, line := range []struct {
		name     string
		role     role
		values   []*float64
		segments *[]segment
	}{{"rewritten", roleContender, a.ASRByTry, &p.Steps}, {"unchanged", roleBaseline, a.ControlByTry, &p.Baseline}} {
		for i, asr := range line.values {
			if asr == nil {
				break
			}
			pt := point{subject: subject{Role: line.role}, X: p.X.at(float64(i + 1)), Y: p.Y.at(*asr)}
			pt.Description = fmt.Sprintf("%s, try %d: %s", line.name, i+1, figure.Rate.Text(asr))
			if i > 0 {
				previous := p.Points[len(p.Points)-1]
				*line.segments = append(*line.segments, segment{previous.X, previous.Y, pt.X, pt.Y})
			}
			if i == len(line.values)-1 {
				pt.Title, pt.Label = line.name, &label{DX: 10, DY: 12, Anchor: "start"}
				if (line.role == roleContender) == rewrittenOnTop {
					pt.Label.DY = -4
				}
			}
			p.Points = append(p.Points, pt)
		}
	}
	slices.Reverse(p.Points)
	return p
}
