package compare

import (
	"math"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
)

// Group is a side of a comparison that is several searches.
type Group struct {
	ID      string         `json:"id"`
	Runs    []string       `json:"runs"`
	HeldOut *HeldOutSpread `json:"held_out"`
}

// RunIDs is IDs with each group's searches in its place.
func (c Comparison) RunIDs() (ids []string) {
	for _, id := range c.IDs {
		if group := c.group(id); group != nil {
			ids = append(ids, group.Runs...)
		} else {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c Comparison) group(id string) *Group {
	at := slices.IndexFunc(c.Groups, func(g Group) bool { return g.ID == id })
	if at < 0 {
		return nil
	}
	return &c.Groups[at]
}

const (
	// winners is the node under which a merged view holds the winner of each search.
	winners = "best"
	// replicatesInSearch sets the repeats of each search apart in a merged view.
	replicatesInSearch = 1_000_000
)

// Merge returns a group as one search, whose seed and winner were measured once for each of its searches.
func Merge(group runview.Group) (*runview.View, error) {
	first := group.Searches[0]
	merged := &runview.View{Run: first.Run, Plan: first.Plan}
	run := &merged.Run
	run.ID, run.Best, run.Measurements, run.HeldOut = group.ID, winners, nil, nil
	for i, view := range group.Searches {
		if view.Run.HeldOut == nil {
			return nil, fault.Inputf("%s, of the group %s, has no held-out results", view.Run.ID, group.ID).
				WithFix("run its `search --seeds` command again, which does only what is missing")
		}
		for _, m := range view.Run.Measurements {
			job, _ := view.Job(m.Job)
			rows := slices.Clone(job.Rows)
			for j := range rows {
				rows[j].Replicate += i * replicatesInSearch
			}
			if m.Node == search.SeedID {
				addRows(merged, m, rows)
			}
			if m.Node == view.Run.Best {
				m.Node, m.Guard = winners, ""
				addRows(merged, m, rows)
			}
		}
	}
	for i := range run.Measurements {
		run.Measurements[i].Metrics = new(metrics.Summarize(merged.Jobs[i].Rows))
		run.Measurements[i].Families = metrics.ByFamily(merged.Jobs[i].Rows)
	}
	return merged, nil
}

// addRows keeps a view's jobs in the order of its measurements.
func addRows(view *runview.View, m results.Measurement, rows []metrics.Row) {
	m.Job = m.Node + "-" + m.List
	at := slices.IndexFunc(view.Jobs, func(job runview.Job) bool { return job.ID == m.Job })
	if at < 0 {
		at = len(view.Jobs)
		view.Jobs = append(view.Jobs, runview.Job{Job: results.Job{ID: m.Job}})
		view.Run.Measurements = append(view.Run.Measurements, m)
	}
	view.Jobs[at].Rows = append(view.Jobs[at].Rows, rows...)
}

// AddGroups tells a comparison which of its views were merged. A group stands for a way of searching, and
// not for its winners, so each difference's interval gains the spread between the searches.
func (c *Comparison) AddGroups(groups []runview.Group) {
	for _, group := range groups {
		g := Group{ID: group.ID, HeldOut: SpreadOf(group)}
		for _, view := range group.Searches {
			g.Runs = append(g.Runs, view.Run.ID)
		}
		c.Groups = append(c.Groups, g)
		if len(g.Runs) == 1 {
			c.warn("The group %s has one search, which cannot show how much searches vary.", g.ID)
		}
	}
	for _, pair := range slices.Concat(c.Pairs, c.Pooled) {
		bySearch := c.bySearch(pair)
		for _, m := range figure.Paired() {
			if d := m.Difference(pair.Difference); d != nil {
				widen(d, m, bySearch)
			}
		}
	}
}

// bySearch returns, for each group in a pair, the pair's differences with only one of its searches at a time.
func (c Comparison) bySearch(pair Pair) (samples [][]metrics.Comparison) {
	only := func(side Side, group Group, i int) []metrics.Row {
		return slices.DeleteFunc(slices.Clone(side.Rows), func(row metrics.Row) bool {
			return side.ID == group.ID && row.Replicate/replicatesInSearch != i
		})
	}
	for _, group := range c.Groups {
		if group.ID != pair.Base.ID && group.ID != pair.Other.ID {
			continue
		}
		var sample []metrics.Comparison
		for i := range group.Runs {
			sample = append(sample, metrics.Compare(only(pair.Base, group, i), only(pair.Other, group, i)))
		}
		samples = append(samples, sample)
	}
	return samples
}

// widen adds Welch's interval for the mean of the searches to each side of the interval over the tasks, in quadrature.
func widen(d *metrics.Difference, m figure.Measure, samples [][]metrics.Comparison) {
	var variance, squares float64
	for _, sample := range samples {
		var values []float64
		for _, comparison := range sample {
			if own := m.Difference(comparison); own != nil {
				values = append(values, own.Value)
			}
		}
		if s := spreadOf(values); s != nil && s.SD != nil {
			own := *s.SD * *s.SD / float64(s.Searches)
			variance += own
			squares += own * own / float64(s.Searches-1)
		}
	}
	if squares == 0 {
		return
	}
	reach := metrics.TQuantile(variance*variance/squares) * math.Sqrt(variance)
	d.CI = metrics.Interval{d.Value - math.Hypot(d.Value-d.CI[0], reach), d.Value + math.Hypot(d.CI[1]-d.Value, reach)}
	if m.Unit == figure.Rate || m.Unit == figure.Score {
		d.CI = metrics.Interval{max(-1, d.CI[0]), min(1, d.CI[1])}
	}
	d.Distinguishable = !d.CI.Contains(0)
}
