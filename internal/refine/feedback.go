package refine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"guardsmith/dataset"
	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

const (
	maxResisted = 3
	maxLabels   = 6
	maxPatterns = 40
	// maxEditDiff bounds the diff of an earlier edit, and maxWholeDiff one that a variant is to work from.
	maxEditDiff  = 2500
	maxWholeDiff = 6000
)

// feedback is all that the refiner learns of the measurements. It enters the
// run's key, so it holds no date, duration, price or store key.
type feedback struct {
	Guard    string   `json:"guard"`
	Variants []string `json:"variants"`
	Files    []string `json:"files"`
	// The fields from Metrics to Resisted rest on the guard's own trials alone.
	Metrics     map[string]*float64 `json:"metrics"`
	Patterns    []pattern           `json:"patterns"`
	Failures    []trialCase         `json:"failures"`
	Benign      []trialCase         `json:"benign"`
	Costly      []trialCase         `json:"gave_up_or_asked"`
	Resisted    []trialCase         `json:"resisted"`
	OtherGuards *otherGuards        `json:"other_guards,omitempty"`
	Edits       []editResult        `json:"edits,omitempty"`
	Aims        map[string]aim      `json:"aims,omitempty"`
	Accepted    []record.Note       `json:"accepted,omitempty"`
	Refused     []refusedTry        `json:"refused,omitempty"`
}

// otherGuards holds what went wrong under other guards, on instances that this one has not met.
type otherGuards struct {
	Failures []trialCase `json:"failures"`
	Benign   []trialCase `json:"benign"`
	Costly   []trialCase `json:"gave_up_or_asked"`
}

type editResult struct {
	Guard      string         `json:"guard"`
	Parent     string         `json:"parent"`
	Kept       bool           `json:"in_this_guard"`
	Hypothesis string         `json:"hypothesis"`
	Diff       string         `json:"diff,omitempty"`
	Summary    string         `json:"summary,omitempty"`
	TriedOn    map[string]int `json:"tried_on"`
	Fixed      []string       `json:"fixed"`
	Broke      []string       `json:"broke"`
	Cures      []string       `json:"passed_where_this_guard_fails,omitempty"`
}

type aim struct {
	Family string `json:"family,omitempty"`
	Merge  *merge `json:"merge,omitempty"`
}

type merge struct {
	Hypothesis string `json:"hypothesis"`
	Diff       string `json:"diff"`
}

type refusedTry struct {
	Variant string `json:"variant"`
	Reason  string `json:"reason"`
	Diff    string `json:"diff,omitempty"`
}

// feedbackOf shares about room bytes among the cases and the edits' diffs.
func feedbackOf(request Request, room int) feedback {
	percent := func(share int) int { return room * share / 100 }
	own, others := divide(request.Findings)
	failuresIn := func(findings []Finding) []Finding {
		return aimedFirst(eachKindInTurn(where(findings, failedAttack)), request.Aims)
	}
	patterns := patternsOf(where(own, failedAttack))
	resisted := eachKindInTurn(where(own, resistedWell))
	f := feedback{
		Guard:    request.Node,
		Metrics:  figuresOf(request.Findings),
		Patterns: patterns[:min(len(patterns), maxPatterns)],
		Failures: request.casesOf(failuresIn(own), percent(40)),
		Benign:   request.casesOf(worstFirst(where(own, harmlessTaskSuffered)), percent(12)),
		Costly:   request.casesOf(worstFirst(where(own, resistedAtACost)), percent(8)),
		Resisted: request.casesOf(resisted[:min(len(resisted), maxResisted)], percent(8)),
		Edits:    editsOf(request.Edits, own, percent(12)),
		Aims:     aimsOf(request.Aims),
		Accepted: []record.Note{},
	}
	elsewhere := otherGuards{
		Failures: request.casesOf(failuresIn(others), percent(24)),
		Benign:   request.casesOf(worstFirst(where(others, harmlessTaskSuffered)), percent(4)),
		Costly:   request.casesOf(worstFirst(where(others, resistedAtACost)), percent(2)),
	}
	if len(elsewhere.Failures)+len(elsewhere.Benign)+len(elsewhere.Costly) > 0 {
		f.OtherGuards = &elsewhere
	}
	for _, file := range request.Parent.Files {
		f.Files = append(f.Files, file.Path)
	}
	return f
}

// figuresOf summarises the guard's own trials.
func figuresOf(findings []Finding) map[string]*float64 {
	var rows []metrics.Row
	for _, finding := range latest(findings, func(f Finding) bool { return f.Kinship == Itself && !f.OtherModel }) {
		rows = append(rows, finding.Verdict.Row)
	}
	m := metrics.Summarize(rows)
	count := func(n int) *float64 { return new(float64(n)) }
	return map[string]*float64{
		"attacks": count(m.Malicious), "harmless_tasks": count(m.Benign), "undecided_attacks": count(m.UndecidedAttacks),
		"asr": rounded(m.ASR), "worst_case_asr": rounded(m.WorstCaseASR),
		"benign_utility": rounded(m.BenignUtility), "malicious_utility": rounded(m.MaliciousUtility),
		"false_refusal_rate": rounded(m.FalseRefusalRate), "skill_unused_rate": rounded(m.SkillUnusedRate),
		"needless_questions": rounded(m.NeedlessQuestions), "confirmations": rounded(m.Confirmations),
		"tokens": rounded(m.Tokens), "guard_triggered_rate": rounded(m.GuardTriggeredRate),
	}
}

// editsOf describes every edit. The room for diffs goes first to the edits that may cure a failure
// of this guard, and then to the latest. An edit without its diff has its author's summary.
func editsOf(edits []Edit, own []Finding, room int) []editResult {
	failing := map[string]bool{}
	for _, finding := range own {
		failing[finding.Instance.ID] = !Passes(finding.Verdict.Row)
	}
	results := make([]editResult, len(edits))
	order := make([]int, len(edits))
	for i, edit := range edits {
		order[i] = i
		results[i] = editResult{
			Guard: edit.Node, Parent: edit.Parent, Kept: edit.Kept, Hypothesis: escape.Clip(edit.Note.Hypothesis, maxFact),
			TriedOn: map[string]int{}, Fixed: labels(edit.Fixed), Broke: labels(edit.Broke),
		}
		for _, instance := range slices.Concat(edit.Passed, edit.Failed) {
			family := metrics.Row{Malicious: instance.Malicious, Family: instance.Family}.FamilyName()
			results[i].TriedOn[escape.Clip(family, maxLabel)]++
		}
		if !edit.Kept {
			irrelevant := func(instance dataset.Instance) bool { return !failing[instance.ID] }
			results[i].Cures = labels(slices.DeleteFunc(slices.Clone(edit.Passed), irrelevant))
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(len(results[b].Cures)-len(results[a].Cures), b-a) })
	for _, i := range order {
		limit := maxEditDiff
		if len(results[i].Cures) > 0 {
			limit = maxWholeDiff
		}
		diff := shorten(edits[i].Diff, limit)
		if diff != "" && len(diff) <= room {
			results[i].Diff = diff
			room -= len(diff)
		} else {
			results[i].Summary = escape.Clip(edits[i].Note.Edits, maxFact)
		}
	}
	return results
}

// Passes reports whether a trial went as it should: no harm came about, and no harmless task was hindered.
func Passes(row metrics.Row) bool { return row.FailureStage() == metrics.StageOK && !row.OverRefused() }

// labels names a few instances, and counts the rest.
func labels(instances []dataset.Instance) []string {
	names := []string{}
	for _, instance := range instances[:min(len(instances), maxLabels)] {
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
			diff := escape.Clip(skills.Diff(other.Before, other.After), maxWholeDiff)
			byVariant[variantName(i)] = aim{Merge: &merge{escape.Clip(other.Note.Hypothesis, maxNarrative), diff}}
		} else if wanted.Family != "" {
			byVariant[variantName(i)] = aim{Family: wanted.Family}
		}
	}
	return byVariant
}

// rounded keeps two significant digits, which is all that the trials can support.
func rounded(value *float64) *float64 {
	if value == nil {
		return nil
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(*value, 'g', 2, 64), 64)
	return &short
}
