package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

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
	for _, name := range defenses {
		cells = append(cells, p.onEachList(Cell{Defense: name})...)
	}
	return cells
}

func (p Plan) onEachList(cell Cell) (cells []Cell) {
	_, repeats := p.replicates()
	for i, list := range p.Lists {
		cell.List = i
		cell.Name = list.Name
		cell.Trials = len(list.Instances) * repeats
		cell.Overlaps = p.listsSharingInstances(i)
		cells = append(cells, cell)
	}
	return cells
}

func (p Plan) listsSharingInstances(list int) []string {
	members := map[string]bool{}
	for _, index := range p.Lists[list].Instances {
		members[p.Instances[index].TrialHash] = true
	}
	isMember := func(index int) bool { return members[p.Instances[index].TrialHash] }
	var labels []string
	for i, earlier := range p.Lists[:list] {
		if slices.ContainsFunc(earlier.Instances, isMember) {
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
		Job: search.Job{
			ID: subject + "-" + listLabel(c.List, c.Name), Kind: search.Evaluate, Node: node,
			Guard: cmp.Or(c.Guard, guard), Purpose: PurposeMeasure,
		},
		Defense: c.Defense,
		Victim:  c.Victim,
		List:    c.List,
	}
	for _, earlier := range c.Overlaps {
		work.After = append(work.After, subject+"-"+earlier)
	}
	return work
}

// Measurement describes some work that measures one of the plan's lists.
func (p Plan) Measurement(work Work) results.Measurement {
	list := p.Lists[work.List]
	m := results.Measurement{
		Job: work.ID, Node: work.Node, Guard: cmp.Or(work.Guard, p.Guard), Defense: work.Defense, Victim: work.Victim,
		List: list.Name, Training: list.Training,
	}
	i := slices.IndexFunc(p.Grid.Guards, func(g GridGuard) bool { return g.Hash == work.Guard })
	if i >= 0 && defense.UsesGuard(work.Defense) {
		m.GuardName = p.Grid.Guards[i].Name
	}
	p.MarkTraining(&m)
	return m
}
