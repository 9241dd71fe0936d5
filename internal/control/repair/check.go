// Package repair finds the damaged objects of a store, sets them aside, and restores
// those that can be made again from others.
package repair

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/record"
	"guardsmith/internal/run/budget"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// readers hides a remote store's latency.
const readers = 16

// Damage is one object that is damaged, or that a run needs and is missing.
type Damage struct {
	Key     string `json:"key"`
	Missing bool   `json:"missing"`
	// Remedy says how the object is replaced.
	Remedy string `json:"remedy"`
	// MovedTo is the key under which a repair kept the damaged bytes.
	MovedTo string `json:"moved_to,omitempty"`
}

// Report is what a check found.
type Report struct {
	Checked int      `json:"checked"`
	Damaged []Damage `json:"damaged"`
	Redo    Cost     `json:"redo"`
}

// kind is the objects under one top folder of the store.
type kind struct {
	remedy string
	redo   budget.Need
}

const (
	byRunningAgain   = "is made again, at no cost, when its run is started again"
	byLabellingAgain = "is lost, unless the trial is labelled again"
	notNeeded        = "is not needed"
)

var kinds = map[string]kind{
	"records":     {"its trial is run and judged again, if a run needs it", budget.Need{Trials: 1, Assessments: 1}},
	"verdicts":    {"its trial is judged again when its run is started again", budget.Need{Assessments: 1}},
	"answers":     {"the judge is asked again, if a run needs it", budget.Need{Assessments: 1}},
	"lures":       {remedy: "the attacker is asked again, if a run needs it"},
	"refinements": {"the refiner is run again, if a run needs it", budget.Need{Refinements: 1}},
	"guards":      {remedy: "is restored from its refinement, or else by the command that named the guard"},
	"notes":       {remedy: "is restored from its job"},
	"ledgers":     {remedy: "its revision before counts instead, which lacks at most the last requests"},
	"receipts":    {remedy: "what it paid for stays counted only if the ledger had summed it"},
	"blobs":       {remedy: "is stored again by the command that began its run, or by `guardsmith push`"},
	"configs":     {remedy: "is stored again by `guardsmith push`"},
	"labels":      {remedy: byLabellingAgain},
	"overrides":   {remedy: byLabellingAgain},
	"audits":      {remedy: "is stored again by the next `guardsmith audit`"},
	"runs":        {remedy: byRunningAgain},
	"jobs":        {remedy: byRunningAgain},
	"drafts":      {remedy: notNeeded},
	"durations":   {remedy: notNeeded},
	"workers":     {remedy: notNeeded},
	"leases":      {remedy: notNeeded},
}

// lostVariant is a guard whose refinement is lost too.
var lostVariant = kind{
	"the refiner is run again when its run is started again. If it then writes other variants, their trials are paid for as well",
	budget.Need{Refinements: 1},
}

// inventory is what one pass over the store has read.
type inventory struct {
	archive results.Archive

	mu sync.Mutex
	// intact says of each key whether it could be read.
	intact map[string]bool
	runs   []results.Run
	// jobs holds the jobs of searches by key, and verdictsOf the verdicts' keys by their record's.
	jobs       map[string]results.Job
	verdictsOf map[string][]string
	// jobOf holds, by the key of a record or a verdict, the key of a job that used it.
	jobOf      map[string]string
	guardNames map[string]bool
	// foundGuards holds, by key, the unusable guards of which a refinement has a copy.
	foundGuards map[string]skills.Bundle
}

// Check reads every object. With repair it also sets the damaged ones aside, and
// restores what it can. An object of a later release stops it, and is left as it is.
func Check(ctx context.Context, s store.Store, repair bool) (Report, error) {
	inv := &inventory{
		archive: results.Archive{Store: s},
		intact:  map[string]bool{}, jobs: map[string]results.Job{}, verdictsOf: map[string][]string{},
		jobOf: map[string]string{}, guardNames: map[string]bool{},
	}
	if err := inv.readAll(ctx); err != nil {
		return Report{}, err
	}
	report := Report{Checked: len(inv.intact), Damaged: []Damage{}, Redo: Cost{Tokens: new(0.0), USD: new(0.0)}}
	slices.SortFunc(inv.runs, func(a, b results.Run) int { return b.Updated.Compare(a.Updated) })
	unusable := inv.unusableKeys()
	if err := inv.findGuards(ctx, unusable); err != nil {
		return Report{}, err
	}
	for _, key := range unusable {
		folder, _, _ := strings.Cut(key, "/")
		kind := kinds[folder]
		if inv.isLostVariant(key) {
			kind = lostVariant
		}
		_, exists := inv.intact[key]
		report.Damaged = append(report.Damaged, Damage{Key: key, Missing: !exists, Remedy: kind.remedy})
		report.Redo.add(kind.redo, inv.runs, inv.jobOf[key])
	}
	if !repair {
		return report, nil
	}
	return report, inv.repair(ctx, report.Damaged)
}

func (inv *inventory) readAll(ctx context.Context) error {
	keys, err := inv.archive.Store.List(ctx, "")
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for _, key := range keys {
		folder, name, _ := strings.Cut(key, "/")
		if _, known := kinds[folder]; !known {
			continue
		}
		group.Go(func() error {
			err := inv.read(ctx, folder, name)
			if err == nil || errors.Is(err, store.ErrDamaged) {
				inv.note(func() { inv.intact[key] = err == nil })
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (inv *inventory) note(change func()) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	change()
}

// read reads one object as a run would, and notes what it refers to.
func (inv *inventory) read(ctx context.Context, folder, name string) error {
	archive, key := inv.archive, folder+"/"+name
	// Every document has a format, so one without has lost its content.
	hasFormat := func(format int, err error) error {
		if err == nil && format == 0 {
			return store.Damaged(key, "it is empty")
		}
		return err
	}
	switch folder {
	case "blobs":
		_, err := store.GetBlob[json.RawMessage](ctx, archive.Store, name)
		return err
	case "guards":
		guard, err := archive.Guard(ctx, name)
		inv.note(func() { inv.guardNames[guard.Name] = true })
		return err
	case "records":
		rec, err := archive.Record(ctx, name)
		return hasFormat(rec.Format, err)
	case "verdicts", "drafts":
		verdict, err := store.GetJSON[record.Verdict](ctx, archive.Store, key)
		if recordKey := results.RecordKey(verdict.Row.Record); folder == "verdicts" && verdict.Row.Record != "" {
			inv.note(func() { inv.verdictsOf[recordKey] = append(inv.verdictsOf[recordKey], name) })
		}
		return hasFormat(verdict.Format, err)
	case "runs":
		run, err := store.GetJSON[results.Run](ctx, archive.Store, key)
		inv.note(func() { inv.runs = append(inv.runs, run) })
		return hasFormat(run.Format, err)
	case "jobs":
		job, err := archive.Job(ctx, path.Dir(name), path.Base(name))
		if err == nil && job.Purpose != plan.PurposeMeasure {
			inv.note(func() { inv.jobs[key] = job })
		}
		for _, row := range job.Rows {
			for _, used := range []string{results.RecordKey(row.Record), results.VerdictKey(row.Verdict)} {
				inv.note(func() { inv.jobOf[used] = max(inv.jobOf[used], key) })
			}
		}
		return hasFormat(job.Format, err)
	case "receipts", "ledgers":
		entry, err := store.GetJSON[results.Line](ctx, archive.Store, key)
		return hasFormat(entry.Format, err)
	default:
		_, err := store.GetJSON[json.RawMessage](ctx, archive.Store, key)
		return err
	}
}

// unusableKeys lists the damaged objects, and the missing ones that a run needs.
func (inv *inventory) unusableKeys() []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(inv.intact)), maps.Keys(inv.verdictsOf))
	for _, run := range inv.runs {
		for _, node := range run.Nodes {
			keys = append(keys, results.GuardKey(node.Guard))
			for _, job := range node.FullJobs {
				keys = append(keys, results.JobKey(run.ID, job))
			}
		}
		for _, measurement := range run.Measurements {
			if measurement.Complete {
				keys = append(keys, results.JobKey(run.ID, measurement.Job))
			}
		}
	}
	for key, job := range inv.jobs {
		keys = append(keys, inv.lostVerdicts(job)...)
		for _, variant := range job.Variants {
			keys = append(keys, results.GuardKey(variant.Guard), results.NoteKey(runOf(key), variant.Guard))
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return inv.intact[key] })
}

// lostVerdicts lists the verdicts that a settled job rests on and that cannot be read.
func (inv *inventory) lostVerdicts(job results.Job) (keys []string) {
	for _, row := range job.Rows {
		if job.Settled && row.Verdict != "" && !inv.intact[results.VerdictKey(row.Verdict)] && !inv.intact[results.DraftKey(row.Verdict)] {
			keys = append(keys, results.VerdictKey(row.Verdict))
		}
	}
	return keys
}

// runOf returns the id of the run in a key such as jobs/ID/n0-full.
func runOf(key string) string { return strings.Split(key, "/")[1] }
