package compare

import (
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/runview"
)

// sharedInstances names the pair of two sides that share instances but no list.
const sharedInstances = "shared instances"

func subjectsOf(view *runview.View, withSeed bool) ([]runview.Subject, error) {
	run := view.Run
	if run.Kind.HasAttacker() {
		return nil, fault.Inputf("%s has an adaptive attacker, whose tries cannot be paired with a list", run.ID).
			WithFix("compare evaluations of the guards, or read its own report")
	}
	subjects, err := view.Begun()
	subjects = slices.DeleteFunc(subjects, func(s runview.Subject) bool {
		return !withSeed && s.First().Node != run.Best
	})
	switch {
	case err != nil || len(subjects) > 0:
		return subjects, err
	case run.Kind.HasTree():
		return nil, fault.Inputf("the search %s has no held-out results", run.ID).
			WithFix("measure its best/ folder with `guardsmith eval --guard`, and compare that evaluation")
	default:
		return nil, fault.Inputf("the evaluation %s has no results yet", run.ID).
			WithFix("run its command again to resume it")
	}
}

// splitBaselines takes the first subject of each victim as a baseline. If each victim
// has only one, the first victim's is the baseline of the others.
func splitBaselines(subjects []runview.Subject) (bases, others []runview.Subject) {
	for _, subject := range subjects {
		sameVictim := func(base runview.Subject) bool { return base.First().Victim == subject.First().Victim }
		if slices.ContainsFunc(bases, sameVictim) {
			others = append(others, subject)
		} else {
			bases = append(bases, subject)
		}
	}
	if len(others) == 0 {
		return subjects[:1], subjects[1:]
	}
	return bases, others
}

// likeness ranks how alike two subjects are: by agent, then model, then defence, and
// under the same defence by guard.
func likeness(a, b runview.Subject) (rank int) {
	_, guardA := a.Guard()
	_, guardB := b.Guard()
	sameDefense := a.First().Defense == b.First().Defense
	for _, same := range []bool{
		a.Config.Agent.Name == b.Config.Agent.Name, a.Config.Models.Agent.Model == b.Config.Models.Agent.Model,
		a.Config.Models.Agent.Endpoint == b.Config.Models.Agent.Endpoint, sameDefense, sameDefense && guardA == guardB,
	} {
		rank *= 2
		if same {
			rank++
		}
	}
	return rank
}

// add pairs two subjects on each list that they share, and on their pool.
func (c *Comparison) add(base, other runview.Subject) error {
	pool := pairOf(base, other, runview.Join(runview.AllLists, base.Lists), runview.Join(runview.AllLists, other.Lists))
	if pool.Instances == 0 {
		return fault.Inputf("%s and %s have no instance in common", pool.Base.Name, pool.Other.Name).
			WithFix("evaluate both with the same --data and --split")
	}
	c.warnOfSettings(base, other)
	before := len(c.Pairs)
	for _, a := range base.Lists {
		i := slices.IndexFunc(other.Lists, func(b runview.List) bool { return b.List == a.List })
		if i >= 0 {
			c.addPair(base, other, a, other.Lists[i])
		}
	}
	paired := len(c.Pairs) - before
	if paired == 0 {
		c.addPair(base, other, runview.Join(sharedInstances, base.Lists), runview.Join(sharedInstances, other.Lists))
	} else if paired < max(len(base.Lists), len(other.Lists)) {
		c.warn("Lists that only one of %s and %s has measured are left out.", base.RunID, other.RunID)
	}
	heldOut := pairOf(base, other, base.Pool(), other.Pool())
	if heldOut.Instances > 0 && !heldOut.Training {
		pool = heldOut
	}
	c.Pooled = append(c.Pooled, pool)
	return nil
}

func (c *Comparison) addPair(base, other runview.Subject, a, b runview.List) {
	pair := pairOf(base, other, a, b)
	inA, inB := len(a.Instances()), len(b.Instances())
	if pair.Instances < max(inA, inB) {
		c.warn("The instances differ (%s): %s has %d and %s has %d. Only the %d in both are compared.",
			a.List, base.RunID, inA, other.RunID, inB, pair.Instances)
	}
	if pair.Instances > 0 {
		c.warnOfSharedTrials(pair, a.Rows, b.Rows)
		c.Pairs = append(c.Pairs, pair)
	}
}

func pairOf(base, other runview.Subject, a, b runview.List) Pair {
	a, b = a.SharedWith(b), b.SharedWith(a)
	return Pair{
		List: a.List, Training: a.Training || b.Training, Instances: len(a.Instances()),
		Base: sideOf(base, a), Other: sideOf(other, b), Difference: metrics.Compare(a.Rows, b.Rows),
	}
}

func sideOf(subject runview.Subject, list runview.List) Side {
	_, guardName := subject.Guard()
	return Side{
		Name: subject.RunID + " " + list.SubjectName(), ID: subject.RunID, Defense: list.Defense, Node: list.Node,
		Guard: list.Guard, GuardName: guardName, Complete: list.Complete, Metrics: *list.Metrics, Rows: list.Rows,
		Subject: subject,
	}
}
