package contents

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
)

// Reference is an object that another one names.
type Reference struct {
	Key string
	// From is the key of the object that names it.
	From string
	// Required is false for the record or verdict of a row whose figures stand without it.
	Required bool
}

// IsMet reports whether the object is there, given which keys are. A draft serves as its verdict.
func (r Reference) IsMet(has func(key string) bool) bool {
	verdict, isVerdict := strings.CutPrefix(r.Key, results.VerdictKey(""))
	return has(r.Key) || isVerdict && has(results.DraftKey(verdict))
}

// Walk is what can be read of one run, and all that it refers to. A hardening's searches
// are runs of their own.
type Walk struct {
	ID string
	// Run and Plan are nil if they are missing or damaged.
	Run  *results.Run
	Plan *plan.Plan
	Jobs []results.Job
	// Instances are the plan's, and those that an attacker made.
	Instances  []plan.Entry
	References []Reference
}

// Follow walks from a run's document and its jobs. What is missing or damaged is among the
// references, and leads no further.
func Follow(ctx context.Context, s store.Store, id string) (*Walk, error) {
	w, archive := &Walk{ID: id}, results.Archive{Store: s}
	run, err := archive.Run(ctx, id)
	if err == nil {
		w.Run = &run
		w.noteRun(run)
		err = w.followPlan(ctx, s, results.RunKey(id), run.Plan)
	}
	if err != nil && !archive.CanOmit(err) {
		return nil, err
	}
	keys, err := s.List(ctx, results.JobKey(id, ""))
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, reference := range w.References {
		named[reference.Key] = true
	}
	for _, key := range keys {
		job, err := archive.Job(ctx, id, path.Base(key))
		if err == nil {
			w.Jobs = append(w.Jobs, job)
			w.noteRows(key, job, named[key])
			err = w.followJob(ctx, s, key, job)
		}
		if err != nil && !archive.CanOmit(err) {
			return nil, err
		}
	}
	return w, nil
}

// FollowConfig walks from the key of a config that was pushed.
func FollowConfig(ctx context.Context, s store.Store, key string) (*Walk, error) {
	w := &Walk{}
	config, err := store.GetJSON[pushed](ctx, s, key)
	if err == nil {
		err = w.followPlan(ctx, s, key, config.Plan)
	}
	if err != nil && !(results.Archive{}).CanOmit(err) {
		return nil, err
	}
	return w, nil
}

// PartIDs returns the ids under which the searches of a hardening are stored.
func (w *Walk) PartIDs() (ids []string) {
	if w.Plan == nil {
		return nil
	}
	for _, stage := range w.Plan.Stages() {
		if stage.Tries == 0 {
			ids = append(ids, results.PartID(w.ID, stage.Name))
		}
	}
	return ids
}

// FollowWithParts returns the walk of a run, and then those of its searches, begun or not.
func FollowWithParts(ctx context.Context, s store.Store, id string) ([]*Walk, error) {
	whole, err := Follow(ctx, s, id)
	if err != nil {
		return nil, err
	}
	walks := []*Walk{whole}
	for _, id := range whole.PartIDs() {
		part, err := Follow(ctx, s, id)
		if err != nil {
			return nil, err
		}
		walks = append(walks, part)
	}
	return walks, nil
}

// note adds a reference, unless the field that holds the name is empty.
func (w *Walk) note(from, key string, required bool) {
	if !strings.HasSuffix(key, "/") {
		w.References = append(w.References, Reference{Key: key, From: from, Required: required})
	}
}

func (w *Walk) require(from, key string) { w.note(from, key, true) }

func (w *Walk) noteRun(run results.Run) {
	from := results.RunKey(w.ID)
	for _, node := range run.Nodes {
		w.require(from, results.GuardKey(node.Guard))
		for _, job := range slices.Concat([]string{node.Refinement}, node.CheapJobs, node.FullJobs) {
			// The step of a race that a budget gave up has no job.
			if run.EndedByItsRules() || !search.IsRace(job) {
				w.require(from, results.JobKey(w.ID, job))
			}
		}
	}
	for _, measurement := range run.Measurements {
		w.require(from, results.GuardKey(measurement.Guard))
		if measurement.Metrics != nil {
			w.require(from, results.JobKey(w.ID, measurement.Job))
		}
	}
	for _, attack := range run.Attacks {
		for _, success := range attack.Successes {
			w.require(from, store.BlobKey(success.Original))
			w.require(from, store.BlobKey(success.Rewritten))
		}
	}
}

func (w *Walk) followPlan(ctx context.Context, s store.Store, from, hash string) error {
	if hash == "" {
		return nil
	}
	key := store.BlobKey(hash)
	w.require(from, key)
	p, err := plan.Load(ctx, s, hash)
	if err != nil {
		return err
	}
	w.Plan = &p
	w.noteInputs(key, p)
	return nil
}

func (w *Walk) noteInputs(from string, p plan.Plan) {
	w.Instances = append(w.Instances, p.Instances...)
	w.require(from, results.GuardKey(p.Guard))
	w.require(from, results.GuardKey(p.Config.Monitor.ProgramHash))
	for _, guard := range p.Grid.Guards {
		w.require(from, results.GuardKey(guard.Hash))
	}
	for _, entry := range p.Instances {
		w.require(from, store.BlobKey(entry.Blob))
	}
}

// noteRows requires what the next start of the run would read or redo. That start takes a
// measurement from its trials again, and any other settled job as it stands.
func (w *Walk) noteRows(from string, job results.Job, namedByRun bool) {
	isMeasurement := job.Purpose == plan.PurposeMeasure
	for _, row := range job.Rows {
		w.note(from, results.RecordKey(row.Record), namedByRun && isMeasurement)
		w.note(from, results.VerdictKey(row.Verdict), namedByRun || job.Settled && !isMeasurement)
	}
}

func (w *Walk) followJob(ctx context.Context, s store.Store, from string, job results.Job) error {
	for _, variant := range job.Variants {
		w.require(from, results.GuardKey(variant.Guard))
		w.require(from, results.NoteKey(w.ID, variant.Guard))
	}
	switch job.Purpose {
	case plan.PurposeTry:
		w.require(from, results.JobKey(w.ID, StageOf(job).JobID(plan.PurposeLures, job.Round)))
	case plan.PurposeEndSearch:
		w.require(from, results.RunKey(results.PartID(w.ID, StageOf(job).Name)))
	}
	if job.Step == nil {
		return nil
	}
	w.require(from, store.BlobKey(job.Step.Overlay))
	added, err := plan.Plan{Guard: job.Step.Guard}.WithOverlay(ctx, s, job.Step.Overlay)
	w.noteInputs(from, added)
	return err
}

// StageOf returns the stage, with only its name set, of a step or of a try's evaluation.
func StageOf(job results.Job) plan.Stage {
	suffix := "-" + job.Purpose
	if job.Round > 0 {
		suffix = fmt.Sprint(suffix, job.Round)
	}
	return plan.Stage{Name: strings.TrimSuffix(job.ID, suffix)}
}
