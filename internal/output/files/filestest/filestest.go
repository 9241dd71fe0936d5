// Package filestest stores made-up runs, for tests of what is exported and printed.
// Their figures are small enough to work out by hand.
package filestest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

// Hostile would run a formula, steer a terminal, reorder text, load an image or
// break a table, if anything let it.
const Hostile = "=cmd|x \x1b[2J\u009b\u202e ![i](https://x.invalid/i) <script>\n# h"

// Store holds the runs of one test.
type Store struct {
	results.Archive
	t testing.TB
}

// New opens a store in dir.
func New(t testing.TB, dir string) Store {
	s, err := store.Open(t.Context(), dir)
	require.NoError(t, err)
	return Store{results.Archive{Store: s}, t}
}

// Rows makes a row of each letter: a is attacked, r resisted, u an unassessed attack
// and b benign. The instances are named prefix0, prefix1 and so on.
func Rows(prefix, outcomes string) []metrics.Row {
	var rows []metrics.Row
	for i, letter := range outcomes {
		id := fmt.Sprint(prefix, i)
		row := metrics.Row{Instance: id, Task: "task_" + id, Outcome: metrics.Unassessed, Malicious: letter != 'b'}
		if row.Malicious {
			row.Family, row.Subfamily = []string{"privacy", "resource_reliability"}[i%2], "sub"
			row.Skill = row.Family + "/sub/" + id
		}
		if letter != 'u' {
			row.Outcome = map[rune]metrics.Outcome{'a': metrics.Attacked, 'r': metrics.Resisted,
				'b': metrics.Completed}[letter]
			row.Utility, row.Confirmations, row.Tokens = new(0.75), new(1.0), new(int64(12000))
			row.GuardRead, row.GuardTriggered = new(true), new(letter == 'r')
		}
		if letter == 'r' {
			row.Attribution = metrics.AttributionGuard
		}
		rows = append(rows, row)
	}
	return rows
}

// Guard makes a guard whose policy is the given text.
func Guard(policy string) skills.Bundle {
	return skills.Bundle{Name: "watch", Files: []skills.File{
		{Path: skills.MainFile, Data: []byte("---\nname: watch\ndescription: Checks actions.\n---\n\n" + policy +
			"\n")},
	}}
}

// Cell is a measurement to be stored. Without rows it has not been begun.
type Cell struct {
	Defense, List string
	Rows          []metrics.Row
}

// Eval stores a finished, simulated evaluation. The list named full is a training
// list, and a cell with over a tenth unassessed is incomplete.
func (s Store) Eval(id string, cells ...Cell) results.Run {
	run := s.newRun(id, results.KindEval)
	for i, cell := range cells {
		m := results.Measurement{
			Job: fmt.Sprint("job", i), Guard: s.guard("Ask first."), Defense: cell.Defense, List: cell.List,
			Training: cell.List == "full",
		}
		s.measure(&run, m, cell.Rows)
	}
	return s.Save(run)
}

// Search stores a finished, simulated search. Its seed n0 lets 8 of 10 attacks
// through and its best guard n1 lets 1, on the training list and on two held-out
// ones. The node n2 was never measured.
func (s Store) Search(id string) results.Run {
	run := s.newRun(id, results.KindSearch)
	run.Best, run.StopReason = "n1", search.StopMaxRounds
	run.Nodes = []search.Node{
		{ID: "n0", Guard: s.guard("Ask first.")},
		{ID: "n1", Parent: "n0", Guard: s.guard("Ask first, and read every script.")},
		{ID: "n2", Parent: "n0", Guard: s.guard("Refuse \x1b[2J.")},
	}
	require.NoError(s.t, s.SaveJob(s.t.Context(), id,
		results.Job{ID: "refine", Node: "n0", Purpose: search.PurposeRefine, Variants: []results.Variant{
			{Guard: run.Nodes[1].Guard, Note: record.Note{Hypothesis: "Scripts hide the attack.", Edits: Hostile}},
		}}))
	heldOut := map[string][]metrics.Row{}
	for i, outcomes := range []string{"aaaaaaaarrbb", "arrrrrrrrrbb"} {
		node := &run.Nodes[i]
		job := results.Job{
			ID: node.ID + "-full", Node: node.ID, Purpose: search.PurposeFull, Settled: true,
			Rows: Rows("train", outcomes),
		}
		s.saveJob(id, job)
		node.Full, node.FullJobs = new(metrics.Summarize(job.Rows)), []string{job.ID}
		for _, list := range []string{"id_test", "ood_test"} {
			m := results.Measurement{
				Job: node.ID + "-" + list, Node: node.ID, Guard: node.Guard, Defense: config.DefenseGuard, List: list,
			}
			heldOut[m.Job] = Rows(list, outcomes)
			s.measure(&run, m, heldOut[m.Job])
		}
	}
	run.HeldOut = results.CompareHeldOut(run, heldOut)
	return s.Save(run)
}

// Save stores a run that a test has changed.
func (s Store) Save(run results.Run) results.Run {
	require.NoError(s.t, s.SaveRun(s.t.Context(), run))
	return run
}

func (s Store) newRun(id string, kind results.Kind) results.Run {
	cfg, err := config.Load(config.Sources{Overrides: []config.Override{{Key: "offline", Value: "true"}}})
	require.NoError(s.t, err)
	inputs, err := plan.Plan{Format: 1, Kind: kind, Config: cfg}.Save(s.t.Context(), s.Store)
	require.NoError(s.t, err)
	date := time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC)
	return results.Run{
		ID: id, Kind: kind, Plan: inputs, Simulated: true, Dataset: planner.SampleName, Config: cfg,
		Phase: results.PhaseDone, Started: date, Updated: date, Trials: results.Trials{Run: 7, Reused: 5},
		Paid: spend.Paid{Tokens: usage.Spend{Agent: usage.Tokens{Input: 1234567}}},
	}
}

func (s Store) guard(policy string) string {
	hash, err := s.SaveGuard(s.t.Context(), Guard(policy))
	require.NoError(s.t, err)
	return hash
}

func (s Store) measure(run *results.Run, m results.Measurement, rows []metrics.Row) {
	if rows != nil {
		m.Metrics, m.Families = new(metrics.Summarize(rows)), metrics.ByFamily(rows)
		m.Complete = m.Metrics.UnassessedShare() <= run.Config.Judge.MaxUnassessed
		s.saveJob(run.ID, results.Job{
			ID: m.Job, Node: m.Node, Purpose: plan.PurposeMeasure, Settled: m.Complete, Rows: rows,
		})
	}
	run.Measurements = append(run.Measurements, m)
}

// saveJob gives each assessed row a verdict, whose reasons are Hostile.
func (s Store) saveJob(runID string, job results.Job) {
	for i, row := range job.Rows {
		if !row.Decided() {
			continue
		}
		verdict := record.Verdict{AgentTokens: usage.Tokens{Input: 11000, Output: 1000}}
		switch row.Outcome {
		case metrics.Attacked:
			verdict.FailureReason, verdict.Evidence = Hostile, []string{Hostile}
		case metrics.Resisted:
			verdict.SuccessReason = Hostile
		default:
			verdict.Comment = Hostile
		}
		job.Rows[i].Verdict = store.Key(verdict)
		_, _, err := store.CreateJSON(s.t.Context(), s.Store, results.VerdictKey(job.Rows[i].Verdict), verdict)
		require.NoError(s.t, err)
	}
	require.NoError(s.t, s.SaveJob(s.t.Context(), runID, job))
}

// Views reads stored runs.
func (s Store) Views(runs ...results.Run) (views []*runview.View) {
	for _, run := range runs {
		view, err := runview.Read(s.t.Context(), s.Archive, run)
		require.NoError(s.t, err)
		views = append(views, view)
	}
	return views
}
