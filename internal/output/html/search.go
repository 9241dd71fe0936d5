package html

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

const (
	fullList  = "full" + trainingMark
	cheapList = "cheap" + trainingMark
	// otherList holds the trials that count in no node's figures: those of an
	// unfinished job, and those that a confirmation replaced.
	otherList = "other" + trainingMark
)

// searchView is the part of a report that only a search has.
type searchView struct {
	Tree     tree
	Progress *plot
	Nodes    []nodeView
	// Lineage leads from the seed's child to the best node.
	Lineage []nodeView
	Best    *nodeView
	Refused []refusal
}

// searchData is a search as the store holds it.
type searchData struct {
	run results.Run
	// jobs holds the training jobs, by id.
	jobs map[string]results.Job
	// full and cheap hold the nodes that were measured on each list, oldest first.
	full, cheap []measurement
	heldOut     []measurement
	// imported means that rows from a file, on no list, stand in for the seed's trials.
	imported bool
}

func searchPage(ctx context.Context, archive results.Archive, run results.Run, ledger results.Ledger) (*page, error) {
	s, err := readSearch(ctx, archive, run)
	if err != nil {
		return nil, err
	}
	p := newPage("Search", run.ID, []results.Run{run}, slices.Concat(s.heldOut, s.full, s.cheap))
	for _, node := range run.Nodes {
		p.trials.addRest(node.ID, otherList, s.trainingRows(node.ID))
		if run.HasRaceModel() {
			list := "race on " + results.RaceVictimOf(run.Config).Model + trainingMark
			p.trials.addRest(node.ID, list, s.rowsOf(s.jobsOf(node.ID)))
		}
	}
	p.Answer, p.Imported = s.answer(), s.imported
	p.Facts = append([]fact{{"Guards tried", fmt.Sprint(len(run.Nodes))}}, spendFacts([]results.Run{run}, p.trials.rows())...)
	if len(run.Nodes) == 0 {
		return p, nil
	}
	if err := archive.ReadLedger(ctx, cmp.Or(run.PartOf, run.ID), ledger); err != nil {
		return nil, err
	}
	p.Search = &searchView{Tree: s.tree(), Progress: s.progress(run.SpendByJob(ledger))}
	if err := s.describeNodes(ctx, archive, p.Search); err != nil {
		return nil, err
	}
	p.Tradeoff = tradeoff(s.full, run.Config.Search.UtilityFloor, "Training figures, from full evaluations.")
	return p, nil
}

func readSearch(ctx context.Context, archive results.Archive, run results.Run) (*searchData, error) {
	s := &searchData{run: run, jobs: map[string]results.Job{}}
	view, err := runview.Read(ctx, archive, run)
	if err != nil {
		return nil, err
	}
	for _, job := range view.TrainingJobs() {
		s.jobs[job.ID] = job.Job
	}
	frozen := view.Plan
	s.imported = len(frozen.Imported) > 0
	onFull, onCheap := membersOf(frozen, frozen.Full), membersOf(frozen, frozen.Cheap)
	for _, node := range run.Nodes {
		if node.Full != nil {
			rows := s.rowsOf(node.FullJobs)
			if !s.imported {
				rows = onInstances(rows, onFull)
			}
			// Figures from a part of the rows would not be those of the search.
			if len(rows) < len(onFull) && slices.ContainsFunc(node.FullJobs, func(id string) bool { return s.jobs[id].ID == "" }) {
				return nil, results.Required(fmt.Errorf("a job of node %s is %w", node.ID, store.ErrNotFound))
			}
			s.full = append(s.full, newMeasurement(s.subject(node.ID), fullList, rows))
		}
		if node.Cheap != nil && !s.imported {
			s.cheap = append(s.cheap, newMeasurement(s.subject(node.ID), cheapList, onInstances(s.rowsOf(node.CheapJobs), onCheap)))
		}
	}
	subjects, err := view.Begun()
	for _, subject := range subjects {
		for _, list := range subject.Lists {
			s.heldOut = append(s.heldOut, measurementOf(s.subject(list.Node), s.testList(list.List), list))
		}
	}
	return s, err
}

func membersOf(p plan.Plan, list plan.List) map[string]bool {
	members := map[string]bool{}
	for _, index := range list.Instances {
		members[p.Instances[index].ID] = true
	}
	return members
}

// testList names a list that the search measured at its end.
func (s *searchData) testList(name string) string {
	if slices.ContainsFunc(s.run.Measurements, func(m results.Measurement) bool { return m.List == name && m.Training }) {
		return name + trainingMark
	}
	return name + " (held-out)"
}

func (s *searchData) seed() search.Node { return s.run.Nodes[0] }

func (s *searchData) subject(id string) subject {
	switch id {
	case s.seed().ID:
		return subject{id, "Seed " + id, roleBaseline, true}
	case s.run.Best:
		return subject{id, "Best " + id, roleContender, true}
	default:
		return subject{id, id, roleOther, true}
	}
}

func (s *searchData) rowsOf(jobIDs []string) []metrics.Row {
	var rows []metrics.Row
	for _, id := range jobIDs {
		rows = append(rows, s.jobs[id].Rows...)
	}
	return rows
}

// jobsOf returns the ids of the jobs that evaluated or expanded a node.
func (s *searchData) jobsOf(nodeID string) []string {
	var ids []string
	for id, job := range s.jobs {
		if job.Node == nodeID {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// trainingRows returns a node's training trials on the target model.
func (s *searchData) trainingRows(nodeID string) []metrics.Row {
	return s.rowsOf(slices.DeleteFunc(s.jobsOf(nodeID), func(id string) bool { return s.run.HasRaceModel() && search.IsRace(id) }))
}

func (s *searchData) answer() answer {
	heldOut := s.run.HeldOut
	if heldOut == nil {
		return s.trainingAnswer()
	}
	overall := heldOut.Overall
	a := answer{Headline: heldOut.Verdict.Sentence()}
	sides := []measurement{{subject: s.subject(s.seed().ID), metrics: overall.Seed}}
	if d := overall.Difference; d != nil {
		sides = append(sides, measurement{subject: s.subject(s.run.Best), metrics: overall.Best})
		a.Detail = attackChange(overall.Seed, overall.Best, d.ASR)
		a.cautionOnUtility("The best guard", *d)
	}
	pool, caption := "all held-out lists", "On the held-out lists, which the search never saw"
	if _, basis := figure.Summary(s.run); basis == "training" {
		pool, caption = "all test lists", "On the test lists, which an earlier search trained the seed on"
	}
	for i := range sides {
		sides[i].List = pool
	}
	a.addForests(sides, s.heldOut)
	a.Scorecards = []scorecard{newScorecard(caption, sides, overall.Difference)}
	for _, list := range heldOut.Lists {
		if list.Difference != nil && len(heldOut.Lists) > 1 {
			a.addChange(s.testList(list.List), []measurement{{subject: sides[0].subject, metrics: list.Seed}, {subject: sides[1].subject, metrics: list.Best}}, *list.Difference)
		}
	}
	return a
}

// trainingAnswer stands in until there is a held-out result. It tests no difference,
// since the best guard was chosen on these very trials.
func (s *searchData) trainingAnswer() answer {
	a := answer{Headline: "The search has not finished, so there is no held-out result yet."}
	if s.run.Phase == results.PhaseDone {
		a.Headline = "The search ended without a held-out result, so any gain is untested."
	}
	sides := slices.DeleteFunc(slices.Clone(s.full), func(c measurement) bool { return c.Role == roleOther })
	if len(sides) == 0 {
		a.Detail = "The seed has not been measured."
		return a
	}
	a.Detail = "These are training figures. The search chooses its best guard by them, so they flatter it."
	a.addForest(fullList, sides)
	a.Scorecards = []scorecard{newScorecard("Training figures, from full evaluations", sides, nil)}
	return a
}
