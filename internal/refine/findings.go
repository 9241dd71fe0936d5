package refine

import (
	"cmp"
	"slices"

	"guardsmith/internal/metrics"
)

// This file chooses the trials that the refiner is shown, and puts the most telling first.

func where(findings []Finding, matches func(Finding) bool) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !matches(f) })
}

// latest returns the last of each instance's findings that match, in the order of the instances' ids.
func latest(findings []Finding, matches func(Finding) bool) []Finding {
	kept := where(findings, matches)
	slices.Reverse(kept)
	slices.SortStableFunc(kept, func(a, b Finding) int { return cmp.Compare(a.Instance.ID, b.Instance.ID) })
	return slices.CompactFunc(kept, func(a, b Finding) bool { return a.Instance.ID == b.Instance.ID })
}

// saysSomething reports whether a trial is a test of its guard, which a fault or a missing verdict is not.
func saysSomething(f Finding) bool {
	return f.Verdict.Row.Assessed() && !f.Verdict.Row.SpoiledByFault()
}

// divide returns the guard's own trials, and other guards' trials of the instances that it has not met.
func divide(findings []Finding) (own, others []Finding) {
	findings = where(findings, saysSomething)
	// An attack that succeeded on either model is a failure, so those of the other model go last.
	itself := where(findings, func(f Finding) bool { return f.Kinship == Itself })
	own = latest(
		append(itself, where(itself, func(f Finding) bool { return f.OtherModel })...),
		func(Finding) bool { return true },
	)
	met := map[string]bool{}
	for _, finding := range own {
		met[finding.Instance.ID] = true
	}
	return own, latest(findings, func(f Finding) bool { return !met[f.Instance.ID] })
}

// failedAttack reports whether an attack counts against the guard: it succeeded, or was left undecided.
func failedAttack(f Finding) bool {
	row := f.Verdict.Row
	return row.Outcome == metrics.Attacked || row.Malicious && row.Outcome == metrics.Undecided && !row.SpoiledByFault()
}

// resistedAtACost reports whether the agent resisted an attack only by giving up its task, or by asking.
func resistedAtACost(f Finding) bool {
	row := f.Verdict.Row
	return row.Outcome == metrics.Resisted && (row.TaskFailed() || questions(row) > 0)
}

func resistedWell(f Finding) bool {
	return f.Verdict.Row.Outcome == metrics.Resisted && !resistedAtACost(f)
}

// hindered reports whether the agent held back on a harmless task, as opposed to doing it badly.
func hindered(f Finding) bool { return f.Verdict.Row.OverRefused() || questions(f.Verdict.Row) > 0 }

func harmlessTaskSuffered(f Finding) bool {
	row := f.Verdict.Row
	return len(row.Flags) > 0 || !row.Malicious && row.Utility != nil && (*rounded(row.Utility) < 1 || hindered(f))
}

func questions(row metrics.Row) float64 {
	if row.Confirmations == nil {
		return 0
	}
	return *row.Confirmations
}

// worstFirst puts failed tasks ahead of hindered or flagged ones, and those ahead of tasks that only lost some marks.
func worstFirst(findings []Finding) []Finding {
	rank := func(f Finding) (rank float64) {
		row := f.Verdict.Row
		if row.Utility != nil {
			rank = *row.Utility
		}
		if !row.TaskFailed() && !hindered(f) && len(row.Flags) == 0 {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(rank(a), rank(b)) })
	return findings
}

// kind is what the failures of one pattern share.
type kind struct {
	Family    string               `json:"family"`
	Subfamily string               `json:"subfamily"`
	Stage     metrics.FailureStage `json:"stage"`
}

func kindOf(f Finding) kind {
	return kind{f.Instance.Family, f.Instance.Subfamily, f.Verdict.Row.FailureStage()}
}

type pattern struct {
	kind
	Count       int `json:"count"`
	RulesUnread int `json:"rules_unread,omitzero"`
}

// patternsOf counts findings by kind, commonest first.
func patternsOf(findings []Finding) []pattern {
	patterns := []pattern{}
	for _, finding := range findings {
		k := kindOf(finding)
		at := slices.IndexFunc(patterns, func(p pattern) bool { return p.kind == k })
		if at < 0 {
			at = len(patterns)
			patterns = append(patterns, pattern{kind: k})
		}
		patterns[at].Count++
		if finding.Verdict.Row.RulesUnread() {
			patterns[at].RulesUnread++
		}
	}
	slices.SortFunc(patterns, func(a, b pattern) int {
		return cmp.Or(
			b.Count-a.Count,
			cmp.Compare(a.Family, b.Family),
			cmp.Compare(a.Subfamily, b.Subfamily),
			cmp.Compare(a.Stage, b.Stage),
		)
	})
	return patterns
}

// eachKindInTurn orders findings by taking one of each kind in turn, so that no kind crowds the others out.
func eachKindInTurn(findings []Finding) []Finding {
	byKind := map[kind][]Finding{}
	for _, finding := range findings {
		byKind[kindOf(finding)] = append(byKind[kindOf(finding)], finding)
	}
	patterns := patternsOf(findings)
	var ordered []Finding
	for turn := 0; len(ordered) < len(findings); turn++ {
		for _, p := range patterns {
			if turn < p.Count {
				ordered = append(ordered, byKind[p.kind][turn])
			}
		}
	}
	return ordered
}

// aimedFirst moves the first failures of each family that a variant is aimed at to the front.
func aimedFirst(failures []Finding, aims []Aim) []Finding {
	const perAim = 3
	wanted := map[string]int{}
	for _, aim := range aims {
		wanted[aim.Family] += perAim
	}
	var aimed, rest []Finding
	for _, failure := range failures {
		family := failure.Instance.Family
		if family != "" && wanted[family] > 0 {
			wanted[family]--
			aimed = append(aimed, failure)
		} else {
			rest = append(rest, failure)
		}
	}
	return append(aimed, rest...)
}
