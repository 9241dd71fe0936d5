package runview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Group is some searches that differ only in their random seeds. The store holds nothing
// for it but the searches, whose ids begin with its own.
type Group struct {
	ID       string
	Searches []*View
}

// MemberID is the id of the search that has a random seed in a group.
func MemberID(group string, randomSeed int64) string { return fmt.Sprint(group, "-seed", randomSeed) }

// MemberIDs returns the stored searches of a group in the order of their seeds, and none for an unknown group.
func MemberIDs(ctx context.Context, archive results.Archive, group string) ([]string, error) {
	ids, err := archive.RunIDs(ctx)
	seedOf := func(id string) int64 {
		seed, _ := strconv.ParseInt(strings.TrimPrefix(id, group+"-seed"), 10, 64)
		return seed
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id != MemberID(group, seedOf(id)) })
	slices.SortFunc(ids, func(a, b string) int { return cmp.Compare(seedOf(a), seedOf(b)) })
	return ids, err
}

// OpenGroup reads the searches with these ids, and refuses any that are not repeats of one search.
func OpenGroup(ctx context.Context, archive results.Archive, group string, ids []string) (Group, error) {
	g := Group{ID: group}
	first := ""
	for _, id := range ids {
		view, err := Open(ctx, archive, id)
		if err != nil {
			return g, err
		}
		p, err := plan.Load(ctx, archive.Store, view.Run.Plan)
		if err != nil {
			return g, err
		}
		p.Config.RandomSeed = 0
		first = cmp.Or(first, p.Identity())
		if !view.Run.Kind.HasTree() || p.Identity() != first {
			return g, fault.Inputf("%s is not a repeat of the same search as the others of %s", id, group).
				WithFix("name the runs one by one, or search again with --seeds and a new --id")
		}
		g.Searches = append(g.Searches, view)
	}
	return g, nil
}
