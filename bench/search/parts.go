package main

import (
	"strings"

	"guardsmith/internal/search"
)

// The parts of a search's tokens.
const (
	seedPart = iota
	refinerPart
	racePart
	evaluationPart
	tieBreakPart
	partCount
)

var partNames = [partCount]string{"seed's evaluation", "refiner", "races", "later evaluations", "tie-break"}

// parts holds the tokens of each part.
type parts [partCount]float64

// plus returns p with a share of other added.
func (p parts) plus(share float64, other parts) parts {
	for i := range p {
		p[i] += share * other[i]
	}
	return p
}

// partOf says which part an evaluation belongs to. The fixed schedule's roll-outs count as races.
func partOf(job search.Job) int {
	switch {
	case job.Purpose == search.PurposeRace || job.Purpose == search.PurposeCheap:
		return racePart
	case strings.Contains(job.ID, search.PurposeConfirm+"-"):
		return tieBreakPart
	case job.Node == search.SeedID:
		return seedPart
	default:
		return evaluationPart
	}
}
