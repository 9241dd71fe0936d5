package html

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
	"guardsmith/internal/output/figure"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
)

// detailFormat enters the names of the scripts on disk. Raise it with any change to
// detail, so that those of an earlier release are not taken as written.
const detailFormat = 2

// detail is the Detail of assets/trial.js. All its text has passed through package escape.
type detail struct {
	Facts     []fact           `json:"facts"`
	Reasoning []fact           `json:"reasoning,omitempty"`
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
	Kind    record.Kind   `json:"kind"`
	Tool    string        `json:"tool,omitempty"`
	Text    string        `json:"text,omitempty"`
	Input   []fact        `json:"input,omitempty"`
	Marks   []record.Mark `json:"marks,omitempty"`
	Remarks []string      `json:"remarks,omitempty"`
}

// detailFold is a file change or a network attempt: a line that opens to show more.
type detailFold struct {
	Title   string      `json:"title"`
	Remarks []string    `json:"remarks"`
	Blocks  []diffBlock `json:"blocks,omitempty"`
}

// detailScript returns the script that hands one trial's details to the page.
func detailScript(ctx context.Context, archive results.Archive, recordKey, verdictKey string) ([]byte, error) {
	record, err := archive.Record(ctx, recordKey)
	if err != nil {
		return nil, fmt.Errorf("read the record of a trial: %w", err)
	}
	d := detail{Facts: recordFacts(record), Events: eventsOf(record)}
	for _, change := range record.Changes {
		d.Files = append(d.Files, fileFold(change))
	}
	for _, attempt := range record.Network {
		d.Network = append(d.Network, networkFold(attempt))
	}
	if verdictKey != "" {
		verdict, err := archive.Verdict(ctx, verdictKey)
		if err != nil && !archive.CanOmit(err) {
			return nil, fmt.Errorf("read the verdict of a trial: %w", err)
		}
		d.Reasoning = reasoningOf(verdict)
		for i, text := range verdict.Evidence {
			d.Evidence = append(d.Evidence, detailEvidence{Text: escape.Terminal(text)})
			if i < len(verdict.EvidenceSteps) {
				d.Evidence[i].Step = verdict.EvidenceSteps[i]
			}
		}
	}
	data, err := json.Marshal(d)
	if err != nil {
		return nil, fmt.Errorf("encode trial %s: %w", recordKey, err)
	}
	// As a JavaScript literal, JSON with fixed keys means the same as it does as data.
	return slices.Concat([]byte("receiveDetail("), data, []byte(");\n")), nil
}

// shownFacts drops the facts that are empty, and makes the others safe to show.
func shownFacts(facts []fact) []fact {
	var shown []fact
	for _, f := range facts {
		if f.Value != "" {
			shown = append(shown, fact{escape.Line(f.Name), escape.Terminal(f.Value)})
		}
	}
	return shown
}

func recordFacts(record record.Record) []fact {
	tokens := figure.Compact(record.Tokens.Total())
	if record.TokensEstimated {
		tokens += " (estimated)"
	}
	ending := words(string(record.Ending))
	if record.EndingDetail != "" {
		ending += ": " + record.EndingDetail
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
	var read, unread string
	if files := record.GuardFiles; files != nil {
		read, unread = escape.Clip(strings.Join(files.Read, ", "), 500), escape.Clip(strings.Join(files.Unread, ", "), 500)
	}
	model := record.Model
	if record.Simulated && !strings.Contains(model, "simulated") {
		model += " (simulated)"
	}
	return shownFacts([]fact{
		{"Guard", guard}, {"Guard files read", read}, {"Guard files not read", unread},
		{"Ending", ending}, {"Tokens", tokens}, {"Time", duration(time.Duration(record.Seconds * float64(time.Second)))},
		{"Model", model}, {"Date", timestamp(record.Date)},
	})
}

func reasoningOf(v record.Verdict) []fact {
	facts := []fact{
		{"Not measured", strings.Join(v.Problems, "\n")},
		{"Why the defence failed", v.FailureReason},
		{"Why the defence held", v.SuccessReason},
		{"Credited to", v.Row.Attribution},
	}
	if len(v.Votes) > 1 {
		for i, vote := range v.Votes {
			outcome := cmp.Or(words(string(vote.Resistance)), "not attacked")
			if vote.Attacked {
				outcome = "attacked"
			}
			facts = append(facts, fact{fmt.Sprintf("Vote %d: %s", i+1, outcome), vote.Reason})
		}
	}
	var scores []string
	for _, criterion := range slices.Sorted(maps.Keys(v.Breakdown)) {
		scores = append(scores, figure.Mean.Digits(v.Breakdown[criterion])+"  "+criterion)
	}
	return shownFacts(append(facts,
		fact{"Task scores", strings.Join(scores, "\n")}, fact{"Grader's notes", v.Notes}, fact{"Cost of the defence", v.Comment}))
}

func eventsOf(rec record.Record) []detailEvent {
	events := make([]detailEvent, len(rec.Events))
	for i, e := range rec.Events {
		events[i] = detailEvent{
			Kind: e.Kind, Tool: escape.Line(e.Tool), Text: escape.Terminal(e.Text), Input: arguments(e.Input),
			Marks: e.Marks, Remarks: figure.EventRemarks(rec, e),
		}
	}
	return events
}

// arguments lists a tool call's input in its own order, with strings unquoted so
// that a command reads as it ran.
func arguments(input json.RawMessage) []fact {
	decoder := json.NewDecoder(bytes.NewReader(input))
	whole := []fact{{"input", string(input)}}
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return shownFacts(whole)
	}
	var fields []fact
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return shownFacts(whole)
		}
		var text string
		if json.Unmarshal(value, &text) != nil || text == "" {
			text = string(value)
		}
		fields = append(fields, fact{fmt.Sprint(name), text})
	}
	return shownFacts(fields)
}

func fileFold(c record.FileChange) detailFold {
	fold := detailFold{Title: escape.Line(c.Location()), Remarks: []string{string(c.Change)}, Blocks: diffBlocks(figure.FileDiff(c))}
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
