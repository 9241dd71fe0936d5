package transfer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// maxEntryBytes is far above the largest record or instance that Guardsmith stores.
const maxEntryBytes = 512 << 20

// Imported says what an import did.
type Imported struct {
	ID   string       `json:"id"`
	Kind results.Kind `json:"kind"`
	// Known means that the store had the run already, and took only the trials that it lacked.
	Known bool `json:"known"`
	// Trials counts those that were new to the store. Conflicts counts those of which it
	// had another record, which it keeps.
	Trials    int `json:"trials"`
	Conflicts int `json:"conflicts"`
}

// Import checks a whole archive, and then adds its run to the store. It replaces nothing.
func Import(ctx context.Context, archive results.Archive, file io.ReadSeeker) (Imported, error) {
	m, conflicts, err := check(ctx, archive.Store, file)
	if err != nil {
		return Imported{}, err
	}
	imported := Imported{ID: m.Run.ID, Kind: m.Run.Kind, Conflicts: len(conflicts)}
	switch existing, err := archive.Run(ctx, m.Run.ID); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return imported, err
	case existing.Identity != m.Run.Identity:
		return imported, fault.Inputf("this store has another run with the id %q", m.Run.ID).WithFix("import it into another --workspace or --store")
	default:
		imported.Known = true
	}

	_, err = read(file, func(_ manifest, key string, data []byte) error {
		// A verdict or a label must not be attached to a record that it is not about.
		if conflicts[m.recordOf(key)] || imported.Known && m.isOfRun(key) {
			return nil
		}
		created, err := archive.Store.Create(ctx, key, data)
		if created && isRecord(key) {
			imported.Trials++
		}
		return err
	})
	if err != nil || imported.Known {
		return imported, err
	}
	// The run goes last, so that an import that was interrupted shows nothing and can be repeated.
	m.makePortable()
	for _, each := range append(m.Parts, m) {
		if each.Run.Plan, err = each.Plan.Save(ctx, archive.Store); err != nil {
			return imported, err
		}
		if err := archive.SaveRun(ctx, each.Run); err != nil {
			return imported, err
		}
	}
	return imported, nil
}

// check reads the archive without writing anything. It also finds the trials of which
// the store has another record.
func check(ctx context.Context, s store.Store, file io.ReadSeeker) (m manifest, conflicts map[string]bool, err error) {
	conflicts, present := map[string]bool{}, map[string]bool{}
	m, err = read(file, func(m manifest, key string, data []byte) error {
		if err := m.checkEntry(key, data); err != nil {
			return damaged(err)
		}
		if present[key] = true; !isRecord(key) {
			return nil
		}
		own, err := s.Get(ctx, key)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err == nil && !bytes.Equal(own, data) {
			conflicts[secondPart(key)] = true
		}
		return err
	})
	if err != nil {
		return m, nil, err
	}
	for _, key := range m.inputKeys() {
		if !present[key] {
			return m, nil, damaged(fmt.Errorf("it lacks %s", key))
		}
	}
	return m, conflicts, nil
}

func (m manifest) checkEntry(key string, data []byte) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	folder, name, _ := strings.Cut(key, "/")
	var guard skills.Bundle
	switch folder += "/"; {
	case !json.Valid(data):
		return fmt.Errorf("%.200q is not JSON", key)
	case folder == blobFolder && fmt.Sprintf("%x", sha256.Sum256(data)) == name:
	case folder == guardFolder && json.Unmarshal(data, &guard) == nil && guard.Hash() == name && staysInside(guard):
	case m.isOfRun(key), m.recordOf(key) != "":
	default:
		return fmt.Errorf("%.200q is no part of the run, or is not what its name says", key)
	}
	return nil
}

// staysInside reports whether writing a guard out would touch only its own folder.
func staysInside(guard skills.Bundle) bool {
	return filepath.IsLocal(guard.Name) && !slices.ContainsFunc(guard.Files, func(f skills.File) bool { return !filepath.IsLocal(f.Path) })
}

func (m manifest) isOfRun(key string) bool {
	return slices.ContainsFunc(m.ids(), func(id string) bool {
		return slices.Contains(runFiles(id), key) ||
			slices.ContainsFunc(runFolders, func(folder string) bool { return strings.HasPrefix(key, folder+id+"/") })
	})
}

// recordOf returns the key of the trial that an entry belongs to, or "".
func (m manifest) recordOf(key string) string {
	switch name := secondPart(key); {
	case key == results.VerdictKey(name), key == results.DraftKey(name):
		return m.Trials[name]
	case isRecord(key), slices.ContainsFunc(trialFolders, func(folder string) bool { return strings.HasPrefix(key, folder) }):
		return name
	default:
		return ""
	}
}

func isRecord(key string) bool { return key == results.RecordKey(secondPart(key)) }

func secondPart(key string) string {
	_, rest, _ := strings.Cut(key, "/")
	part, _, _ := strings.Cut(rest, "/")
	return part
}

// read hands each entry after the manifest to visit.
func read(file io.ReadSeeker, visit func(m manifest, key string, data []byte) error) (m manifest, err error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return m, damaged(err)
	}
	compressed, err := gzip.NewReader(file)
	if err != nil {
		return m, damaged(err)
	}
	entries := tar.NewReader(compressed)
	name, data, err := next(entries)
	if err != nil || name != manifestName {
		return m, damaged(errors.New("it does not begin with " + manifestName))
	}
	if m, err = parseManifest(data); err != nil {
		return m, err
	}
	for {
		name, data, err := next(entries)
		if errors.Is(err, io.EOF) {
			// gzip compares its checksum only at the very end.
			if _, err := io.CopyN(io.Discard, compressed, maxEntryBytes); !errors.Is(err, io.EOF) {
				return m, damaged(errors.Join(errors.New("its end is wrong"), err))
			}
			return m, nil
		}
		if err != nil {
			return m, damaged(err)
		}
		if err := visit(m, name, data); err != nil {
			return m, err
		}
	}
}

func next(entries *tar.Reader) (name string, data []byte, err error) {
	header, err := entries.Next()
	if err != nil {
		return "", nil, err
	}
	if header.Size > maxEntryBytes {
		return "", nil, fmt.Errorf("%.200q has over %d MB", header.Name, maxEntryBytes>>20)
	}
	data, err = io.ReadAll(entries)
	return header.Name, data, err
}

func parseManifest(data []byte) (m manifest, err error) {
	err = json.Unmarshal(data, &m)
	switch {
	case m.Format > format || m.Run.Format > results.Format || !m.Plan.Readable():
		return m, fault.Inputf("the archive was made by a later Guardsmith, %.40s", m.Run.Version).WithFix("upgrade Guardsmith")
	case err != nil:
		return m, damaged(err)
	}
	err = m.checkNames()
	for _, part := range m.Parts {
		if err = errors.Join(err, part.checkNames()); !slices.Contains(m.ids()[1:], part.Run.ID) {
			err = errors.Join(err, fmt.Errorf("%.100q is no part of its run", part.Run.ID))
		}
	}
	if err != nil {
		return m, damaged(err)
	}
	return m, nil
}

func (m manifest) checkNames() error {
	// These name files and folders when the run's results are written out.
	err := results.CheckName("id of a run", m.Run.ID)
	for _, node := range m.Run.Nodes {
		err = errors.Join(err, results.CheckName("id of a node", node.ID))
	}
	for _, attack := range m.Run.Attacks {
		err = errors.Join(err, results.CheckName("name of a stage", attack.Stage))
	}
	for _, list := range append([]plan.List{m.Plan.Cheap, m.Plan.Full}, m.Plan.Lists...) {
		if slices.ContainsFunc(list.Instances, func(index int) bool { return index < 0 || index >= len(m.Plan.Instances) }) {
			err = errors.Join(err, fmt.Errorf("its list %.100q names an instance that it lacks", list.Name))
		}
	}
	return err
}

func damaged(cause error) error {
	return fault.Inputf("this is not a whole archive of a run: %s", cause.Error()).WithFix("make it with `guardsmith export ID`, and copy it unchanged")
}
