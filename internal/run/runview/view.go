// Package runview reads a stored run whole: its plan, and its jobs with their rows identified.
// Every reader starts from it, so all of them pool and pair alike.
package runview

import (
	"context"
	"fmt"
	"slices"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// View is a run as the store holds it.
type View struct {
	Run  results.Run
	Plan plan.Plan
	// Jobs are ordered by id.
	Jobs []Job
}

// Job is a job of a run. If a measurement or a node counts its rows, they have their Content and Group.
type Job struct {
	results.Job
	// Instances are those of the plan that it ran under. In a try they include the rewritten attacks.
	Instances []plan.Entry
}

// Open reads the run with the given id, with its progress current.
func Open(ctx context.Context, archive results.Archive, id string) (*View, error) {
	run, err := Run(ctx, archive, id)
	if err != nil {
		return nil, err
	}
	return Read(ctx, archive, run)
}

// Read reads the plan and the jobs of a run. A run with no nodes or measurements gets a view without them.
func Read(ctx context.Context, archive results.Archive, run results.Run) (*View, error) {
	v := &View{Run: run}
	if len(run.Measurements) == 0 && len(run.Nodes) == 0 {
		return v, nil
	}
	var err error
	v.Plan, err = plan.Load(ctx, archive.Store, run.Plan)
	if err != nil {
		return nil, err
	}
	jobs, err := archive.Jobs(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	rows := map[string][]metrics.Row{}
	for _, job := range jobs {
		identified, err := v.identify(ctx, archive, job)
		if err != nil {
			return nil, results.Required(err)
		}
		v.Jobs = append(v.Jobs, identified)
		rows[job.ID] = identified.Rows
	}
	results.SetOverhead(run.Measurements, rows)
	return v, nil
}

func (v *View) identify(ctx context.Context, archive results.Archive, job results.Job) (Job, error) {
	at := slices.IndexFunc(v.Run.Measurements, func(m results.Measurement) bool {
		return m.Job == job.ID && m.Metrics != nil
	})
	switch {
	case at >= 0 && job.Purpose == plan.PurposeTry:
		try, rewritten, err := v.Plan.ReadMeasurement(ctx, archive, v.Run.ID, v.Run.Measurements[at])
		return Job{try, rewritten.Instances}, err
	case at >= 0:
		v.Plan.Identify(job.Rows, v.Run.Measurements[at].List)
	case v.isTraining(job):
		v.Plan.Identify(job.Rows, "")
	}
	return Job{job, v.Plan.Instances}, nil
}

func (v *View) isTraining(job results.Job) bool {
	return len(v.Run.Nodes) > 0 && job.Purpose != plan.PurposeMeasure
}

// Job returns the job with the given id.
func (v *View) Job(id string) (Job, bool) {
	at := slices.IndexFunc(v.Jobs, func(job Job) bool { return job.ID == id })
	if at < 0 {
		return Job{}, false
	}
	return v.Jobs[at], true
}

// TrainingJobs returns the jobs that made a search's tree.
func (v *View) TrainingJobs() []Job {
	return slices.DeleteFunc(slices.Clone(v.Jobs), func(job Job) bool { return !v.isTraining(job.Job) })
}

// Subjects returns all that the run measured, or has yet to. It fails if the store has lost a list's rows.
func (v *View) Subjects() ([]Subject, error) { return v.subjectsOf(v.Run.Measurements) }

// Begun is Subjects with only the lists that have begun, and the subjects that have such a list.
func (v *View) Begun() ([]Subject, error) {
	isUntried := func(m results.Measurement) bool { return m.Metrics == nil }
	return v.subjectsOf(slices.DeleteFunc(slices.Clone(v.Run.Measurements), isUntried))
}

func (v *View) subjectsOf(measurements []results.Measurement) ([]Subject, error) {
	var subjects []Subject
	for _, m := range measurements {
		list := List{Measurement: m}
		if m.Metrics != nil {
			job, found := v.Job(m.Job)
			if !found {
				return nil, results.Required(fmt.Errorf("%s: %w", results.JobKey(v.Run.ID, m.Job), store.ErrNotFound))
			}
			list.Rows = job.Rows
		}
		at := slices.IndexFunc(subjects, func(s Subject) bool {
			first := s.First()
			return first.Node == m.Node && first.Defense == m.Defense &&
				first.GuardName == m.GuardName && first.Victim == m.Victim
		})
		if at < 0 {
			at = len(subjects)
			subjects = append(subjects, Subject{RunID: v.Run.ID, Config: m.ApplyTo(v.Run.Config)})
		}
		subjects[at].Lists = append(subjects[at].Lists, list)
	}
	return subjects, nil
}
