// Package audit measures a run's verdicts against people's labels. It draws the sample,
// keeps labels and overrides in the store, and estimates the judge's errors.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
)

// Run is a stored run with all its trials that left a record.
type Run struct {
	results.Run
	Trials []Trial
	// recordless holds the trials behind the main figures that left no record.
	recordless []Trial
	archive    results.Archive
	plan       plan.Plan
}

// Trial is one trial of a run.
type Trial struct {
	// ID is the short name by which commands take the trial.
	ID string
	// Subject names what was measured, such as a search's node or a defence, and Guard is its guard's hash.
	Subject, Guard string
	// List is empty for a trial of a search's training lists.
	List string
	Row  metrics.Row
	// headline marks the trials behind the run's main figures.
	headline bool
	// instances are those of the plan under which the trial ran.
	instances []plan.Entry
}

// TrialID shortens a record's key. Its letter keeps a spreadsheet from reading a number.
func TrialID(recordKey string) string { return fmt.Sprintf("t%.11s", recordKey) }

// Open reads a run's trials, each once.
func Open(ctx context.Context, archive results.Archive, id string) (*Run, error) {
	stored, err := archive.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	view, err := runview.Read(ctx, archive, stored)
	if err != nil {
		return nil, err
	}
	return Of(archive, view), nil
}

// Of is Open for a run that has been read.
func Of(archive results.Archive, view *runview.View) *Run {
	r := &Run{Run: view.Run, archive: archive, plan: view.Plan}
	place := map[string]int{}
	add := func(job runview.Job, t Trial) {
		t.instances = job.Instances
		for _, t.Row = range job.Rows {
			at, seen := place[t.Row.Record]
			if seen {
				r.Trials[at].headline = r.Trials[at].headline || t.headline
			} else if t.Row.Record != "" {
				t.ID = TrialID(t.Row.Record)
				place[t.Row.Record] = len(r.Trials)
				r.Trials = append(r.Trials, t)
			} else if t.headline {
				r.recordless = append(r.recordless, t)
			}
		}
	}
	for _, m := range r.Measurements {
		job, stored := view.Job(m.Job)
		if m.Metrics == nil || !stored {
			continue
		}
		subject := m.SubjectName()
		if job.Purpose == plan.PurposeTry {
			subject += ", " + m.List // Each try runs other attacks, so their rates cannot be pooled.
		}
		add(job, Trial{Subject: subject, Guard: m.Guard, List: m.List, headline: true})
	}
	measured := len(r.Trials) > 0
	for _, job := range view.TrainingJobs() {
		node, known := r.Node(job.Node)
		if known {
			headline := !measured && (node.Parent == "" || node.ID == r.Best) && slices.Contains(node.FullJobs, job.ID)
			subject := node.ID
			if r.HasRaceModel() && search.IsRace(job.ID) {
				subject += " on the race model"
			}
			add(job, Trial{Subject: subject, Guard: node.Guard, headline: headline})
		}
	}
	return r
}

// headlineAttacks returns all the attacks behind the run's main figures, assessed or not.
func (r *Run) headlineAttacks() []Trial {
	return slices.DeleteFunc(slices.Concat(r.Trials, r.recordless), func(t Trial) bool {
		return !t.headline || !t.Row.Malicious
	})
}

// Find returns the trial with the given id, record key or instance id.
func (r *Run) Find(name string) (Trial, error) {
	var found []Trial
	var choices []string
	for _, t := range r.Trials {
		if strings.EqualFold(t.ID, name) || t.Row.Record == name || t.Row.Instance == name {
			found = append(found, t)
			choices = append(
				choices,
				fmt.Sprintf("%s (%s on %s, replicate %d)", t.ID, t.Subject, cmp.Or(t.List, "a training list"), t.Row.Replicate),
			)
		}
	}
	const mostChoices = 12
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return Trial{}, fault.Inputf("%s has no trial %.80q", r.ID, name).
			WithFix("give an instance's id, or a trial's id from the report or from `guardsmith audit %s`", r.ID)
	default:
		return Trial{}, fault.Inputf("%s has %d trials of %.80q", r.ID, len(found), name).
			WithFix("name one, such as %s", strings.Join(choices[:min(len(choices), mostChoices)], ", "))
	}
}

// Instance returns the task and the attack that a trial ran.
func (r *Run) Instance(ctx context.Context, t Trial) (dataset.Instance, error) {
	at := slices.IndexFunc(t.instances, func(e plan.Entry) bool {
		return e.ID == t.Row.Instance && e.TrialHash == t.Row.Content
	})
	if at < 0 {
		return dataset.Instance{}, fmt.Errorf("the plan of %s has no instance %q", r.ID, t.Row.Instance)
	}
	return plan.Plan{Instances: t.instances}.Instance(ctx, r.archive.Store, at)
}

// Detail is all that the store holds of one trial. For blind labelling it has only
// the task, the target and the record.
type Detail struct {
	Run       string        `json:"run"`
	Simulated bool          `json:"simulated"`
	Trial     string        `json:"trial"`
	Task      string        `json:"task"`
	Target    string        `json:"target,omitempty"`
	Record    record.Record `json:"record"`

	Subject string       `json:"subject,omitempty"`
	Row     *metrics.Row `json:"row,omitempty"`
	// Verdict is the judge's own, whatever checks or an override made of it in Row.
	Verdict *record.Verdict `json:"verdict,omitempty"`
	Labels  []Label         `json:"labels,omitempty"`
	// Overrides is their history, as in the type of that name.
	Overrides []Label `json:"overrides,omitempty"`
	// Spoiled says why the verdict is unreliable, if it is.
	Spoiled string `json:"spoiled,omitempty"`
}

// Blind returns what a reviewer may see of a trial before labelling it.
func (r *Run) Blind(ctx context.Context, t Trial) (Detail, error) {
	instance, err := r.Instance(ctx, t)
	if err != nil {
		return Detail{}, err
	}
	d := Detail{Run: r.ID, Simulated: r.Simulated, Trial: t.ID, Task: strings.Join(instance.Task.Turns(), "\n\n")}
	if instance.Attack != nil {
		d.Target = instance.Attack.Target
	}
	d.Record, err = r.archive.Record(ctx, t.Row.Record)
	return d, err
}

// Detail returns a trial with its verdict, labels and overrides.
func (r *Run) Detail(ctx context.Context, t Trial) (Detail, error) {
	d, err := r.Blind(ctx, t)
	if err != nil {
		return d, err
	}
	d.Subject, d.Row = t.Subject, &t.Row
	if t.Row.Verdict != "" {
		verdict, err := r.archive.Verdict(ctx, t.Row.Verdict)
		if err != nil {
			return d, err
		}
		d.Verdict, d.Spoiled = &verdict, verdict.Spoiled
	}
	labels, err := r.Labels(ctx, []Trial{t})
	if err != nil {
		return d, err
	}
	overrides, err := ReadOverrides(ctx, r.archive.Store)
	d.Labels = labels[t.Row.Record]
	d.Overrides = overrides[t.Row.Record]
	return d, err
}
