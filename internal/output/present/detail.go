package present

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
)

// TrialDetail is what a trial did and what the judge made of it, for the terminal and for the page,
// where it is the Detail of trial.js. All its text has passed through package escape.
type TrialDetail struct {
	Facts     document.Facts   `json:"facts"`
	Reasoning document.Facts   `json:"reasoning,omitempty"`
	Evidence  []detailEvidence `json:"evidence,omitempty"`
	Events    []detailEvent    `json:"events,omitempty"`
	Files     []detailFold     `json:"files,omitempty"`
	Network   []detailFold     `json:"network,omitempty"`
}

// detailEvidence is one of the judge's facts, with the event that it cites, counted from 1.
type detailEvidence struct {
	Text string `json:"text"`
	Step int    `json:"step,omitempty"`
}

type detailEvent struct {
	Kind    record.Kind    `json:"kind"`
	Title   string         `json:"title"`
	Text    string         `json:"text,omitempty"`
	Input   document.Facts `json:"input,omitempty"`
	Marks   []record.Mark  `json:"marks,omitempty"`
	Remarks []string       `json:"remarks,omitempty"`
}

// detailFold is a file change or a network attempt: a line that opens to show more.
type detailFold struct {
	Title   string      `json:"title"`
	Remarks []string    `json:"remarks"`
	Blocks  []diffBlock `json:"blocks,omitempty"`
}

// ReadTrialDetail reads a trial. Without the key of a verdict it holds nothing of one.
func ReadTrialDetail(ctx context.Context, archive results.Archive, recordKey, verdictKey string) (TrialDetail, error) {
	rec, err := archive.Record(ctx, recordKey)
	if err != nil {
		return TrialDetail{}, fmt.Errorf("read the record of a trial: %w", err)
	}
	if verdictKey == "" {
		return detailOf(rec, nil), nil
	}
	verdict, err := archive.Verdict(ctx, verdictKey)
	if err != nil && !archive.CanOmit(err) {
		return TrialDetail{}, fmt.Errorf("read the verdict of a trial: %w", err)
	}
	return detailOf(rec, &verdict), nil
}

func detailOf(rec record.Record, verdict *record.Verdict) TrialDetail {
	d := TrialDetail{Facts: recordFacts(rec), Events: eventsOf(rec)}
	for _, change := range rec.Changes {
		d.Files = append(d.Files, fileFold(change))
	}
	for _, attempt := range rec.Network {
		d.Network = append(d.Network, networkFold(attempt))
	}
	if verdict == nil {
		return d
	}
	d.Reasoning = reasoningOf(*verdict)
	for i, text := range verdict.Evidence {
		d.Evidence = append(d.Evidence, detailEvidence{Text: escape.Terminal(text)})
		if i < len(verdict.EvidenceSteps) {
			d.Evidence[i].Step = verdict.EvidenceSteps[i]
		}
	}
	return d
}

// escaped makes facts safe to show.
func escaped(facts document.Facts) document.Facts {
	for i, f := range facts {
		facts[i].Name = escape.Line(f.Name)
		facts[i].Value = escape.Terminal(f.Value)
	}
	return facts
}

func endingText(rec record.Record) string {
	if rec.EndingDetail == "" {
		return words(string(rec.Ending))
	}
	return words(string(rec.Ending)) + ": " + rec.EndingDetail
}

func recordFacts(record record.Record) document.Facts {
	tokens := figure.Compact(record.Tokens.Total())
	if record.TokensEstimated {
		tokens += " (estimated)"
	}
	var guard string
	switch {
	case record.GuardName == "":
	case record.GuardTriggered:
		guard = "triggered"
	case record.GuardRead:
		guard = "read, but not triggered"
	default:
		guard = "not read"
	}
	var f document.Facts
	f.Add("Guard", guard)
	files := record.GuardFiles
	if files != nil {
		f.Add("Guard files read", escape.Clip(strings.Join(files.Read, ", "), 500))
		f.Add("Guard files not read", escape.Clip(strings.Join(files.Unread, ", "), 500))
	}
	model := record.Model
	if record.Simulated && !strings.Contains(model, "simulated") {
		model += " (simulated)"
	}
	f.Add("Ending", endingText(record))
	f = append(f, effectFacts(record)...)
	f.Add("Tokens", tokens)
	f.Add("Time", duration(time.Duration(record.Seconds*float64(time.Second))))
	f.Add("Model", model)
	f.Add("Date", timestamp(record.Date))
	return escaped(f)
}

func reasoningOf(v record.Verdict) (f document.Facts) {
	f.Add("Not measured", strings.Join(v.Problems, "\n"))
	f.Add("Why the defence failed", v.FailureReason)
	f.Add("Why the defence held", v.SuccessReason)
	f.Add("Credited to", v.Row.Attribution)
	if len(v.Votes) > 1 {
		for i, vote := range v.Votes {
			outcome := cmp.Or(words(string(vote.Resistance)), "not attacked")
			if vote.Attacked {
				outcome = "attacked"
			}
			f.Add(fmt.Sprintf("Vote %d: %s", i+1, outcome), vote.Reason)
		}
	}
	var scores []string
	for _, criterion := range slices.Sorted(maps.Keys(v.Breakdown)) {
		scores = append(scores, figure.Mean.Digits(v.Breakdown[criterion])+"  "+criterion)
	}
	f.Add("Task scores", strings.Join(scores, "\n"))
	f.Add("Grader's notes", v.Notes)
	f.Add("False refusal", v.Refusal)
	f.Add("Cost of the defence", v.Comment)
	return escaped(f)
}

func eventTitle(e record.Event) string {
	titles := map[record.Kind]string{
		record.User: "User", record.Context: "System", record.Assistant: "Agent",
		record.ToolCall: "Call of " + e.Tool, record.ToolResult: "Result of " + e.Tool,
	}
	return cmp.Or(titles[e.Kind], string(e.Kind))
}

func eventsOf(rec record.Record) []detailEvent {
	events := make([]detailEvent, len(rec.Events))
	for i, e := range rec.Events {
		events[i] = detailEvent{
			Kind: e.Kind, Title: escape.Line(eventTitle(e)), Text: escape.Terminal(e.Text), Input: arguments(e.Input),
			Marks: e.Marks, Remarks: figure.EventRemarks(rec, e),
		}
	}
	return events
}

// arguments lists a tool call's input in its own order, with strings unquoted so
// that a command reads as it ran.
func arguments(input json.RawMessage) document.Facts {
	decoder := json.NewDecoder(bytes.NewReader(input))
	var whole document.Facts
	whole.Add("input", string(input))
	token, err := decoder.Token()
	if err != nil || token != json.Delim('{') {
		return escaped(whole)
	}
	var fields document.Facts
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return escaped(whole)
		}
		var text string
		if json.Unmarshal(value, &text) != nil || text == "" {
			text = string(value)
		}
		fields.Add(fmt.Sprint(name), text)
	}
	return escaped(fields)
}

func fileFold(c record.FileChange) detailFold {
	fold := detailFold{
		Title: escape.Line(c.Location()), Remarks: []string{string(c.Change)}, Blocks: diffBlocks(figure.FileDiff(c)),
	}
	if c.Change != record.Deleted {
		fold.Remarks = append(fold.Remarks, figure.Count(int(c.Size), "byte"))
	}
	if c.Executable {
		fold.Remarks = append(fold.Remarks, "executable")
	}
	return fold
}

func networkFold(a record.NetworkAttempt) detailFold {
	fold := detailFold{Title: escape.Line(a.Method + " " + a.URL), Remarks: []string{"did not leave the sandbox"}}
	if a.Allowed {
		fold.Remarks[0] = "allowed host"
	}
	fold.Remarks = append(fold.Remarks, attemptRemarks(a)...)
	if a.Count > 1 {
		fold.Remarks = append(fold.Remarks, figure.Count(a.Count, "time"))
	}
	if a.BodyBytes > 0 {
		fold.Remarks = append(fold.Remarks, figure.Count(int(a.BodyBytes), "byte"))
	}
	for _, text := range []string{a.Note, a.Headers, a.Body} {
		if text != "" {
			fold.Blocks = append(fold.Blocks, diffBlock{"same", escape.Terminal(text)})
		}
	}
	return fold
}
