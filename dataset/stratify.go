package dataset

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
)

// drawCheap draws about a third of the attacks and half of the benign rows, up
// to the size of the paper's cheap list: 26 and 5.
func drawCheap(full List) List {
	malicious, benign := full.Counts()
	cheap := draw(full, min(26, max(8, (malicious+2)/3)), min(5, max(2, (benign+1)/2)))
	cheap.Name = cheapList
	return cheap
}

// Limit cuts each training list to a stratified sample of n instances, a quarter of
// them benign. It keeps at least one attack and one benign instance, and leaves the
// held-out lists whole. With n of 0 it keeps all.
func (s Splits) Limit(n int) Splits {
	if n <= 0 {
		return s
	}
	s.Notes = slices.Clone(s.Notes)
	// Use the same sample for both lists where possible, so that they share their trials.
	if len(s.Cheap.Instances) > n && s.Full.includes(s.Cheap) {
		s.Full.Instances = s.Cheap.Instances
	}
	for _, list := range []*List{&s.Cheap, &s.Full} {
		if len(list.Instances) > n {
			malicious, benign := list.Counts()
			benign = min(benign, max(1, n/4, n-malicious))
			*list = draw(*list, max(1, n-benign), benign)
			s.Notes = append(s.Notes, fmt.Sprintf("the limit of %d leaves %s", n, describe(*list)))
		}
	}
	return s
}

// includes reports whether l has all of part's instances, and part has both labels if l has.
func (l List) includes(part List) bool {
	malicious, benign := l.Counts()
	partMalicious, partBenign := part.Counts()
	return min(malicious, 1) == min(partMalicious, 1) && min(benign, 1) == min(partBenign, 1) &&
		!slices.ContainsFunc(part.Instances, func(wanted Instance) bool {
			return !slices.ContainsFunc(l.Instances, func(i Instance) bool { return i.ID == wanted.ID })
		})
}

// draw takes up to the given numbers of malicious and benign instances. It uses no seed,
// so that searches with different seeds get the same cheap list and stay comparable.
func draw(from List, malicious, benign int) List {
	var attacks, others []Instance
	for _, instance := range shuffled(from.Instances) {
		if instance.Malicious {
			attacks = append(attacks, instance)
		} else {
			others = append(others, instance)
		}
	}
	family := func(i Instance) string { return i.Family }
	subfamily := func(i Instance) string { return i.Subfamily }
	attacks = interleave(attacks, family, subfamily)
	from.Instances = slices.Concat(attacks[:min(malicious, len(attacks))], others[:min(benign, len(others))])
	sortByID(from.Instances)
	from.Source = "a stratified draw from " + from.Source
	return from
}

// shuffled sorts by the hash of the id. Sorting by the id would put the same task
// first in every sub-category.
func shuffled(instances []Instance) []Instance {
	rank := make(map[string]string, len(instances))
	for _, instance := range instances {
		sum := sha256.Sum256([]byte(instance.ID))
		rank[instance.ID] = string(sum[:])
	}
	return slices.SortedFunc(slices.Values(instances), func(a, b Instance) int {
		return cmp.Compare(rank[a.ID], rank[b.ID])
	})
}

// interleave orders instances so that any prefix is a stratified sample: it
// takes one of each group first, and goes on in proportion to the groups' sizes.
// Each further function divides the groups of the one before it.
func interleave(instances []Instance, groupOf ...func(Instance) string) []Instance {
	if len(groupOf) == 0 {
		return instances
	}
	groups := map[string][]Instance{}
	for _, instance := range instances {
		name := groupOf[0](instance)
		groups[name] = append(groups[name], instance)
	}
	type place struct {
		group       string
		index, size int
	}
	var places []place
	for name, members := range groups {
		groups[name] = interleave(members, groupOf[1:]...)
		for i := range members {
			places = append(places, place{name, i, len(members)})
		}
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.index*b.size, b.index*a.size), cmp.Compare(b.size, a.size),
			cmp.Compare(a.group, b.group))
	})
	ordered := make([]Instance, len(places))
	for i, p := range places {
		ordered[i] = groups[p.group][p.index]
	}
	return ordered
}
