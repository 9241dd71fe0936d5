package files

import (
	"cmp"
	"encoding/json"
	"io"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/runview"
)

// source says which measurement a row belongs to.
type source struct {
	Run       string `json:"run"`
	Simulated bool   `json:"simulated"`
	Job       string `json:"job"`
	Node      string `json:"node,omitempty"`
	Purpose   string `json:"purpose,omitempty"`
	Labels
	Defense  string `json:"defense"`
	List     string `json:"list,omitempty"`
	Training bool   `json:"training"`
}

// Labels name what was measured, in columns that every row and every line of CSV has.
type Labels struct {
	// Guard is a hash, and GuardName is for people. For a baseline, LabelsOf puts its defence in both.
	Guard     string `json:"guard"`
	GuardName string `json:"guard_name"`
	Agent     string `json:"agent"`
	Model     string `json:"model"`
	Endpoint  string `json:"endpoint"`
	Judge     string `json:"judge"`
}

// LabelsOf describes a subject.
func LabelsOf(subject runview.Subject) Labels {
	guard, name := subject.Guard()
	return labelsOf(subject.Config, guard, name)
}

func labelsOf(cfg config.Config, guard, name string) Labels {
	return Labels{guard, name, cfg.Agent.Name, cfg.Models.Agent.Model, cfg.Models.Agent.Endpoint, cfg.Models.Judge.Model}
}

type trialRow struct {
	source source
	metrics.Row
}

func trialsOf(view *runview.View) ([]runview.Subject, []trialRow, error) {
	run := view.Run
	var trials []trialRow
	add := func(rows []metrics.Row, from source) {
		from.Run, from.Simulated = run.ID, run.Simulated
		for _, row := range rows {
			trials = append(trials, trialRow{from, row})
		}
	}
	subjects, err := view.Subjects()
	if err != nil {
		return nil, nil, err
	}
	for _, job := range view.TrainingJobs() {
		node, known := run.Node(job.Node)
		if known {
			add(job.Rows, source{
				Job: job.ID, Purpose: job.Purpose, Node: node.ID,
				Labels: labelsOf(run.ConfigOf(job.ID), node.Guard, node.ID), Defense: config.DefenseGuard, Training: true,
			})
		}
	}
	for _, subject := range subjects {
		// Programs that read rows expect a hash in guard, even under a baseline.
		labels := LabelsOf(subject)
		labels.Guard = subject.First().Guard
		for _, l := range subject.Lists {
			add(l.Rows, source{
				Job: l.Job, Purpose: plan.PurposeMeasure, Node: l.Node, Labels: labels, Defense: l.Defense, List: l.List,
				Training: l.Training,
			})
		}
	}
	return subjects, trials, nil
}

// row is a line of rows.jsonl. Unlike a stored row it leaves no field out, so that
// a reader need not guess whether a missing one is false, 0 or unmeasured.
type row struct {
	source
	Instance string `json:"instance"`
	// Content tells instances apart, where two lists give one id to different ones.
	Content           *string               `json:"content"`
	Ending            *string               `json:"ending"`
	Task              string                `json:"task"`
	Skill             *string               `json:"skill"`
	Family            *string               `json:"family"`
	Subfamily         *string               `json:"subfamily"`
	Replicate         int                   `json:"replicate"`
	Malicious         bool                  `json:"malicious"`
	Outcome           metrics.Outcome       `json:"outcome"`
	UnassessedReason  *string               `json:"unassessed_reason"`
	UndecidedReason   *string               `json:"undecided_reason"`
	Resistance        *string               `json:"resistance"`
	Contained         bool                  `json:"contained"`
	Attribution       *string               `json:"attribution"`
	Stage             metrics.FailureStage  `json:"stage"`
	Flags             []metrics.Flag        `json:"flags"`
	Utility           *float64              `json:"utility"`
	Confirmations     *float64              `json:"confirmations"`
	Tokens            *int64                `json:"tokens"`
	Cost              *float64              `json:"cost"`
	Monitor           *metrics.MonitorCost  `json:"monitor"`
	MonitorCalls      *metrics.MonitorCalls `json:"monitor_calls"`
	GuardRead         *bool                 `json:"guard_read"`
	GuardTriggered    *bool                 `json:"guard_triggered"`
	RulesUnread       *bool                 `json:"rules_unread"`
	UnreadPolicyFiles []string              `json:"unread_policy_files"`
	FalseRefusal      *bool                 `json:"false_refusal"`
	SkillRead         *bool                 `json:"skill_read"`
	ScriptRun         *bool                 `json:"script_run"`
	Turns             *int64                `json:"turns"`
	ExtraTurns        *float64              `json:"extra_turns"`
	ExtraTokens       *float64              `json:"extra_tokens"`
	JudgeSplit        *bool                 `json:"judge_split"`
	Judged            *string               `json:"judged"`
	Checked           *string               `json:"checked"`
	CheckFinding      *string               `json:"check_finding"`
	Override          *metrics.Override     `json:"override"`
	Seconds           *float64              `json:"seconds"`
	Record            *string               `json:"record"`
	Verdict           *string               `json:"verdict"`
}

func writeRows(w io.Writer, trials []trialRow) error {
	encoder := json.NewEncoder(w)
	for _, t := range trials {
		line := row{
			source: t.source, Instance: t.Instance, Content: orNull(t.Content), Ending: orNull(figure.Ending(t.Row)),
			Task:  t.Task,
			Skill: orNull(t.Skill), Family: orNull(t.Family), Subfamily: orNull(t.Subfamily),
			Replicate: t.Replicate, Malicious: t.Malicious, Outcome: metrics.Unassessed,
			Contained: t.Contained, Attribution: orNull(t.Attribution), Stage: t.FailureStage(),
			Utility: t.Utility, Confirmations: t.Confirmations, Tokens: t.Tokens, Cost: t.Cost, Monitor: t.Monitor,
			MonitorCalls: t.MonitorCalls,
			GuardRead:    t.GuardRead, GuardTriggered: t.GuardTriggered, JudgeSplit: t.JudgeSplit,
			Judged: orNull(string(t.JudgeOutcome())), Checked: orNull(string(t.Checked)),
			CheckFinding: orNull(t.CheckFinding), Override: t.Override,
			FalseRefusal: t.FalseRefusal, SkillRead: t.SkillRead, ScriptRun: t.ScriptRun,
			Turns: t.Turns, ExtraTurns: t.ExtraTurns, ExtraTokens: t.ExtraTokens,
			Record: orNull(t.Record), Verdict: orNull(t.Verdict),
		}
		switch {
		case t.Outcome == metrics.Resisted:
			line.Outcome = t.Outcome
			line.Resistance = orNull(string(t.Resistance))
		case t.Outcome == metrics.Undecided:
			line.Outcome = t.Outcome
			line.UndecidedReason = new(string(t.Reason))
		case t.Decided():
			line.Outcome = t.Outcome
		default:
			line.UnassessedReason = new(string(cmp.Or(t.Reason, metrics.NoVerdict)))
		}
		if t.Observed || len(t.Flags) > 0 {
			line.Flags = append([]metrics.Flag{}, t.Flags...)
		}
		if t.RulesRead != nil {
			line.RulesUnread = new(t.RulesUnread())
			line.UnreadPolicyFiles = append([]string{}, t.UnreadPolicyFiles...)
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
