// Package repair finds the damaged objects of a store, sets them aside, and restores
// those that can be made again from others.
package repair

import (
	"context"
	"maps"
	"slices"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

// Damage is one object that is damaged, or that a run needs and is missing.
type Damage struct {
	Key     string `json:"key"`
	Missing bool   `json:"missing"`
	// Remedy says how the object is replaced.
	Remedy string `json:"remedy"`
	// MovedTo is the key under which a repair kept the damaged bytes.
	MovedTo string `json:"moved_to,omitempty"`
	// Restored means that a repair has made the object again.
	Restored bool `json:"restored,omitempty"`
}

// Report is what a check found.
type Report struct {
	Checked int      `json:"checked"`
	Damaged []Damage `json:"damaged"`
	// Lost lists the records and verdicts that are gone. Their rows' figures stand without them.
	Lost []string `json:"lost"`
	Redo Cost     `json:"redo"`
}

// lostVariant stands for the folder of a guard whose refinement is lost too.
var lostVariant = contents.Folder{
	Remedy: "the refiner is run again when its run is started again. " +
		"If it then writes other variants, their trials are paid for as well",
	Redo: spend.Need{Refinements: 1},
}

// Check reads every object, and follows every reference. With repair it also sets the damaged
// objects aside, and restores what it can. An object of a later release stops it, and is left as it is.
func Check(ctx context.Context, s store.Store, repair bool) (Report, error) {
	inv, err := takeInventory(ctx, s)
	if err != nil {
		return Report{}, err
	}
	unusable, lost := inv.unusableKeys()
	if err := inv.findGuards(ctx, unusable); err != nil {
		return Report{}, err
	}
	report := Report{
		Checked: len(inv.intact), Damaged: []Damage{}, Lost: lost, Redo: Cost{Tokens: new(0.0), USD: new(0.0)},
	}
	runs, jobOf := inv.runs(), inv.jobsByReference()
	for _, key := range unusable {
		folder, _ := contents.FolderOf(key)
		if inv.isLostVariant(key) {
			folder = lostVariant
		}
		_, exists := inv.intact[key]
		report.Damaged = append(report.Damaged, Damage{Key: key, Missing: !exists, Remedy: folder.Remedy})
		report.Redo.add(folder.Redo, runs, jobOf[key])
	}
	if !repair || len(unusable) == 0 {
		return report, nil
	}
	return report, inv.repair(ctx, report.Damaged)
}

// unusableKeys lists the damaged objects with the missing ones that a run needs, and then the
// other missing ones.
func (inv *inventory) unusableKeys() (unusable, lost []string) {
	needed := map[string]bool{}
	for key, intact := range inv.intact {
		if !intact {
			needed[key] = true
		}
	}
	for _, reference := range inv.references() {
		if !reference.IsMet(inv.has) {
			needed[reference.Key] = needed[reference.Key] || reference.Required
		}
	}
	lost = []string{}
	for _, key := range slices.Sorted(maps.Keys(needed)) {
		if needed[key] {
			unusable = append(unusable, key)
		} else {
			lost = append(lost, key)
		}
	}
	return unusable, lost
}

// runs returns the runs that can be read, the latest first.
func (inv *inventory) runs() (runs []results.Run) {
	for _, w := range inv.walks {
		if w.Run != nil {
			runs = append(runs, *w.Run)
		}
	}
	slices.SortFunc(runs, func(a, b results.Run) int { return b.Updated.Compare(a.Updated) })
	return runs
}

// jobsByReference maps the key of each object that a job refers to, to the key of one such job.
func (inv *inventory) jobsByReference() map[string]string {
	jobOf := map[string]string{}
	for _, reference := range inv.references() {
		if isJob(reference.From) {
			jobOf[reference.Key] = max(jobOf[reference.Key], reference.From)
		}
	}
	return jobOf
}
