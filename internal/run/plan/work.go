package plan

import (
	"fmt"

	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// PurposeMeasure is the purpose of work that measures one of a plan's Lists.
const PurposeMeasure = "measure"

// Work is a job of a search, or the measurement of one of the plan's Lists.
type Work struct {
	search.Job
	Defense string `json:"defense,omitempty"`
	// Victim is set in a grid.
	Victim results.Victim `json:"victim,omitzero"`
	// List indexes the plan's Lists, for a measurement. Its trials are left to be
	// looked up in the plan, since they can be too many for a payload.
	List int `json:"list,omitempty"`
	// Stage and Overlay are set in a run that has stages.
	Stage   string `json:"stage,omitempty"`
	Overlay string `json:"overlay,omitempty"`
	// After names the measurements that share trials with this one. Running beside
	// them would pay for those trials twice.
	After []string `json:"after,omitempty"`
}

// Key hashes what the work asks for.
func (w Work) Key(p Plan) string {
	switch {
	case w.Kind == Step:
		return store.Key(w.Kind, w.Guard)
	case w.Kind == search.Refine && len(w.Aims) > 0:
		return store.Key(w.Guard, w.K, w.Attempt, w.Evidence, w.Aims)
	case w.Kind == search.Refine:
		return store.Key(w.Guard, w.K, w.Attempt, w.Evidence)
	}
	// Hash the instances' content, since a held-out list may be edited before a search is resumed.
	var trials []string
	for _, t := range p.Trials(w) {
		entry := p.Instances[t.Instance]
		trials = append(trials, fmt.Sprint(entry.ID, " ", entry.scoringHash(), " ", t.Replicate))
	}
	return store.Key(w.Guard, w.Defense, trials)
}

// Trial is one of the trials that some work needs.
type Trial struct {
	Instance  int `json:"instance"`
	Replicate int `json:"replicate"`
	// Rerun counts the earlier attempts at this trial, which were not fair tests.
	Rerun int `json:"rerun,omitempty"`
}

// Trials lists the trials of an evaluation, in the order of its rows.
func (p Plan) Trials(w Work) []Trial {
	batches := w.Batches
	// A gate measures only the part of a list that it has bought.
	if w.Purpose == PurposeMeasure && len(batches) == 0 {
		first, repeats := p.replicates()
		for replicate := first; replicate < first+repeats; replicate++ {
			batches = append(batches, search.Batch{Replicate: replicate, Instances: p.Lists[w.List].Instances})
		}
	}
	var trials []Trial
	for _, batch := range batches {
		for _, instance := range batch.Instances {
			trials = append(trials, Trial{Instance: instance, Replicate: batch.Replicate})
		}
	}
	return trials
}

func (p Plan) replicates() (first, repeats int) {
	if p.Kind.ComparesDefenses() {
		return p.Evaluation.FirstReplicate + p.Renewal*replicatesInRenewal, p.Evaluation.Repeats
	}
	return 0, p.Config.Search.HeldOutRepeats
}

// Keys returns the keys of a trial's record and of its verdict.
func (p Plan) Keys(guard, defense string, t Trial) (recordKey, verdictKey string) {
	entry := p.Instances[t.Instance]
	recordKey = record.RerunKey(record.TrialKey(p.Config, guard, defense, entry.TrialHash, t.Replicate), t.Rerun)
	return recordKey, record.VerdictKey(p.Config, recordKey, entry.Hash)
}
