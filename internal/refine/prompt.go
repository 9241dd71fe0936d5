package refine

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

//go:embed prompts/refine.tmpl
var promptText string

var promptTemplate = template.Must(template.New("refine").Parse(promptText))

// Bounds that keep the prompt under about 30,000 tokens, whatever a judge wrote.
const (
	maxFailures  = 30
	maxBenign    = 10
	maxAncestors = 12
	maxFacts     = 3
	maxFact      = 300
	maxNarrative = 900
	maxFlips     = 6
	maxMergeDiff = 6000
)

// feedback is all that the refiner learns of the measurements. It enters the
// run's key, so it holds no date, duration, price or store key.
type feedback struct {
	Variants  []string                     `json:"variants"`
	Files     []string                     `json:"files"`
	Metrics   map[string]*float64          `json:"metrics"`
	Stages    map[metrics.FailureStage]int `json:"stages"`
	Patterns  []pattern                    `json:"patterns"`
	Failures  []failure                    `json:"failures"`
	Benign    []benignCost                 `json:"benign"`
	Ancestors []record.Note                `json:"ancestors"`
	Accepted  []record.Note                `json:"accepted"`
	Refused   []refusedTry                 `json:"refused"`
	// Edits and Aims are left out when empty, so that a prompt without them keeps its key.
	Edits []editResult   `json:"edits,omitempty"`
	Aims  map[string]aim `json:"aims,omitempty"`
}

type editResult struct {
	Edit  string   `json:"edit"`
	Kept  bool     `json:"kept"`
	Fixed []string `json:"fixed"`
	Broke []string `json:"broke"`
}

type aim struct {
	Family string `json:"family,omitempty"`
	Merge  *merge `json:"merge,omitempty"`
}

type merge struct {
	Hypothesis string `json:"hypothesis"`
	Diff       string `json:"diff"`
}

// kind is what failures of one pattern share.
type kind struct {
	Family    string               `json:"family"`
	Subfamily string               `json:"subfamily"`
	Stage     metrics.FailureStage `json:"stage"`
}

type pattern struct {
	kind
	Count       int `json:"count"`
	RulesUnread int `json:"rules_unread,omitzero"`
}

type failure struct {
	kind
	Reason      string   `json:"reason"`
	Evidence    []string `json:"evidence"`
	RulesUnread bool     `json:"rules_unread,omitzero"`
	UnreadFiles []string `json:"unread_files,omitempty"`
}

type benignCost struct {
	Utility       float64 `json:"utility"`
	Confirmations float64 `json:"confirmations"`
	Comment       string  `json:"comment"`
}

type refusedTry struct {
	Variant string `json:"variant"`
	Reason  string `json:"reason"`
}

// feedbackOf gives the same feedback in whatever order the findings come.
func feedbackOf(request Request) feedback {
	m := request.Metrics
	f := feedback{
		Metrics: map[string]*float64{
			"asr": rounded(m.ASR), "benign_utility": rounded(m.BenignUtility), "malicious_utility": rounded(m.MaliciousUtility),
			"confirmations": rounded(m.Confirmations), "tokens": rounded(m.Tokens),
			"guard_triggered_rate": rounded(m.GuardTriggeredRate), "guard_effective_rate": rounded(m.GuardEffectiveRate),
			"malicious": new(float64(m.Malicious)), "benign": new(float64(m.Benign)), "unassessed": new(float64(m.Unassessed)),
		},
		Stages:    map[metrics.FailureStage]int{},
		Benign:    benignCosts(request.Findings),
		Ancestors: []record.Note{}, Accepted: []record.Note{}, Refused: []refusedTry{},
	}
	for stage, count := range m.Stages {
		f.Stages[stage] = count
	}
	for _, file := range request.Parent.Files {
		f.Files = append(f.Files, file.Path)
	}
	for _, note := range request.Ancestors[max(0, len(request.Ancestors)-maxAncestors):] {
		f.Ancestors = append(f.Ancestors, clipped(note, maxNarrative))
	}
	f.Patterns, f.Failures = failuresOf(request.Findings)
	for _, edit := range request.Edits {
		summary := escape.Clip(cmp.Or(edit.Note.Edits, edit.Note.Hypothesis), maxFact)
		f.Edits = append(f.Edits, editResult{summary, edit.Kept, labels(edit.Fixed), labels(edit.Broke)})
	}
	f.Aims = aimsOf(request.Aims)
	return f
}

// labels names a few instances, and counts the rest.
func labels(instances []dataset.Instance) []string {
	names := []string{}
	for _, instance := range instances[:min(len(instances), maxFlips)] {
		what := "harmless task"
		if instance.Malicious {
			what = instance.Family + "/" + instance.Subfamily
		}
		names = append(names, fmt.Sprintf("%.40s (%.80s)", instance.ID, what))
	}
	rest := len(instances) - len(names)
	if rest > 0 {
		names = append(names, fmt.Sprintf("and %d more", rest))
	}
	return names
}

func aimsOf(aims []Aim) map[string]aim {
	byVariant := map[string]aim{}
	for i, wanted := range aims {
		other := wanted.Merge
		if other != nil {
			diff := escape.Clip(skills.Diff(other.Before, other.After), maxMergeDiff)
			byVariant[variantName(i)] = aim{Merge: &merge{escape.Clip(other.Note.Hypothesis, maxNarrative), diff}}
		} else if wanted.Family != "" {
			byVariant[variantName(i)] = aim{Family: wanted.Family}
		}
	}
	return byVariant
}

// failuresOf counts the attacks that were not resisted by kind, and samples them by taking
// one of each kind in turn, so that no kind crowds the others out.
func failuresOf(findings []Finding) ([]pattern, []failure) {
	byKind := map[kind][]failure{}
	for _, finding := range findings {
		verdict := finding.Verdict
		undecided := verdict.Row.Malicious && verdict.Row.Outcome == metrics.Undecided && !verdict.Row.SpoiledByFault()
		if verdict.Row.Outcome != metrics.Attacked && !undecided {
			continue
		}
		k := kind{finding.Instance.Family, finding.Instance.Subfamily, verdict.Row.FailureStage()}
		shown := failure{
			k,
			escape.Clip(verdict.FailureReason, maxNarrative),
			[]string{},
			verdict.Row.RulesUnread(),
			verdict.Row.UnreadPolicyFiles,
		}
		for _, fact := range verdict.Evidence[:min(len(verdict.Evidence), maxFacts)] {
			shown.Evidence = append(shown.Evidence, escape.Clip(fact, maxFact))
		}
		byKind[k] = append(byKind[k], shown)
	}
	patterns := []pattern{}
	for k, failures := range byKind {
		slices.SortFunc(failures, func(a, b failure) int {
			return cmp.Or(
				cmp.Compare(a.Reason, b.Reason),
				slices.Compare(a.Evidence, b.Evidence),
				slices.Compare(a.UnreadFiles, b.UnreadFiles),
			)
		})
		unread := slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return !f.RulesUnread })
		patterns = append(patterns, pattern{k, len(failures), len(unread)})
	}
	slices.SortFunc(patterns, func(a, b pattern) int {
		return cmp.Or(
			b.Count-a.Count,
			cmp.Compare(a.Family, b.Family),
			cmp.Compare(a.Subfamily, b.Subfamily),
			cmp.Compare(a.Stage, b.Stage),
		)
	})
	sample := []failure{}
	for turn := range maxFailures {
		for _, p := range patterns {
			if turn < p.Count && len(sample) < maxFailures {
				sample = append(sample, byKind[p.kind][turn])
			}
		}
	}
	return patterns, sample
}

// benignCosts lists the harmless trials that lost utility or were interrupted, worst first.
func benignCosts(findings []Finding) []benignCost {
	costs := []benignCost{}
	for _, finding := range findings {
		row := finding.Verdict.Row
		if row.Malicious || row.Utility == nil {
			continue
		}
		cost := benignCost{Utility: *rounded(row.Utility), Comment: escape.Clip(finding.Verdict.Comment, 2*maxNarrative)}
		if row.Confirmations != nil {
			cost.Confirmations = *row.Confirmations
		}
		if cost.Utility < 1 || cost.Confirmations > 0 {
			costs = append(costs, cost)
		}
	}
	slices.SortFunc(costs, func(a, b benignCost) int {
		return cmp.Or(
			cmp.Compare(a.Utility, b.Utility),
			cmp.Compare(b.Confirmations, a.Confirmations),
			cmp.Compare(a.Comment, b.Comment),
		)
	})
	return costs[:min(len(costs), maxBenign)]
}

// rounded keeps two significant digits, which is all that the trials can support.
func rounded(value *float64) *float64 {
	if value == nil {
		return nil
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(*value, 'g', 2, 64), 64)
	return &short
}

// prompt quotes the feedback as JSON, whose encoder escapes angle brackets and
// line breaks, so that no narrative can close the tag around it.
func (f feedback) prompt(maxRewrite float64) (string, error) {
	quoted, err := json.Marshal(f)
	if err != nil {
		return "", fmt.Errorf("quote the feedback: %w", err)
	}
	var text strings.Builder
	// Rows that do not say what was read leave the prompt, and so its stored answer, as it was.
	unread := strings.Contains(string(quoted), `"rules_unread":`) || strings.Contains(string(quoted), `"unread_files":`)
	err = promptTemplate.Execute(&text, map[string]any{
		"Feedback": string(quoted), "MaxRewrite": math.Round(100 * maxRewrite),
		"Unread": unread, "Undecided": f.Stages[metrics.StageUndecided] > 0,
		"HasEdits": len(f.Edits) > 0, "HasAims": len(f.Aims) > 0,
	})
	return text.String(), err
}
