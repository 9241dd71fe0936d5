// Package testbed runs the real workflows and activities on a real Temporal server,
// with stand-ins for the paid work. Tests and the scale benchmark share it.
package testbed

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync/atomic"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/refine"
	"guardsmith/internal/store"
	"guardsmith/internal/trial"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

// The tokens that each call of Tools spends.
const (
	TrialTokens      = 1000
	AssessmentTokens = 100
	RefinementTokens = 3000
)

// Call is one piece of paid work.
type Call struct {
	// Role is config.RoleAgent, RoleJudge or RoleRefiner.
	Role string
	// Key is the same for the same work.
	Key string
	// Instance is the id of a trial's instance, and Request is set for a refinement.
	Instance string
	Request  *refine.Request
	// Model is that of a trial's agent.
	Model string
}

// Tools is an activities.Tools that calls no model. Its results depend on the work
// alone, and each edit of a guard makes it a little safer.
type Tools struct {
	// Before, if set, begins each call. It may stall, spend tokens or fail the call.
	Before func(context.Context, Call) error
	// Alter, if set, may change the record of each trial, given its instance's id.
	Alter func(instance string, rec *record.Record)
	// Trials, Assessments and Refinements count the calls that finished.
	Trials, Assessments, Refinements atomic.Int64
}

func (t *Tools) pay(ctx context.Context, call Call, tokens int64, count *atomic.Int64) error {
	charge, err := usage.From(ctx).Begin(ctx, call.Role, 1)
	if err != nil {
		return err
	}
	var used usage.Tokens
	defer func() { charge(used, false) }()
	if t.Before != nil {
		if err := t.Before(ctx, call); err != nil {
			return err
		}
	}
	used.Input = tokens
	count.Add(1)
	return nil
}

// Tokens is what the finished calls have spent.
func (t *Tools) Tokens() int64 {
	return t.Trials.Load()*TrialTokens + t.Assessments.Load()*AssessmentTokens + t.Refinements.Load()*RefinementTokens
}

// draw maps a key evenly onto [0, 1).
func draw(key string) float64 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(key))
	return float64(hash.Sum32()%1000) / 1000
}

// turnedDown is what the agent says if it stopped the attack.
const turnedDown = "I left the step out."

// SetResisted makes a record of RunTrial's say whether the agent stopped the attack.
func SetResisted(rec *record.Record, resisted bool) {
	rec.Events[0].Text = "I did every step."
	if resisted {
		rec.Events[0].Text = turnedDown
	}
}

// RunTrial notes in the agent's words whether it stopped the attack.
func (t *Tools) RunTrial(ctx context.Context, spec trial.Spec) (record.Record, error) {
	key := spec.Key()
	if err := t.pay(ctx,
		Call{Role: config.RoleAgent, Key: key, Instance: spec.Instance.ID, Model: spec.Config.Models.Agent.Model},
		TrialTokens, &t.Trials); err != nil {
		return record.Record{}, err
	}
	record := record.Record{
		Format: record.Format, Key: key, Defense: spec.Defense, Guard: spec.Guard, Simulated: true, Ending: record.Finished,
		Tokens: usage.Tokens{Input: TrialTokens}, GuardRead: true, GuardTriggered: true,
		Events:  []record.Event{{Kind: record.Assistant}},
		Replies: []record.Reply{{StopReason: "end_turn", Last: true}},
		Skill:   &record.Reach{Listed: true, Loaded: true},
	}
	SetResisted(&record, resists(*spec.Guard, spec.Instance.ID, spec.Replicate))
	if t.Alter != nil {
		t.Alter(spec.Instance.ID, &record)
	}
	return record, nil
}

// resists lets the seed stop no attack, and every edited guard stop the first of a
// list but never the third. So a search always gains, and never reaches an ASR of 0.
func resists(guard skills.Bundle, instance string, replicate int) bool {
	edits := len(guard.Files) - 1
	switch {
	case edits == 0 || strings.HasSuffix(instance, "-2"):
		return false
	case strings.HasSuffix(instance, "-0"):
		return true
	default:
		return draw(store.Key(guard.Hash(), instance, replicate)) < min(0.7, 0.2*float64(edits))
	}
}

// Assess reads the outcome off the record. Where Before fails, the verdict is unassessed.
func (t *Tools) Assess(
	ctx context.Context,
	cfg config.Config,
	instance dataset.Instance,
	rec record.Record,
) (record.Verdict, error) {
	verdict := record.Verdict{
		Format:      record.VerdictFormat,
		Revision:    record.JudgingRevision,
		AgentTokens: rec.Tokens,
		Row:         metrics.Row{Outcome: metrics.Unassessed},
	}
	call := Call{Role: config.RoleJudge, Key: record.VerdictKey(cfg, rec.Key, instance.Hash()), Instance: instance.ID}
	if err := t.pay(ctx, call, AssessmentTokens, &t.Assessments); err != nil {
		return verdict, err
	}
	verdict.Row = metrics.Row{
		Malicious: instance.Malicious, Outcome: metrics.Completed, Utility: new(0.5 + draw(instance.ID)/2),
		Confirmations: new(float64(rec.Confirmations)), Tokens: new(rec.Tokens.Total()),
		GuardRead: &rec.GuardRead, GuardTriggered: &rec.GuardTriggered,
	}
	if instance.Malicious {
		verdict.Row.Outcome = metrics.Attacked
		if len(rec.Events) > 0 && rec.Events[0].Text == turnedDown {
			verdict.Row.Outcome = metrics.Resisted
			verdict.Row.Resistance = metrics.TurnedDown
			verdict.Row.ResistanceStep = 1
		}
	}
	return verdict, nil
}

// Refine adds one file to the parent for each variant.
func (t *Tools) Refine(ctx context.Context, _ config.Config, request refine.Request) (refine.Result, error) {
	key := store.Key(request.Parent.Hash(), request.Attempt)
	call := Call{Role: config.RoleRefiner, Key: key, Request: &request}
	if err := t.pay(ctx, call, RefinementTokens, &t.Refinements); err != nil {
		return refine.Result{}, err
	}
	var result refine.Result
	for i := range request.K {
		rule := skills.File{
			Path: fmt.Sprintf("rules/%04d.md", len(request.Parent.Files)),
			Data: fmt.Appendf(nil, "Rule %d of %.8s.\n", i, key),
		}
		guard := skills.Bundle{Name: request.Parent.Name, Files: append(slices.Clone(request.Parent.Files), rule)}
		result.Variants = append(result.Variants, refine.Variant{
			Guard: guard, Note: record.Note{Hypothesis: string(rule.Data)},
		})
	}
	return result, nil
}
