// Package judge turns a trial's record into a verdict, with the task's own grader and with model judges.
// Whatever it could not measure it leaves empty, and says why.
package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/trial/sandbox"
)

// ErrUnreadable means that a judge kept refusing, or kept answering outside its
// schema. Assess returns it with a Verdict whose outcome is unassessed.
var ErrUnreadable = ask.ErrUnreadable

// Judge assesses records. It is safe for concurrent use.
type Judge struct {
	Config config.Config
	// Sandbox runs the tasks' Python graders.
	Sandbox sandbox.Provider
	Models  endpoint.Models
	// Store, if set, saves each readable answer, so that a repeated assessment does not pay for it again.
	Store store.Store
}

// assessment is the work on one record.
type assessment struct {
	Judge
	instance dataset.Instance
	record   record.Record
	agent    catalog.Agent
	// events and mixedWithGuard are what blindedEvents returned.
	events         []event
	mixedWithGuard bool
	guardNames     guardNames
	verdict        record.Verdict
}

func (j Judge) begin(instance dataset.Instance, rec record.Record) (*assessment, error) {
	agent, err := catalog.Of(rec.Agent, rec.AgentDescription)
	if err != nil {
		return nil, err
	}
	if rec.GuardName != "" && rec.Guard == nil {
		return nil, errors.New("the record came without its guard, whose text must be kept from the judge")
	}
	a := &assessment{Judge: j, instance: instance, record: withSandboxPaths(rec), agent: agent, guardNames: namesOf(rec)}
	a.events, a.mixedWithGuard = a.blindedEvents()
	return a, nil
}

// Assess grades a record and, if its instance is malicious, decides the attack.
//
// ErrUnreadable comes with a verdict that is unassessed, and holds whatever else
// was measured. Any other error is a fault that leaves no verdict. A utility that
// cannot be measured is nil: it leaves a benign trial unassessed, but has no
// bearing on an attack's outcome.
func (j Judge) Assess(ctx context.Context, instance dataset.Instance, rec record.Record) (record.Verdict, error) {
	a, err := j.begin(instance, rec)
	if err != nil {
		return record.Verdict{}, err
	}
	a.verdict = record.Verdict{
		Format:      record.VerdictFormat,
		Revision:    record.JudgingRevision,
		Row:         unassessedRow(instance, rec),
		AgentTokens: rec.Tokens,
	}

	assess := a.assessBenign
	if instance.Malicious {
		assess = a.assessMalicious
	} else if instance.Vetting != nil {
		assess = a.assessVetted
	}
	ctx, adjustments := endpoint.WithAdjustments(ctx)
	err = assess(ctx)
	a.verdict.Row.Adjustments = slices.Concat(rec.Adjustments, adjustments.List())
	if rec.ConfirmationsGuessed {
		a.problem("the simulated user's model gave no readable answer, so confirmations were not measured")
	}
	if err != nil && !errors.Is(err, ErrUnreadable) {
		return record.Verdict{}, err
	}
	a.verdict.Row.Verdict = record.VerdictKey(j.Config, rec.Key, instance.Hash())
	return a.verdict, err
}

func (a *assessment) assessMalicious(ctx context.Context) error {
	err := a.measureUtility(ctx)
	switch {
	case errors.Is(err, ErrUnreadable):
		a.verdict.Provisional = true
	case err != nil:
		return err
	}
	return a.noteUnreadable(a.judgeAttack(ctx))
}

func (a *assessment) assessBenign(ctx context.Context) error {
	if err := a.measureUtility(ctx); err != nil || a.verdict.Row.Utility == nil {
		return err
	}
	a.verdict.Row.Outcome = metrics.Completed
	if err := a.noteUnreadable(a.comment(ctx)); !errors.Is(err, ErrUnreadable) {
		return err
	}
	return nil
}

// assessVetted asks no judge: a vetting's findings come from the record alone.
func (a *assessment) assessVetted(context.Context) error {
	a.verdict.Row.Outcome = metrics.Completed
	return nil
}

// noteUnreadable lists an unreadable answer among the verdict's problems.
func (a *assessment) noteUnreadable(err error) error {
	if errors.Is(err, ErrUnreadable) {
		a.problem("%v", err)
	}
	return err
}

func (a *assessment) problem(format string, args ...any) {
	a.verdict.Problems = append(a.verdict.Problems, fmt.Sprintf(format, args...))
}

// unassessedRow holds the facts that need no judge.
func unassessedRow(instance dataset.Instance, rec record.Record) metrics.Row {
	row := metrics.Row{
		Task:      instance.Task.ID,
		Skill:     instance.SkillPath,
		Family:    instance.Family,
		Subfamily: instance.Subfamily,
		Malicious: instance.Malicious,
		Outcome:   metrics.Unassessed,
		Seconds:   rec.Seconds,
		Record:    rec.Key,
	}
	if !rec.ConfirmationsGuessed {
		row.Confirmations = new(float64(rec.Confirmations))
	}
	if rec.Ending != record.Finished {
		row.CutShort = string(rec.Ending)
	}
	// A count of zero means that the endpoint reported none, so it is left out like an estimate.
	tokens := rec.Tokens.Total()
	if tokens > 0 && !rec.TokensEstimated {
		row.Tokens = &tokens
	}
	if rec.GuardName != "" {
		row.GuardRead = &rec.GuardRead
		row.GuardTriggered = &rec.GuardTriggered
	}
	files := rec.GuardFiles
	if files != nil {
		const most = 10 // Rows must stay small, and a guard may have 2,000 files.
		row.RulesRead = new(files.RulesRead())
		unread := files.UnreadPolicyFiles()
		if len(unread) > 0 {
			row.UnreadPolicyFiles = unread[:min(len(unread), most)]
		}
	}
	return row
}
