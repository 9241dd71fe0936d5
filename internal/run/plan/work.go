package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"guardsmith/config"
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

// Trial is one agent run of some work.
type Trial struct {
	Instance  int `json:"instance"`
	Replicate int `json:"replicate"`
	// Rerun counts the earlier runs of this trial, which were not fair tests.
	Rerun int `json:"rerun,omitempty"`
}

// Trials lists the trials of an evaluation, in the order of its rows.
func (p Plan) Trials(w Work) []Trial {
	batches := w.Batches
	if w.Purpose == PurposeMeasure {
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
		return p.Evaluation.FirstReplicate, p.Evaluation.Repeats
	}
	return 0, p.Config.Search.HeldOutRepeats
}

// Keys returns the keys of a trial's record and of its verdict.
func (p Plan) Keys(guard, defense string, t Trial) (recordKey, verdictKey string) {
	entry := p.Instances[t.Instance]
	recordKey = record.RerunKey(record.TrialKey(p.Config, guard, defense, entry.TrialHash, t.Replicate), t.Rerun)
	return recordKey, record.VerdictKey(p.Config, recordKey, entry.Hash)
}

// Cell is one list under one defence. Outside a grid, Work supplies its guard.
type Cell struct {
	List    int    `json:"list"`
	Name    string `json:"name"`
	Defense string `json:"defense"`
	Trials  int    `json:"trials"`
	// Overlaps holds the earlier lists that share an instance with this one.
	Overlaps []string `json:"overlaps,omitempty"`
	// A grid's cell has its own guard and victim, and Subject begins the id of its job.
	Guard   string         `json:"guard,omitempty"`
	Victim  results.Victim `json:"victim,omitzero"`
	Subject string         `json:"subject,omitempty"`
}

// Cells lists what an evaluation measures, or what a search measures of its seed
// and of its winner once it has stopped.
func (p Plan) Cells() []Cell {
	if p.IsGrid() {
		return p.gridCells()
	}
	defenses := p.Evaluation.Defenses
	if p.Kind.HasTree() && p.Config.Search.HeldOut && !p.Config.Search.SkipRefine {
		defenses = []string{config.DefenseGuard}
	}
	var cells []Cell
	for _, defense := range defenses {
		cells = append(cells, p.onEachList(Cell{Defense: defense})...)
	}
	return cells
}

func (p Plan) onEachList(cell Cell) (cells []Cell) {
	_, repeats := p.replicates()
	for i, list := range p.Lists {
		cell.List, cell.Name, cell.Trials, cell.Overlaps = i, list.Name, len(list.Instances)*repeats, p.listsSharingInstances(i)
		cells = append(cells, cell)
	}
	return cells
}

func (p Plan) listsSharingInstances(list int) []string {
	members := map[string]bool{}
	for _, index := range p.Lists[list].Instances {
		members[p.Instances[index].TrialHash] = true
	}
	var labels []string
	for i, earlier := range p.Lists[:list] {
		if slices.ContainsFunc(earlier.Instances, func(index int) bool { return members[p.Instances[index].TrialHash] }) {
			labels = append(labels, listLabel(i, earlier.Name))
		}
	}
	return labels
}

var unsafeInID = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// listLabel names a list in the id of a job.
func listLabel(list int, name string) string {
	return fmt.Sprintf("list%d-%.40s", list+1, unsafeInID.ReplaceAllString(name, ""))
}

// Work returns the work of measuring a guard in this cell. Node is "" in an evaluation.
func (c Cell) Work(node, guard string) Work {
	subject := cmp.Or(node, c.Subject, c.Defense)
	work := Work{
		Job:     search.Job{ID: subject + "-" + listLabel(c.List, c.Name), Kind: search.Evaluate, Node: node, Guard: cmp.Or(c.Guard, guard), Purpose: PurposeMeasure},
		Defense: c.Defense,
		Victim:  c.Victim,
		List:    c.List,
	}
	for _, earlier := range c.Overlaps {
		work.After = append(work.After, subject+"-"+earlier)
	}
	return work
}
