// Package transfer moves one run between stores, as a gzipped tar file. The file holds
// a manifest, and then the run's entries under their keys in the store.
package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

const (
	// firstFormat is that of archives without refinements, lures and the judge's answers.
	firstFormat  = 1
	format       = 2
	manifestName = "guardsmith-run.json"
	// maxParts is far above the number of searches that a hardening can have.
	maxParts = 100
)

// document is a run with its plan.
type document struct {
	Run  results.Run `json:"run"`
	Plan plan.Plan   `json:"plan"`
}

// manifest is the first file of an archive.
type manifest struct {
	Format int `json:"format"`
	document
	// Trials gives, by the key of each verdict, the key of the record that it judges.
	Trials map[string]string `json:"trials"`
	// Parts holds the finished searches of a hardening.
	Parts []document `json:"parts,omitempty"`
	// Missing lists what the run refers to, and the store that exported it had lost.
	Missing []string `json:"missing,omitempty"`
}

// ids returns the run's id, and those under which its searches are stored.
func (m manifest) ids() []string {
	return append([]string{m.Run.ID}, (&contents.Walk{ID: m.Run.ID, Plan: &m.Plan}).PartIDs()...)
}

// documents returns the searches of a hardening, and then the run itself.
func (m manifest) documents() []document { return append(slices.Clip(m.Parts), m.document) }

// portable returns the run and its plan without what belongs to one machine.
func (d document) portable() document {
	d = d.withPlan(d.Plan.Portable())
	// These quote this machine's errors, with its paths and addresses.
	d.Run.Waits = nil
	return d
}

// withPlan returns the run on another plan, which is yet to be stored. The run keeps its budget.
func (d document) withPlan(p plan.Plan) document {
	budget := d.Run.Config.Budget
	d.Plan = p
	d.Run.Config = p.Config
	d.Run.Dataset = p.Dataset
	d.Run.Notes = p.Notes
	d.Run.Plan = ""
	d.Run.Config.Budget = budget
	return d
}

func parseManifest(data []byte) (manifest, error) {
	var outline struct {
		Format int
		Run    struct {
			Format  int
			Version string
		}
		Plan  struct{ Format int }
		Parts []struct{}
	}
	err := json.Unmarshal(data, &outline)
	readable := plan.Plan{Format: outline.Plan.Format}.Readable()
	switch {
	case outline.Format > format || outline.Run.Format > results.Format || !readable:
		return manifest{}, fault.Inputf("the archive was made by a later Guardsmith, %.40q", outline.Run.Version).
			WithFix("upgrade Guardsmith")
	case err != nil:
		return manifest{}, damaged(err)
	case len(outline.Parts) > maxParts:
		return manifest{}, damaged(fmt.Errorf("it has %d searches", len(outline.Parts)))
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return manifest{}, damaged(err)
	}
	if err := m.check(); err != nil {
		return manifest{}, damaged(err)
	}
	return m, nil
}

func (m manifest) check() error {
	for _, each := range m.documents() {
		if err := each.Run.CheckNames(); err != nil {
			return err
		}
		if !each.Plan.IsWithinLimits() {
			return errors.New("its plan is larger than any run's, or names an instance that it lacks")
		}
	}
	for _, part := range m.Parts {
		if !slices.Contains(m.ids()[1:], part.Run.ID) {
			return fmt.Errorf("%.100q is no part of its run", part.Run.ID)
		}
	}
	return nil
}

func damaged(cause error) error {
	return fault.Inputf("this is not a whole archive of a run: %.400s", cause.Error()).
		WithFix("make it with `guardsmith export ID`, and copy it unchanged")
}
