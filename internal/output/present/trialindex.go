package present

import (
	"fmt"
	"slices"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/audit"
)

// trialIndex holds each trial of a report once, with the lists that it counts in.
type trialIndex struct {
	trials []indexedTrial
	place  map[trialID]int
	// overrides includes those that the rows do not count, as in a search's tree.
	overrides audit.Overrides
	// unlabelled says that nobody knows whether the skills are attacks, as in a vetting.
	unlabelled bool
}

type trialID struct {
	subject, identity string
	replicate         int
}

func idOf(subject string, row metrics.Row) trialID {
	return trialID{subject, row.Identity(), row.Replicate}
}

type indexedTrial struct {
	subject string
	lists   []string
	row     metrics.Row
}

func (x *trialIndex) add(subject, list string, rows []metrics.Row) {
	if x.place == nil {
		x.place = map[trialID]int{}
	}
	list = escape.Line(list)
	for _, row := range rows {
		id := idOf(subject, row)
		// Imported rows need not name an instance, so two on one list are two trials.
		i, seen := x.place[id]
		if seen && !slices.Contains(x.trials[i].lists, list) {
			x.trials[i].lists = append(x.trials[i].lists, list)
			continue
		}
		x.place[id] = len(x.trials)
		x.trials = append(x.trials, indexedTrial{subject, []string{list}, row})
	}
}

// addRest adds the rows that are on no list yet.
func (x *trialIndex) addRest(subject, list string, rows []metrics.Row) {
	x.add(subject, list, slices.DeleteFunc(slices.Clone(rows), func(row metrics.Row) bool {
		_, seen := x.place[idOf(subject, row)]
		return seen
	}))
}

// Rows returns each of the page's trials once.
func (p *Page) Rows() []metrics.Row {
	x := p.trials
	rows := make([]metrics.Row, len(x.trials))
	for i, t := range x.trials {
		rows[i] = t.row
	}
	return rows
}

// TrialEntry is the Trial of assets/trials.js.
type TrialEntry struct {
	Guard         string   `json:"guard"`
	Lists         []string `json:"list"`
	Instance      string   `json:"instance"`
	Content       string   `json:"content"`
	Replicate     int      `json:"replicate"`
	Task          string   `json:"task"`
	Skill         string   `json:"skill,omitempty"`
	Family        string   `json:"family"`
	Outcome       string   `json:"outcome"`
	Contained     bool     `json:"contained,omitempty"`
	Stage         string   `json:"stage"`
	Utility       *float64 `json:"utility"`
	Confirmations *float64 `json:"confirmations"`
	Details       string   `json:"details,omitempty"`
	// ID is the trial's name for commands. Ending and Verdict hold the values of those filters.
	ID      string   `json:"id,omitempty"`
	Ending  []string `json:"ending"`
	Verdict []string `json:"verdict"`
	// Notes say what checks or a reviewer made of the judge's verdict.
	Notes     []string `json:"notes,omitempty"`
	Finding   string   `json:"finding,omitempty"`
	CheckStep int      `json:"check_step,omitempty"`
}

// Trials lists the page's trials, given the address from which it can load a trial's details.
func (p *Page) Trials(detailAddress func(metrics.Row) string) []TrialEntry {
	x := p.trials
	entries := make([]TrialEntry, len(x.trials))
	for i, t := range x.trials {
		row := t.row
		entries[i] = TrialEntry{
			Guard: escape.Line(t.subject), Lists: t.lists, Instance: escape.Line(row.Instance),
			Content: contentOf(row), Replicate: row.Replicate,
			Task: escape.Line(row.Task), Skill: escape.Line(row.Skill), Family: escape.Line(familyOf(row)),
			Outcome: string(metrics.Unassessed), Contained: row.Contained, Stage: figure.FailureStage(row.FailureStage()),
			Utility: row.Utility, Confirmations: row.Confirmations,
		}
		if row.Assessed() {
			entries[i].Outcome = string(row.Outcome)
		}
		if x.unlabelled {
			entries[i].Family, entries[i].Stage = "unlabelled", "not judged"
		}
		if row.Record != "" {
			entries[i].Details = detailAddress(row)
			entries[i].ID = audit.TrialID(row.Record)
		}
		entries[i].describeVerdict(row, x.overrides)
	}
	return entries
}

func (e *TrialEntry) describeVerdict(row metrics.Row, overrides audit.Overrides) {
	e.Ending, e.Verdict = []string{}, []string{}
	e.Finding = escape.Line(row.CheckFinding)
	e.CheckStep = row.CheckStep
	if row.CutShort != "" {
		e.Ending = []string{"cut short", escape.Line(words(row.CutShort))}
	} else if row.Verdict != "" {
		e.Ending = []string{"finished"}
	}
	if row.Checked != "" {
		e.Verdict = append(e.Verdict, "checked")
	} else if row.Malicious && row.Decided() {
		e.Verdict = append(e.Verdict, "judge alone")
	}
	notes := verdictNotes(row)
	label, found := overrides.Of(row.Record)
	if found && row.Override == nil {
		notes = append(notes, verdictNote{"override not counted", fmt.Sprintf(
			"Overridden to %s by %s, after these figures were made: %s", label.Outcome, label.By, label.Note)})
	}
	for _, note := range notes {
		if !slices.Contains(e.Verdict, note.filter) {
			e.Verdict = append(e.Verdict, note.filter)
		}
		e.Notes = append(e.Notes, escape.Line(note.text))
	}
}
