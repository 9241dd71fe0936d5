package present

import (
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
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

// searchData is a search as the store holds it.
type searchData struct {
	run results.Run
	// jobs holds the training jobs, by id.
	jobs map[string]results.Job
	// full and cheap hold the nodes that were measured on each list, oldest first.
	full, cheap []measurement
	heldOut     []measurement
	// tested holds the subjects behind heldOut.
	tested []runview.Subject
	// imported means that rows from a file, on no list, stand in for the seed's trials.
	imported bool
}

func readSearch(view *runview.View) (*searchData, error) {
	run := view.Run
	s := &searchData{run: run, jobs: map[string]results.Job{}}
	for _, job := range view.TrainingJobs() {
		s.jobs[job.ID] = job.Job
	}
	frozen := view.Plan
	s.imported = len(frozen.Imported) > 0
	onFull := membersOf(frozen, frozen.Full)
	onCheap := membersOf(frozen, frozen.Cheap)
	for _, node := range run.Nodes {
		if node.Full != nil {
			rows := s.rowsOf(node.FullJobs)
			if !s.imported {
				rows = onInstances(rows, onFull)
			}
			// Figures from a part of the rows would not be those of the search.
			isLost := func(id string) bool { return s.jobs[id].ID == "" }
			if len(rows) < len(onFull) && slices.ContainsFunc(node.FullJobs, isLost) {
				return nil, results.Required(fmt.Errorf("a job of node %s is %w", node.ID, store.ErrNotFound))
			}
			s.full = append(s.full, newMeasurement(s.series(node.ID), fullList, rows))
		}
		if node.Cheap != nil && !s.imported {
			rows := onInstances(s.rowsOf(node.CheapJobs), onCheap)
			cheap := newMeasurement(s.series(node.ID), cheapList, rows)
			cheap.Folded = true
			s.cheap = append(s.cheap, cheap)
		}
	}
	var err error
	s.tested, err = view.Begun()
	for _, subject := range s.tested {
		for _, list := range subject.Lists {
			s.heldOut = append(s.heldOut, measurementOf(s.series(list.Node), s.testList(list.List), list))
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

// isTraining reports whether a list that the search measured at its end has training instances.
func (s *searchData) isTraining(list string) bool {
	return slices.ContainsFunc(s.run.Measurements, func(m results.Measurement) bool {
		return m.List == list && m.Training
	})
}

// testList names such a list.
func (s *searchData) testList(name string) string {
	if s.isTraining(name) {
		return name + trainingMark
	}
	return name + " (held-out)"
}

func (s *searchData) seed() search.Node { return s.run.Nodes[0] }

func (s *searchData) series(id string) document.Series {
	switch id {
	case s.seed().ID:
		return document.Series{Subject: id, Title: "Seed " + id, Role: document.Baseline, Link: NodeLink(id)}
	case s.run.Best:
		return document.Series{Subject: id, Title: "Best " + id, Role: document.Contender, Link: NodeLink(id)}
	default:
		return document.Series{Subject: id, Title: id, Role: document.Other, Link: NodeLink(id)}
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
	onRaceModel := func(id string) bool { return s.run.HasRaceModel() && search.IsRace(id) }
	return s.rowsOf(slices.DeleteFunc(s.jobsOf(nodeID), onRaceModel))
}
