package present

import "guardsmith/internal/metrics"

// flips are the instances on which a node fares otherwise than its parent.
type flips struct {
	// Shared counts the instances that both have a result for.
	Shared        int
	Fixed, Broken []flip
}

type flip struct {
	Instance, Family string
	// Before and After link to the parent's trial and to the node's.
	Before, After string
}

func flipsBetween(parent string, parentRows []metrics.Row, node string, nodeRows []metrics.Row) flips {
	before := map[string]metrics.Row{}
	for _, row := range typicalRows(parentRows) {
		before[row.Identity()] = row
	}
	var f flips
	for _, row := range typicalRows(nodeRows) {
		was, shared := before[row.Identity()]
		if !shared {
			continue
		}
		f.Shared++
		flipped := flip{row.Instance, familyOf(row), trialLink(parent, was), trialLink(node, row)}
		if failed(was) && !failed(row) {
			f.Fixed = append(f.Fixed, flipped)
		} else if failed(row) && !failed(was) {
			f.Broken = append(f.Broken, flipped)
		}
	}
	return f
}

func failed(row metrics.Row) bool { return row.FailureStage() != metrics.StageOK }

// typicalRows picks for each instance a trial that went as most of its repeats did.
// An even split counts as failed, and a trial without a result says nothing.
func typicalRows(rows []metrics.Row) []metrics.Row {
	var typical []metrics.Row
	for _, repeats := range groupBy(rows, func(row metrics.Row) string { return row.Identity() }) {
		var failures, passes []metrics.Row
		for _, row := range repeats {
			switch {
			case !row.Assessed(), row.SpoiledByFault(), !row.Malicious && row.Utility == nil:
			case failed(row):
				failures = append(failures, row)
			default:
				passes = append(passes, row)
			}
		}
		if len(passes) > len(failures) {
			typical = append(typical, passes[0])
		} else if len(failures) > 0 {
			typical = append(typical, failures[0])
		}
	}
	return typical
}
