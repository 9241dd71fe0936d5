package present

import (
	"fmt"
	"maps"
	"strings"

	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/runview"
)

// sharedInstances is some subjects, cut down to the instances that all of them ran.
type sharedInstances struct {
	// subjects is empty if there are no such instances. A list that was cut says so in its name.
	subjects []runview.Subject
	count    int
	wasCut   bool
}

func shareInstances(subjects []runview.Subject) sharedInstances {
	if len(subjects) == 1 {
		return sharedInstances{subjects: subjects}
	}
	common := runview.Join("", subjects[0].Lists)
	for _, s := range subjects[1:] {
		common = common.SharedWith(runview.Join("", s.Lists))
	}
	shared := sharedInstances{count: len(common.Instances())}
	for _, s := range subjects {
		var lists []runview.List
		for _, list := range s.Lists {
			part := list.SharedWith(common)
			if len(part.Rows) < len(list.Rows) {
				shared.wasCut = true
				part.List = fmt.Sprintf("%d of the %d in %s", len(part.Instances()), len(list.Instances()), list.List)
			}
			if len(part.Rows) > 0 {
				lists = append(lists, part)
			}
		}
		if len(lists) > 0 {
			s.Lists = lists
			shared.subjects = append(shared.subjects, s)
		}
	}
	return shared
}

// caution says what charts of these subjects leave out, or returns "".
func (s sharedInstances) caution() string {
	switch {
	case len(s.subjects) == 0:
		return "No instance was run by all of these, so no chart can set them side by side. Compare two at a time."
	case s.wasCut:
		return "The charts hold only the " + figure.Count(s.count, "instance") +
			" that all ran, so their figures differ from those of the whole lists."
	}
	return ""
}

// pools gives one name only to pools of the same instances.
func (e evaluations) pools(shared sharedInstances) (pools []measurement) {
	var lists []runview.List
	areAlike := true
	for i, s := range shared.subjects {
		lists = append(lists, s.Pool())
		areAlike = areAlike && maps.Equal(lists[0].Instances(), lists[i].Instances())
	}
	for i, s := range shared.subjects {
		pool := lists[i]
		name := pool.List + ", pooled"
		switch {
		case shared.wasCut && len(pool.Instances()) == shared.count:
			name = "the " + figure.Count(shared.count, "instance") + " that all ran"
		case len(s.Lists) == 1 || shared.wasCut || !areAlike:
			name = pooledLists(s, pool.Training)
		}
		pools = append(pools, measurementOf(e.series(s), figure.List(name, pool.Training), pool))
	}
	return pools
}

// pooledLists names the lists in a subject's pool.
func pooledLists(s runview.Subject, isTraining bool) string {
	var names []string
	for _, list := range s.Lists {
		if isTraining || !list.Training {
			names = append(names, list.List)
		}
	}
	return strings.Join(names, " + ")
}
