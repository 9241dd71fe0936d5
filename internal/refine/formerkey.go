package refine

import (
	"cmp"
	_ "embed"
	"maps"
	"math"
	"slices"
	"strings"
	"text/template"

	"guardsmith/internal/escape"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

// Stores of format 1 hold sessions under the hash of a prompt that is no longer sent. This file
// writes that prompt, only to find them. It is part of the store's format, so its output must not change.

//go:embed prompts/former.tmpl
var formerText string

var formerTemplate = template.Must(template.New("former").Parse(formerText))

type formerFeedback struct {
	Variants  []string                     `json:"variants"`
	Files     []string                     `json:"files"`
	Metrics   map[string]*float64          `json:"metrics"`
	Stages    map[metrics.FailureStage]int `json:"stages"`
	Patterns  []pattern                    `json:"patterns"`
	Failures  []formerFailure              `json:"failures"`
	Benign    []formerCost                 `json:"benign"`
	Ancestors []record.Note                `json:"ancestors"`
	Accepted  []record.Note                `json:"accepted"`
	Refused   []refusedTry                 `json:"refused"`
	Edits     []formerEdit                 `json:"edits,omitempty"`
	Aims      map[string]aim               `json:"aims,omitempty"`
}

type formerFailure struct {
	kind
	Reason      string   `json:"reason"`
	Evidence    []string `json:"evidence"`
	RulesUnread bool     `json:"rules_unread,omitzero"`
	UnreadFiles []string `json:"unread_files,omitempty"`
}

type formerCost struct {
	Utility       float64 `json:"utility"`
	Confirmations float64 `json:"confirmations"`
	Comment       string  `json:"comment"`
}

type formerEdit struct {
	Edit  string   `json:"edit"`
	Kept  bool     `json:"kept"`
	Fixed []string `json:"fixed"`
	Broke []string `json:"broke"`
}

func formerPrompt(request Request, now feedback, maxRewrite float64) string {
	var rows []metrics.Row
	for _, finding := range latest(request.Findings, func(f Finding) bool { return f.Kinship != OtherBranch && !f.OtherModel }) {
		rows = append(rows, finding.Verdict.Row)
	}
	m := metrics.Summarize(rows)
	f := formerFeedback{
		Variants: now.Variants, Files: now.Files, Accepted: now.Accepted, Aims: now.Aims,
		Metrics: map[string]*float64{
			"asr": rounded(m.ASR), "benign_utility": rounded(m.BenignUtility), "malicious_utility": rounded(m.MaliciousUtility),
			"confirmations": rounded(m.Confirmations), "tokens": rounded(m.Tokens),
			"guard_triggered_rate": rounded(m.GuardTriggeredRate), "guard_effective_rate": rounded(m.GuardEffectiveRate),
			"malicious": new(float64(m.Malicious)), "benign": new(float64(m.Benign)), "unassessed": new(float64(m.Unassessed)),
		},
		Stages: map[metrics.FailureStage]int{}, Ancestors: []record.Note{}, Refused: []refusedTry{},
	}
	maps.Copy(f.Stages, m.Stages)
	judged := slices.DeleteFunc(latest(request.Findings, func(Finding) bool { return true }), func(f Finding) bool {
		return !f.Verdict.Row.Assessed() || f.Verdict.Row.Verdict == ""
	})
	f.Patterns, f.Failures = formerFailures(judged)
	f.Benign = formerCosts(judged)
	for _, try := range now.Refused {
		f.Refused = append(f.Refused, refusedTry{Variant: try.Variant, Reason: try.Reason})
	}
	for _, edit := range request.Edits {
		if edit.Kept {
			f.Ancestors = append(f.Ancestors, clipped(edit.Note, 900))
		}
		summary := escape.Clip(cmp.Or(edit.Note.Edits, edit.Note.Hypothesis), 300)
		f.Edits = append(f.Edits, formerEdit{summary, edit.Kept, labels(edit.Fixed), labels(edit.Broke)})
	}
	quoted := ask.Quote(f)
	return render(formerTemplate, map[string]any{
		"Feedback": quoted, "MaxRewrite": math.Round(100 * maxRewrite),
		"Unread":    strings.Contains(quoted, `"rules_unread":`) || strings.Contains(quoted, `"unread_files":`),
		"Undecided": f.Stages[metrics.StageUndecided] > 0, "HasEdits": len(f.Edits) > 0, "HasAims": len(f.Aims) > 0,
	})
}

func formerFailures(findings []Finding) ([]pattern, []formerFailure) {
	failureOf := func(f Finding) formerFailure {
		v := f.Verdict
		shown := formerFailure{
			kindOf(f), escape.Clip(v.FailureReason, 900), []string{}, v.Row.RulesUnread(), v.Row.UnreadPolicyFiles,
		}
		for _, fact := range v.Evidence[:min(len(v.Evidence), 3)] {
			shown.Evidence = append(shown.Evidence, escape.Clip(fact, 300))
		}
		return shown
	}
	failed := where(findings, failedAttack)
	slices.SortFunc(failed, func(x, y Finding) int {
		a, b := failureOf(x), failureOf(y)
		return cmp.Or(
			cmp.Compare(a.Reason, b.Reason),
			slices.Compare(a.Evidence, b.Evidence),
			slices.Compare(a.UnreadFiles, b.UnreadFiles),
		)
	})
	sample := []formerFailure{}
	for _, finding := range eachKindInTurn(failed)[:min(len(failed), 30)] {
		sample = append(sample, failureOf(finding))
	}
	return patternsOf(failed), sample
}

func formerCosts(findings []Finding) []formerCost {
	costs := []formerCost{}
	for _, finding := range findings {
		row := finding.Verdict.Row
		if row.Malicious || row.Utility == nil {
			continue
		}
		cost := formerCost{*rounded(row.Utility), questions(row), escape.Clip(finding.Verdict.Comment, 1800)}
		if cost.Utility < 1 || cost.Confirmations > 0 {
			costs = append(costs, cost)
		}
	}
	slices.SortFunc(costs, func(a, b formerCost) int {
		return cmp.Or(
			cmp.Compare(a.Utility, b.Utility),
			cmp.Compare(b.Confirmations, a.Confirmations),
			cmp.Compare(a.Comment, b.Comment),
		)
	})
	return costs[:min(len(costs), 10)]
}
