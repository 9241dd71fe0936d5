// Package transfer moves one run between stores, as a gzipped tar file. The file holds
// a manifest, and then the run's entries under their keys in the store.
package transfer

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

const (
	format       = 1
	manifestName = "guardsmith-run.json"
)

// manifest is the first file of an archive.
type manifest struct {
	Format int         `json:"format"`
	Run    results.Run `json:"run"`
	Plan   plan.Plan   `json:"plan"`
	// Trials gives, by the key of each verdict, the key of the record that it judges.
	Trials map[string]string `json:"trials"`
	// Parts holds the finished searches of a hardening, each with its run and its plan.
	Parts []manifest `json:"parts,omitempty"`
}

// ids returns the run's id, and those under which its searches are stored.
func (m manifest) ids() []string {
	ids := []string{m.Run.ID}
	for _, stage := range m.Plan.Stages() {
		if stage.Tries == 0 {
			ids = append(ids, results.PartID(m.Run.ID, stage.Name))
		}
	}
	return ids
}

// The folders of the store that are divided by run, and by the key of a trial's record.
var (
	runFolders   = []string{"jobs/", "notes/", "ledgers/", "receipts/"}
	trialFolders = []string{"labels/", "overrides/"}
)

func runFiles(id string) []string { return []string{results.DurationsKey(id), "audits/" + id} }

// makePortable takes what belongs to one machine out of the plan and the run.
func (m *manifest) makePortable() {
	budget := m.Run.Config.Budget
	m.Plan = m.Plan.Portable()
	m.Run.Config, m.Run.Dataset, m.Run.Notes, m.Run.Plan = m.Plan.Config, m.Plan.Dataset, m.Plan.Notes, ""
	m.Run.Config.Budget = budget
	// These quote this machine's errors, with its paths and addresses.
	m.Run.Waits = nil
	for i := range m.Parts {
		m.Parts[i].makePortable()
	}
}

// inputKeys lists where the run's instances and guards are stored.
func (m manifest) inputKeys() []string {
	keys := []string{guardKey(m.Plan.Guard)}
	for _, entry := range m.Plan.Instances {
		keys = append(keys, blobFolder+entry.Blob)
	}
	for _, guard := range m.Plan.Grid.Guards {
		keys = append(keys, guardKey(guard.Hash))
	}
	for _, node := range m.Run.Nodes {
		keys = append(keys, guardKey(node.Guard))
	}
	return keys
}

const blobFolder, guardFolder = "blobs/", "guards/"

func guardKey(hash string) string { return guardFolder + hash }

// Export writes a run and all that it rests on, and nothing of any other run. It
// returns the number of trials in it.
func Export(ctx context.Context, archive results.Archive, run results.Run, w io.Writer) (trials int, err error) {
	m := manifest{Format: format, Run: run, Trials: map[string]string{}}
	if m.Plan, err = plan.Load(ctx, archive.Store, run.Plan); err != nil {
		return 0, err
	}
	if m.Plan.Overlaps == nil {
		// The other store will not have the searches that show what the guard trained on.
		if err := m.Plan.FindOverlaps(ctx, archive); err != nil {
			return 0, err
		}
	}
	if err := m.readParts(ctx, archive); err != nil {
		return 0, err
	}
	required, optional, err := m.collectKeys(ctx, archive)
	if err != nil {
		return 0, err
	}
	m.makePortable()
	data, err := json.Marshal(m)
	if err != nil {
		return 0, err
	}

	compressed := gzip.NewWriter(w)
	files := tar.NewWriter(compressed)
	add := func(name string, data []byte) error {
		if err := files.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data)), ModTime: run.Updated}); err != nil {
			return err
		}
		_, err := files.Write(data)
		return err
	}
	if err := add(manifestName, data); err != nil {
		return 0, err
	}
	for i, key := range slices.Concat(required, optional) {
		data, err := archive.Store.Get(ctx, key)
		if errors.Is(err, store.ErrNotFound) && i >= len(required) {
			continue
		}
		if err == nil {
			err = add(key, data)
		}
		if err != nil {
			return 0, err
		}
		if isRecord(key) {
			trials++
		}
	}
	return trials, errors.Join(files.Close(), compressed.Close())
}

func (m *manifest) readParts(ctx context.Context, archive results.Archive) error {
	for _, id := range m.ids()[1:] {
		run, err := archive.Run(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		part := manifest{Format: format, Run: run}
		if err == nil {
			part.Plan, err = plan.Load(ctx, archive.Store, run.Plan)
		}
		if err != nil {
			return err
		}
		m.Parts = append(m.Parts, part)
	}
	return nil
}

// stepKeys lists where the guard of a step, and the instances that it made, are stored.
func stepKeys(ctx context.Context, s store.Store, step *results.Step) ([]string, error) {
	if step == nil || step.Overlay == "" {
		return nil, nil
	}
	added, err := plan.Plan{Guard: step.Guard}.With(ctx, s, step.Overlay)
	return append(manifest{Plan: added}.inputKeys(), blobFolder+step.Overlay), err
}

// collectKeys fills in m.Trials, and lists the keys that must be in the store and those that may be.
func (m *manifest) collectKeys(ctx context.Context, archive results.Archive) (required, optional []string, err error) {
	required = m.inputKeys()
	var jobs []results.Job
	for _, id := range m.ids() {
		own, err := archive.Jobs(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		jobs, optional = append(jobs, own...), append(optional, runFiles(id)...)
		for _, folder := range runFolders {
			keys, err := archive.Store.List(ctx, folder+id+"/")
			if err != nil {
				return nil, nil, err
			}
			optional = append(optional, keys...)
		}
	}
	records := map[string]bool{}
	for _, job := range jobs {
		keys, err := stepKeys(ctx, archive.Store, job.Step)
		if err != nil {
			return nil, nil, err
		}
		required = append(required, keys...)
		for _, variant := range job.Variants {
			required = append(required, guardKey(variant.Guard))
		}
		for _, row := range job.Rows {
			if row.Record != "" {
				records[row.Record] = true
			}
			if row.Verdict != "" {
				m.Trials[row.Verdict] = row.Record
			}
		}
	}
	// A measurement that was interrupted has paid for trials that are in no job yet.
	for _, cell := range m.Plan.Cells() {
		for _, measurement := range m.Run.Measurements {
			work := cell.For(measurement.Node, measurement.Guard)
			if work.ID != measurement.Job {
				continue
			}
			for _, t := range m.Plan.Trials(work) {
				record, verdict := m.Plan.On(work.Victim).Keys(work.Guard, work.Defense, t)
				records[record], m.Trials[verdict] = true, record
			}
		}
	}
	for record := range records {
		optional = append(optional, results.RecordKey(record))
	}
	for _, verdict := range slices.Collect(maps.Keys(m.Trials)) {
		optional = append(optional, results.VerdictKey(verdict), results.DraftKey(verdict))
	}
	for _, folder := range trialFolders {
		keys, err := archive.Store.List(ctx, folder)
		if err != nil {
			return nil, nil, err
		}
		optional = append(optional, slices.DeleteFunc(keys, func(key string) bool { return !records[secondPart(key)] })...)
	}
	slices.Sort(required)
	slices.Sort(optional)
	return slices.Compact(required), optional, nil
}
