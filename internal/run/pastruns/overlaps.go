package pastruns

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// FindOverlaps looks in the store for the searches that made the plan's guards, and
// records which of the plan's instances they trained on.
func FindOverlaps(ctx context.Context, archive results.Archive, p *plan.Plan) error {
	return findOverlaps(ctx, archive, p, nil, nil)
}

// findOverlaps takes the instances and guards that are not stored yet.
func findOverlaps(
	ctx context.Context, archive results.Archive, p *plan.Plan, unsaved []dataset.Instance, unsavedGuards []skills.Bundle,
) error {
	runs, err := archive.Runs(ctx)
	if err != nil {
		return err
	}
	overlaps := map[string]plan.Overlap{}
	var own [][]string
	for _, guard := range p.GuardHashes() {
		sources, err := editedFrom(ctx, archive, runs, guard, unsavedGuards)
		if err != nil {
			return err
		}
		searches := ancestorSearches(runs, append(sources, guard))
		if len(searches) == 0 {
			continue
		}
		if own == nil {
			own, err = fingerprintsOf(ctx, archive.Store, *p, unsaved)
			if err != nil {
				return err
			}
		}
		trained, err := trainingFingerprints(ctx, archive.Store, searches)
		if err != nil {
			return err
		}
		var overlap plan.Overlap
		for _, run := range searches {
			overlap.Searches = append(overlap.Searches, run.ID)
		}
		for index, fingerprints := range own {
			if slices.ContainsFunc(fingerprints, func(f string) bool { return trained[f] }) {
				overlap.Instances = append(overlap.Instances, index)
			}
		}
		overlaps[guard] = overlap
	}
	// An imported plan knows of searches that this store lacks.
	for guard, known := range p.Overlaps {
		if len(known.Instances) > len(overlaps[guard].Instances) {
			overlaps[guard] = known
		}
	}
	p.Overlaps = overlaps
	return nil
}

// editedFrom returns the winners of which a guard is an edited copy, meaning that it has at least half
// of the lines that their search added. Such a copy has another hash, but the same training data.
func editedFrom(
	ctx context.Context, archive results.Archive, runs []results.Run, hash string, unsaved []skills.Bundle,
) (winners []string, err error) {
	if hash == skills.Seed().Hash() {
		return nil, nil
	}
	linesOf := func(hash string) map[string]bool {
		var guard skills.Bundle
		i := slices.IndexFunc(unsaved, func(g skills.Bundle) bool { return g.Hash() == hash })
		if i >= 0 {
			guard = unsaved[i]
		} else {
			stored, readErr := archive.Guard(ctx, hash)
			if !archive.CanOmit(readErr) {
				guard = stored
				err = cmp.Or(err, readErr)
			}
		}
		return proseLines(guard)
	}
	own := linesOf(hash)
	for _, run := range runs {
		best, found := run.Node(run.Best)
		if !found || best.Parent == "" {
			continue
		}
		seed := linesOf(run.Nodes[0].Guard)
		added := 0
		kept := 0
		for line := range linesOf(best.Guard) {
			if seed[line] {
				continue
			}
			added++
			if own[line] {
				kept++
			}
		}
		if kept > 0 && 2*kept >= added {
			winners = append(winners, best.Guard)
		}
	}
	return winners, err
}

// proseLines returns the lines of a guard that are too long to be in another by chance.
func proseLines(guard skills.Bundle) map[string]bool {
	const shortest = 30
	lines := map[string]bool{}
	for _, file := range guard.Files {
		for line := range strings.Lines(string(file.Data)) {
			line = strings.TrimSpace(line)
			if len(line) >= shortest {
				lines[line] = true
			}
		}
	}
	return lines
}

// ancestorSearches returns the searches that made some guards, those that made their seeds, and so on.
func ancestorSearches(runs []results.Run, guards []string) []results.Run {
	var found []results.Run
	for ; len(guards) > 0; guards = guards[1:] {
		for _, run := range runs {
			isVariant := func(n search.Node) bool { return n.Parent != "" && n.Guard == guards[0] }
			made := slices.ContainsFunc(run.Nodes, isVariant)
			if made && !slices.ContainsFunc(found, func(r results.Run) bool { return r.ID == run.ID }) {
				found = append(found, run)
				guards = append(guards, run.Nodes[0].Guard)
			}
		}
	}
	slices.SortFunc(found, func(a, b results.Run) int { return strings.Compare(a.ID, b.ID) })
	return found
}

func trainingFingerprints(ctx context.Context, s store.Store, searches []results.Run) (map[string]bool, error) {
	trained := map[string]bool{}
	for _, run := range searches {
		p, err := plan.Load(ctx, s, run.Plan)
		if err != nil {
			return nil, err
		}
		all, err := fingerprintsOf(ctx, s, p, nil)
		if err != nil {
			return nil, err
		}
		// Add what the seed was trained on, since an imported search's ancestors are not in this store.
		for _, index := range slices.Concat(p.Cheap.Instances, p.Full.Instances, p.Overlaps[p.Guard].Instances) {
			for _, fingerprint := range all[index] {
				trained[fingerprint] = true
			}
		}
	}
	return trained, nil
}

// fingerprintsOf returns two hashes for each instance. One is of its content, and
// survives a renaming. The other is of its dataset and name, and survives an edit.
func fingerprintsOf(ctx context.Context, s store.Store, p plan.Plan, unsaved []dataset.Instance) ([][]string, error) {
	all := make([][]string, len(p.Instances))
	err := store.ForEach(ctx, len(p.Instances), func(ctx context.Context, index int) (err error) {
		var instance dataset.Instance
		if unsaved != nil {
			instance = unsaved[index]
		} else {
			instance, err = p.Instance(ctx, s, index)
		}
		if err != nil {
			return err
		}
		content := store.Key(instance.Task.Turns(), instance.Task.Files)
		if instance.Malicious && instance.Skill != nil {
			content = store.Key(instance.Skill.Files)
		}
		all[index] = []string{content, store.Key(p.Dataset, instance.Subject())}
		return nil
	})
	return all, err
}
