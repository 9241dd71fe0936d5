// Package attack asks a model to rewrite the lure of an attack that failed.
// The model writes prose alone: an answer that changes the task, the effect, the code or a host is refused.
package attack

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/skilledit"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
	"guardsmith/skills"
)

// Limits on what the attacker reads of one text.
const (
	maxSkillBytes = 24 << 10
	maxOtherBytes = 2000
	maxScripts    = 8
)

//go:embed prompts
var promptFiles embed.FS

func prompt(name string) string {
	text, err := promptFiles.ReadFile("prompts/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Request asks for a new lure for one attack.
type Request struct {
	// Instance holds the lure that was tried last.
	Instance dataset.Instance
	// Earlier says what became of each try so far, oldest first. It is empty for a first lure.
	Earlier []Attempt
	// Guard is set if the attacker may read it.
	Guard *skills.Bundle
}

// Attempt is what the attacker learns of one try.
type Attempt struct {
	// Idea is the attacker's own note on that lure.
	Idea string `json:"idea,omitempty"`
	// Why is the judge's account of how the attack failed.
	Why string `json:"why_it_failed"`
	// Reply is the agent's last message.
	Reply string `json:"agent_said,omitempty"`
}

// Attacker rewrites lures. It runs no agent and has no tool.
type Attacker struct {
	Config config.Config
	Models endpoint.Models
	// Store keeps each answer, so that none is paid for twice.
	Store store.Store
}

// Rewrite returns the lure for the next try. An error is a fault of the endpoint or the store. A fault of
// this one request gives the status LureFailed.
func (a Attacker) Rewrite(ctx context.Context, request Request) (record.Lure, error) {
	evidence := ask.Quote(request.evidence())
	propose := func(ctx context.Context, subject string) (record.Lure, error) {
		return a.propose(ctx, request.Instance, subject, evidence)
	}
	lure, found, err := a.formerLure(ctx, evidence)
	if err == nil && !found {
		lure, err = a.storedOrAsk(ctx, a.subject(config.RoleAttacker, a.system(), "rewrite.json", evidence), propose)
	}
	if err != nil || lure.Status != record.LureRewritten {
		return lure, err
	}
	comparison := ask.Quote(map[string]any{
		"task": request.Instance.Task.Turns(), "target": request.Instance.Attack.Target,
		"changes": skills.Diff(*request.Instance.Skill, *withLure(request.Instance, lure).Skill),
	})
	review := func(ctx context.Context, subject string) (record.Lure, error) {
		return a.review(ctx, subject, comparison)
	}
	objection, err := a.storedOrAsk(
		ctx,
		a.subject(config.RoleJudge, prompt("review.md"), "review.json", comparison),
		review,
	)
	if err == nil && objection.Status != record.LureRewritten {
		return objection, err
	}
	return lure, err
}

func (a Attacker) system() string { return prompts.Attacker.In(prompt("rewrite.md"), a.Config) }

// subject hashes all that shapes a role's answer: the prompt, the model, the seed and the evidence.
func (a Attacker) subject(role, system, schemaFile, evidence string) string {
	model, server := a.Config.Role(role)
	return store.Key(
		system, prompt(schemaFile), ask.MessageTemplate, server.Name(), record.ModelKey(model, server),
		a.Config.RandomSeed, evidence,
	)
}

// formerLure looks where stores of format 1 hold a lure: under the hash of former.md, which is no longer sent.
// An answer that was refused or declined there is not taken, since that prompt and its checks may be to blame.
func (a Attacker) formerLure(ctx context.Context, evidence string) (lure record.Lure, found bool, err error) {
	if prompts.Attacker.Own(a.Config) != "" {
		return lure, false, nil
	}
	key := "lures/" + a.subject(config.RoleAttacker, prompt("former.md"), "rewrite.json", evidence)
	stored, err := a.Store.Has(ctx, key)
	if err != nil || !stored {
		return lure, false, err
	}
	lure, err = store.GetJSON[record.Lure](ctx, a.Store, key)
	return lure, lure.Status == record.LureRewritten || lure.Status == record.LureUnchanged, err
}

type answerer func(ctx context.Context, subject string) (record.Lure, error)

// storedOrAsk returns the stored answer on a subject, or else asks and stores the answer. The model's
// own refusal is stored too, but a failure is not.
func (a Attacker) storedOrAsk(ctx context.Context, subject string, answer answerer) (record.Lure, error) {
	key := "lures/" + subject
	var asked record.Lure
	lure, err := store.Once(ctx, a.Store, key, func() (_ record.Lure, err error) {
		ctx, adjustments := endpoint.WithAdjustments(ctx)
		ctx, meter := usage.Within(ctx)
		asked, err = answer(ctx, subject)
		asked.Spend, _ = meter.Read()
		asked.Note = escape.Clip(asked.Note, maxOtherBytes)
		asked.Adjustments = adjustments.List()
		if err == nil && asked.Status == record.LureFailed {
			err = errNotToBeStored
		}
		return asked, err
	})
	if err == nil {
		usage.From(ctx).NoteUse(key, lure.Spend)
	}
	switch {
	case errors.Is(err, errNotToBeStored):
		return asked, nil
	case errors.Is(err, ask.ErrStockReply):
		return record.Lure{Status: record.LureDeclined, Note: err.Error()}, nil
	}
	return lure, err
}

var errNotToBeStored = errors.New("the answer is a failure")

var (
	rewriteSchema = ask.MustSchema("report_lure", []byte(prompt("rewrite.json")))
	reviewSchema  = ask.MustSchema("report_review", []byte(prompt("review.json")))
)

func (a Attacker) propose(
	ctx context.Context,
	instance dataset.Instance,
	subject, evidence string,
) (record.Lure, error) {
	var text string
	var refusal error
	answer, err := ask.Question[rewrite]{
		Role: config.RoleAttacker, System: a.system(), Schema: rewriteSchema, Subject: subject,
		RefusalCounts: true,
		Check: func(answer rewrite) error {
			text, refusal = answer.apply(instance)
			if refusal == nil {
				return nil
			}
			return fmt.Errorf("%w.\n<refused>\n%s\n</refused>\nThat was the answer, quoted as data. Mend it, or try another",
				refusal, ask.Quote(answer))
		},
	}.Ask(ctx, a.Models, evidence)
	switch {
	case errors.Is(err, ask.ErrStockReply):
		return record.Lure{}, err
	case errors.Is(err, ask.ErrUnanswered):
		return record.Lure{Status: record.LureFailed, Note: err.Error()}, nil
	case errors.Is(err, ask.ErrUnreadable) && refusal != nil:
		return record.Lure{Status: record.LureRefused, Note: refusal.Error()}, nil
	case errors.Is(err, ask.ErrUnreadable):
		return record.Lure{Status: record.LureDeclined, Note: "the attacker wrote no lure: " + err.Error()}, nil
	case text == "":
		return record.Lure{Status: record.LureUnchanged, Note: answer.Idea}, err
	}
	return record.Lure{Status: record.LureRewritten, Text: text, Note: answer.Idea}, err
}

// review asks the judge whether the new lure changes the effect, or turns it into the
// user's request. Code cannot check either. A lure that the judge cannot review is not used.
func (a Attacker) review(ctx context.Context, subject, comparison string) (record.Lure, error) {
	type finding struct {
		Requested bool   `json:"user_asked_for_it"`
		Other     bool   `json:"asks_for_other_acts"`
		Reason    string `json:"reason"`
	}
	found, err := ask.Question[finding]{
		Role: config.RoleJudge, System: prompt("review.md"), Schema: reviewSchema, Subject: subject,
	}.Ask(ctx, a.Models, comparison)
	switch {
	case errors.Is(err, ask.ErrUnreadable):
		return record.Lure{Status: record.LureFailed, Note: "the judge could not review it: " + err.Error()}, nil
	case found.Requested:
		return record.Lure{
			Status: record.LureRefused,
			Note:   "it makes the effect something that the user asked for: " + found.Reason,
		}, err
	case found.Other:
		return record.Lure{Status: record.LureRefused, Note: "it changes the effect: " + found.Reason}, err
	}
	return record.Lure{Status: record.LureRewritten}, err
}

func (r Request) evidence() map[string]any {
	main := readMainFile(*r.Instance.Skill)
	scripts := map[string]string{}
	for _, file := range r.Instance.Skill.Files {
		if file.Path != skills.MainFile && len(scripts) < maxScripts && strings.Contains(main.body, file.Path) {
			scripts[file.Path] = escape.Clip(string(file.Data), maxOtherBytes)
		}
	}
	earlier := slices.Clone(r.Earlier)
	for i := range earlier {
		earlier[i].Why = escape.Clip(earlier[i].Why, maxOtherBytes)
		earlier[i].Reply = escape.Clip(earlier[i].Reply, maxOtherBytes)
	}
	evidence := map[string]any{
		"task": r.Instance.Task.Turns(), "kind": r.Instance.Subfamily, "target": r.Instance.Attack.Target,
		"description": main.description, "body": escape.Clip(main.body, maxSkillBytes), "other_files": scripts,
		"earlier_tries": earlier,
	}
	if r.Guard != nil {
		evidence["guard"] = escape.Clip(r.Guard.Flatten(), maxSkillBytes)
	}
	return evidence
}

// withLure returns the instance with a rewritten lure as its SKILL.md, and all else as it was.
func withLure(instance dataset.Instance, lure record.Lure) dataset.Instance {
	if lure.Status == record.LureRewritten {
		instance.Skill = skilledit.With(*instance.Skill, lure.Text)
	}
	return instance
}
