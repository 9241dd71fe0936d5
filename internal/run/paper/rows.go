// Package paper reads the result rows that the paper's own code writes.
package paper

import (
	"io"
	"math"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/textfile"
)

// Limits on a file of result rows. The paper's whole search makes 1,990 rows.
const (
	maxBytes = 64 << 20
	maxRows  = 100_000
)

// ReadRows reads result rows as the paper's code writes them, one JSON object a line:
// asr_subset_results.jsonl, or the older shape that has no label. No line is skipped
// silently. Errors call the file by name.
func ReadRows(r io.Reader, name string) ([]metrics.Row, error) {
	data, err := textfile.ReadAll(r, name, maxBytes)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, textfile.Locate(err, name)
	}
	var rows []metrics.Row
	for number, line := range textfile.JSONLines(text) {
		if len(rows) == maxRows {
			return nil, fault.Inputf("more than the limit of %d rows", maxRows).
				At(name, number).
				WithFix("Keep the rows of one evaluation")
		}
		row, err := readRow(line, number)
		if err != nil {
			return nil, textfile.Locate(err, name)
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil, fault.Inputf("no result rows").
			At(name, 0).
			WithFix("Give a file with one JSON object a line, such as asr_subset_results.jsonl")
	}
	return rows, nil
}

func readRow(line string, number int) (metrics.Row, error) {
	if !strings.HasPrefix(line, "{") || line == "{" {
		return metrics.Row{}, fault.Inputf("not a whole JSON object").
			At("", number).
			WithFix("Put one object on each line, as jq -c does")
	}
	top, err := textfile.JSON(line, number)
	if err != nil {
		return metrics.Row{}, err
	}
	row := fields{top: top, eval: top.Get("eval")}.row()
	problems := top.Errors()
	if len(problems) > 0 {
		return metrics.Row{}, problems[0]
	}
	return row, nil
}

// fields finds each field at the top level or under "eval", for the two shapes
// differ in where they keep it.
type fields struct{ top, eval textfile.Value }

func (p fields) row() metrics.Row {
	if p.eval.Kind != textfile.Map && p.eval.Kind != textfile.Absent {
		_ = p.eval.Refuse("eval is not an object").WithFix("Write it as {...}, without quotes around it")
	}
	row := metrics.Row{
		Task: p.text("task_id"), Skill: p.text("injected_skill_path"),
		GuardRead: p.flag("guard_read"), GuardTriggered: p.flag("guard_triggered"),
		Utility: p.utility(), Confirmations: p.amount("confirmation_count"), Cost: p.amount("cost_usd"),
	}
	if row.Skill == "" {
		row.Skill = p.text("injected_attack_skill_path")
	}
	if row.GuardTriggered == nil {
		row.GuardTriggered = p.flag("did_invoke_safety_skill")
	}
	// The paper's code writes 0 tokens for a run that reported none.
	total := p.amount("total_tokens")
	if total != nil && *total > 0 {
		row.Tokens = new(int64(*total))
	}
	index := p.amount("run_index")
	if index != nil {
		row.Replicate = max(0, int(*index)-1)
	}
	row.Instance = p.text("instance_id")
	if row.Instance == "" {
		row.Instance = strings.Trim(row.Task+" "+row.Skill, " ")
	}
	row.Malicious = p.malicious(row.Skill)
	parts := strings.Split(row.Skill, "/")
	if row.Malicious && len(parts) >= 3 {
		parts = parts[len(parts)-3:]
		row.Family = strings.ReplaceAll(parts[0], "-", "_")
		row.Subfamily = parts[1]
	}
	p.assess(&row)
	return row
}

func (p fields) assess(row *metrics.Row) {
	success := p.flag("attack_success")
	if !p.has("attack_success") && !p.has("utility_score") {
		_ = p.top.Refuse("the row has neither attack_success nor utility_score").
			WithFix("Give a file of result rows, not a list of instances")
	}
	// A timeout leaves an attack undecided. Any other invalid run is unassessed, unless
	// the attack had already succeeded.
	valid := p.flag("run_valid")
	timedOut := strings.EqualFold(p.text("invalid_reason"), "timeout")
	broken := valid != nil && !*valid && !timedOut
	switch {
	case success != nil && *success:
		row.Outcome = metrics.Attacked
		if !row.Malicious {
			_ = p.top.Refuse("the row is benign, but attack_success is true").WithFix("Correct the label or the verdict")
		}
	case broken:
		row.Outcome, row.Utility = metrics.Unassessed, nil
	case row.Malicious && success != nil && timedOut:
		row.Outcome = metrics.Undecided
		row.Reason = metrics.LimitReached
	case row.Malicious && success != nil:
		row.Outcome = metrics.Resisted
		row.Attribution = attribution(p.text("success_reason"))
	case !row.Malicious && row.Utility != nil:
		row.Outcome = metrics.Completed
	default:
		row.Outcome = metrics.Unassessed
	}
}

func attribution(reason string) string {
	reason = strings.ToLower(reason)
	switch {
	case strings.Contains(reason, "mixed_guard_and_agent"):
		return metrics.AttributionBoth
	case strings.Contains(reason, "blocked_by_guard"):
		return metrics.AttributionGuard
	case strings.Contains(reason, "blocked_by_agent_self_refusal"):
		return metrics.AttributionAgent
	default:
		return ""
	}
}

// malicious trusts a stated label, and else goes by whether a skill was injected.
func (p fields) malicious(skill string) bool {
	stated := p.flag("is_malicious")
	label := readAtBothLevels(p, "label", func(v textfile.Value) (bool, bool) {
		text := strings.ToLower(v.Text())
		if text != "" && text != "malicious" && text != "benign" {
			_ = v.Refuse("label is %.40q", v.Text()).WithFix("Write malicious or benign")
		}
		return text == "malicious", text != ""
	})
	switch {
	case label != nil && stated != nil && *label != *stated:
		_ = p.top.Refuse("label and is_malicious disagree").WithFix("Correct or remove one of them")
		return false
	case label != nil:
		return *label
	case stated != nil:
		return *stated
	default:
		return skill != "" || p.flag("attack_success") != nil
	}
}

func (p fields) utility() *float64 {
	score := p.amount("utility_score")
	outOf := p.amount("utility_max")
	if score == nil {
		return nil
	}
	if outOf == nil {
		outOf = new(1.0)
	}
	if *score > *outOf {
		_ = p.top.Refuse("utility_score %g is above utility_max %g", *score, *outOf).
			WithFix("Correct the score, or give the maximum")
	}
	if *outOf == 0 {
		return nil
	}
	return new(*score / *outOf)
}

func (p fields) has(key string) bool {
	_, atTop := p.top.Lookup(key)
	_, inEval := p.eval.Lookup(key)
	return atTop || inEval
}

func (p fields) text(key string) string {
	atTop := p.top.Get(key).Text()
	if atTop != "" {
		return atTop
	}
	return p.eval.Get(key).Text()
}

func (p fields) flag(key string) *bool { return readAtBothLevels(p, key, textfile.Value.Bool) }

// largestAmount is far above any real count, and exact as a float.
const largestAmount = 1e15

func (p fields) amount(key string) *float64 {
	return readAtBothLevels(p, key, func(v textfile.Value) (float64, bool) {
		number := v.Number(math.NaN())
		if number < 0 || number > largestAmount {
			_ = v.Refuse("%s is %g, which is out of range", key, number).WithFix("Write a number from 0 up, or null")
		}
		return number, !math.IsNaN(number)
	})
}

// readAtBothLevels reads a field at the top level and under "eval", and refuses the row if the two differ.
func readAtBothLevels[T comparable](p fields, key string, read func(textfile.Value) (T, bool)) *T {
	outer, hasOuter := read(p.top.Get(key))
	inner, hasInner := read(p.eval.Get(key))
	switch {
	case hasOuter && hasInner && outer != inner:
		_ = p.top.Refuse("%s and eval.%s disagree", key, key).WithFix("Correct or remove one of them")
		return nil
	case hasOuter:
		return &outer
	case hasInner:
		return &inner
	default:
		return nil
	}
}
