package contents

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// Readers is how many objects are read at once, to hide a remote store's latency.
const Readers = 16

// Belongings is all that a store holds of one run, but for its document and its plan.
type Belongings struct {
	// Keys are sorted.
	Keys []string
	// RecordOf gives, by the key of each verdict, the key of the record that it judges.
	RecordOf map[string]string
}

// gathering finds a run's belongings among a store's keys.
type gathering struct {
	store store.Store
	walks []*Walk
	// stored holds every key of the store, and found those that may be the run's.
	stored, found map[string]bool
	// owned holds the stored keys by the run or the trial that they are named after.
	owned map[string][]string
	// instancesOf holds, by the key of each trial, the hashes that its instance may have.
	instancesOf map[string][]string
	recordOf    map[string]string
}

// Gather finds the belongings of a run, given the walks of FollowWithParts: what it refers to,
// and all the work that was paid for on the way there. The run's plan must be readable.
func Gather(ctx context.Context, s store.Store, walks []*Walk) (Belongings, error) {
	keys, err := s.List(ctx, "")
	if err != nil {
		return Belongings{}, err
	}
	g := gathering{
		store: s, walks: walks, stored: map[string]bool{}, found: map[string]bool{}, owned: map[string][]string{},
		instancesOf: map[string][]string{}, recordOf: map[string]string{},
	}
	for _, key := range keys {
		g.stored[key] = true
		if hasScope(key, OfRun) || hasScope(key, OfTrial) || hasScope(key, OfRunOrTrial) {
			g.owned[OwnerOf(key)] = append(g.owned[OwnerOf(key)], key)
		}
	}
	var ids []string
	for _, w := range walks {
		ids = append(ids, w.ID)
		g.addInputs(w)
		g.addRows(w)
	}
	g.addUnfinishedMeasurements(walks[0])
	if err := g.addOwned(ctx, ids); err != nil {
		return Belongings{}, err
	}
	g.addReruns(keys)
	g.addVerdicts()
	if err := g.addOwned(ctx, slices.Collect(maps.Keys(g.instancesOf))); err != nil {
		return Belongings{}, err
	}
	// In a store with no other run, all paid work is this one's, even if no use names it.
	isAlone := !slices.ContainsFunc(keys, func(key string) bool {
		return (hasScope(key, OfRun) || key == results.RunKey(OwnerOf(key))) && !slices.Contains(ids, OwnerOf(key))
	})
	keys = slices.DeleteFunc(keys, func(key string) bool { return !g.found[key] && (!isAlone || !hasScope(key, Paid)) })
	return Belongings{Keys: keys, RecordOf: g.recordOf}, nil
}

func (g gathering) addInputs(w *Walk) {
	for _, reference := range w.References {
		isPlan := w.Run != nil && reference.Key == store.BlobKey(w.Run.Plan)
		if hasScope(reference.Key, Hashed) && !isPlan {
			g.found[reference.Key] = true
		}
	}
}

func (g gathering) addTrial(recordKey string, instances ...string) {
	all := slices.Concat(g.instancesOf[recordKey], instances)
	g.instancesOf[recordKey] = slices.Compact(slices.Sorted(slices.Values(all)))
}

func (g gathering) addRows(w *Walk) {
	// A row has only its instance's id, which may mean another instance in another list.
	hashesOf := map[string][]string{}
	for _, entry := range slices.Concat(g.walks[0].Instances, w.Instances) {
		hashesOf[entry.ID] = append(hashesOf[entry.ID], entry.Hash)
	}
	for _, job := range w.Jobs {
		for _, row := range job.Rows {
			if row.Record != "" {
				g.addTrial(row.Record, hashesOf[row.Instance]...)
			}
			g.addVerdict(row.Verdict, row.Record)
		}
	}
}

// addUnfinishedMeasurements adds the trials that are in no job yet, whoever paid for them.
func (g gathering) addUnfinishedMeasurements(w *Walk) {
	for _, cell := range w.Plan.Cells() {
		for _, measurement := range w.Run.Measurements {
			work := cell.Work(measurement.Node, measurement.Guard)
			if work.ID != measurement.Job {
				continue
			}
			p := w.Plan.WithVictim(work.Victim)
			for _, t := range p.Trials(work) {
				recordKey, _ := p.Keys(work.Guard, work.Defense, t)
				g.addTrial(recordKey, p.Instances[t.Instance].Hash)
			}
		}
	}
}

// addOwned adds the objects that are named after some runs or trials, and what their uses name.
func (g gathering) addOwned(ctx context.Context, owners []string) error {
	var useKeys []string
	for _, owner := range owners {
		for _, key := range g.owned[owner] {
			g.found[key] = true
			if hasScope(key, OfRunOrTrial) {
				useKeys = append(useKeys, key)
			}
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Readers)
	for _, key := range useKeys {
		group.Go(func() error {
			u, err := store.GetJSON[use](ctx, g.store, key)
			mu.Lock()
			defer mu.Unlock()
			if hasScope(u.Key, Paid) {
				g.found[u.Key] = true
			}
			for _, t := range u.Trials {
				g.addTrial(t.Record, t.Instance)
			}
			return err
		})
	}
	return group.Wait()
}

// addReruns adds every run of a trial of which one is known. A row names only the last, and a
// store finds that one by way of all the others.
func (g gathering) addReruns(keys []string) {
	for _, key := range keys {
		first, isRecord := strings.CutPrefix(key, results.RecordKey(""))
		if !isRecord {
			continue
		}
		runs := []string{first}
		for g.stored[results.RecordKey(record.RerunKey(first, len(runs)))] {
			runs = append(runs, record.RerunKey(first, len(runs)))
		}
		for _, known := range runs {
			if instances, ok := g.instancesOf[known]; ok && len(runs) > 1 {
				for _, run := range runs {
					g.addTrial(run, instances...)
				}
			}
		}
	}
}

// addVerdicts adds the run's judge's verdict on each trial, and those that replace a spoiled one.
func (g gathering) addVerdicts() {
	for recordKey, instances := range g.instancesOf {
		for _, instance := range instances {
			verdictKey := record.VerdictKey(g.walks[0].Plan.Config, recordKey, instance)
			g.addVerdict(verdictKey, recordKey)
			g.addVerdict(record.ReplacementKey(verdictKey), recordKey)
		}
	}
}

func (g gathering) addVerdict(verdictKey, recordKey string) {
	for _, key := range []string{results.VerdictKey(verdictKey), results.DraftKey(verdictKey)} {
		if g.stored[key] {
			g.found[key], g.recordOf[verdictKey] = true, recordKey
		}
	}
}
