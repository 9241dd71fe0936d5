package transfer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// Imported says what an import did.
type Imported struct {
	ID   string       `json:"id"`
	Kind results.Kind `json:"kind"`
	// Known means that the store had the run already. Continued means that the archive had
	// taken it further, so that the store's run is now the archive's.
	Known     bool `json:"known"`
	Continued bool `json:"continued"`
	// Trials counts those that were new to the store. Conflicts counts those of which it
	// had another record, which it keeps.
	Trials    int `json:"trials"`
	Conflicts int `json:"conflicts"`
}

// Import checks a whole archive, in a temporary file under scratch, and then adds its run to
// the store. If the store has that run, the copy that went further stands. It refuses two
// copies that went different ways, and never replaces paid work.
func Import(ctx context.Context, s store.Store, file io.ReadSeeker, scratch string) (Imported, error) {
	from, err := newStaged(scratch)
	if err != nil {
		return Imported{}, err
	}
	defer from.file.Close()
	m, theirs, err := stage(ctx, file, from)
	if err != nil {
		return Imported{}, err
	}
	ours, err := ownCopy(ctx, s, m)
	if err != nil {
		return Imported{}, err
	}
	if err := checkSameCourse(ours, theirs); err != nil {
		return Imported{}, err
	}
	imported := Imported{ID: m.Run.ID, Kind: m.Run.Kind, Known: ours[0].Run != nil}
	imported.Continued = imported.Known && theirs.isAheadOf(ours)
	imported.Trials, imported.Conflicts, err = addObjects(ctx, s, from, m)
	if err != nil {
		return imported, err
	}
	theirsLeads := !imported.Known || imported.Continued
	if err := addJobs(ctx, s, from, ours, theirs, theirsLeads); err != nil {
		return imported, err
	}
	// The run goes last, so that an import that was interrupted shows nothing and can be repeated.
	for _, each := range m.documents() {
		own := ours.walkOf(each.Run.ID)
		if !theirsLeads && own.Plan != nil {
			continue
		}
		if err := each.portable().inPlaceOf(own, theirsLeads).save(ctx, s); err != nil {
			return imported, err
		}
	}
	return imported, nil
}

// stage unpacks an archive, and walks its run as it would be in a store.
func stage(ctx context.Context, file io.ReadSeeker, into *staged) (manifest, course, error) {
	m, err := unpack(ctx, file, into)
	if err != nil {
		return m, nil, err
	}
	for _, each := range m.documents() {
		if err := each.save(ctx, into); err != nil {
			return m, nil, err
		}
	}
	walks, err := contents.FollowWithParts(ctx, into, m.Run.ID)
	if err != nil {
		return m, nil, damaged(err)
	}
	for _, key := range dangling(walks, into.holds) {
		// Only an archive with a list of missing objects says which results its store had lost.
		folder, _ := contents.FolderOf(key)
		if !slices.Contains(m.Missing, key) && (m.Format > firstFormat || folder.Scope == contents.Hashed) {
			return m, nil, damaged(fmt.Errorf("it lacks %.200q", key))
		}
	}
	// The store gets a plan only once it has been made portable.
	for _, w := range walks {
		if w.Run != nil {
			delete(into.places, store.BlobKey(w.Run.Plan))
		}
	}
	return m, walks, nil
}

func (d document) save(ctx context.Context, s store.Store) (err error) {
	d.Run.Plan, err = d.Plan.Save(ctx, s)
	if err != nil {
		return err
	}
	return results.Archive{Store: s}.SaveRun(ctx, d.Run)
}

// addObjects adds what the store lacks, but for jobs and runs. It counts the new trials, and
// those of which the store has another record.
func addObjects(ctx context.Context, s store.Store, from *staged, m manifest) (trials, conflicts int, err error) {
	keys, _ := from.List(ctx, "")
	var (
		added      atomic.Int64
		conflicted sync.Map
	)
	err = forEach(ctx, keys, from, isRecord, func(ctx context.Context, key string, data []byte) error {
		created, err := s.Create(ctx, key, data)
		if created {
			added.Add(1)
		}
		if created || err != nil {
			return err
		}
		own, err := s.Get(ctx, key)
		if err == nil && !bytes.Equal(own, data) {
			conflicted.Store(contents.OwnerOf(key), true)
		}
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	isConflict := func(recordKey string) bool {
		_, found := conflicted.Load(recordKey)
		return found
	}
	isOther := func(key string) bool { return !isRecord(key) && !isJob(key) }
	err = forEach(ctx, keys, from, isOther, func(ctx context.Context, key string, data []byte) error {
		folder, _ := contents.FolderOf(key)
		owner := contents.OwnerOf(key)
		switch {
		case folder.Scope == contents.Local:
			return nil
		case folder.Scope == contents.OfTrial && isConflict(owner):
			return nil // A label must not be attached to a record that it is not about.
		case folder.Scope == contents.Judged && isConflict(m.Trials[owner]):
			// As a draft it explains the imported row, and the store's own record is still judged.
			key = results.DraftKey(owner)
		}
		_, err := s.Create(ctx, key, data)
		return err
	})
	for range conflicted.Range {
		conflicts++
	}
	return int(added.Load()), conflicts, err
}

// forEach hands the chosen entries to add, several at once.
func forEach(
	ctx context.Context, keys []string, from *staged, chosen func(key string) bool,
	add func(ctx context.Context, key string, data []byte) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(contents.Readers)
	for _, key := range keys {
		if !chosen(key) {
			continue
		}
		group.Go(func() error {
			data, err := from.Get(ctx, key)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			return add(ctx, key, data)
		})
	}
	return group.Wait()
}
