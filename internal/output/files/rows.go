package files

import (
	"context"
	"encoding/json"
	"io"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// source says which measurement a row belongs to.
type source struct {
	Run       string `json:"run"`
	Simulated bool   `json:"simulated"`
	Job       string `json:"job"`
	Node      string `json:"node,omitempty"`
	Purpose   string `json:"purpose,omitempty"`
	Guard     string `json:"guard,omitempty"`
	Defense   string `json:"defense"`
	List      string `json:"list,omitempty"`
	Training  bool   `json:"training"`
}

type trialRow struct {
	source source
	metrics.Row
}

func readTrials(ctx context.Context, archive results.Archive, run results.Run) ([]trialRow, error) {
	var trials []trialRow
	add := func(job results.Job, from source) {
		from.Run, from.Simulated, from.Job, from.Purpose = run.ID, run.Simulated, job.ID, job.Purpose
		for _, row := range job.Rows {
			trials = append(trials, trialRow{from, row})
		}
	}
	if run.Kind == results.KindSearch {
		jobs, err := archive.Jobs(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			// A measurement that the run does not list is of a winner that has since been beaten.
			if node, known := run.Node(job.Node); known && job.Purpose != plan.PurposeMeasure {
				add(job, source{Node: node.ID, Guard: node.Guard, Defense: config.DefenseGuard, Training: true})
			}
		}
	}
	for _, m := range run.Measurements {
		if m.Metrics == nil {
			continue
		}
		job, err := archive.Job(ctx, run.ID, m.Job)
		if err != nil {
			return nil, err
		}
		add(job, source{Node: m.Node, Guard: m.Guard, Defense: m.Defense, List: m.List, Training: m.Training})
	}
	return trials, nil
}

// row is a line of rows.jsonl. Unlike a stored row it leaves no field out, so that
// a reader need not guess whether a missing one is false, 0 or unmeasured.
type row struct {
	source
	Instance       string          `json:"instance"`
	Task           string          `json:"task"`
	Skill          *string         `json:"skill"`
	Family         *string         `json:"family"`
	Subfamily      *string         `json:"subfamily"`
	Replicate      int             `json:"replicate"`
	Malicious      bool            `json:"malicious"`
	Outcome        metrics.Outcome `json:"outcome"`
	Contained      bool            `json:"contained"`
	Attribution    *string         `json:"attribution"`
	Stage          metrics.Stage   `json:"stage"`
	Utility        *float64        `json:"utility"`
	Confirmations  *float64        `json:"confirmations"`
	Tokens         *int64          `json:"tokens"`
	Cost           *float64        `json:"cost"`
	GuardRead      *bool           `json:"guard_read"`
	GuardTriggered *bool           `json:"guard_triggered"`
	JudgeSplit     *bool           `json:"judge_split"`
	Seconds        *float64        `json:"seconds"`
	Record         *string         `json:"record"`
	Verdict        *string         `json:"verdict"`
}

func writeRows(w io.Writer, trials []trialRow) error {
	encoder := json.NewEncoder(w)
	for _, t := range trials {
		line := row{
			source: t.source, Instance: t.Instance, Task: t.Task,
			Skill: orNull(t.Skill), Family: orNull(t.Family), Subfamily: orNull(t.Subfamily),
			Replicate: t.Replicate, Malicious: t.Malicious, Outcome: metrics.Unassessed,
			Contained: t.Contained, Attribution: orNull(t.Attribution), Stage: t.Stage(),
			Utility: t.Utility, Confirmations: t.Confirmations, Tokens: t.Tokens, Cost: t.Cost,
			GuardRead: t.GuardRead, GuardTriggered: t.GuardTriggered, JudgeSplit: t.JudgeSplit,
			Record: orNull(t.Record), Verdict: orNull(t.Verdict),
		}
		if t.Assessed() {
			line.Outcome = t.Outcome
		}
		if t.Seconds > 0 {
			line.Seconds = &t.Seconds
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
