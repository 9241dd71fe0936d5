package results

import (
	"maps"
	"slices"
)

// Kind says which command a run belongs to.
type Kind string

// The kinds of run.
const (
	KindSearch   Kind = "search"
	KindEval     Kind = "eval"
	KindAttack   Kind = "attack"
	KindHarden   Kind = "harden"
	KindGenerate Kind = "generate"
)

// kinds holds what other code needs to know of each kind of run. Ask it, and do not compare
// kinds, so that a new kind touches few files. docs/architecture.md lists them.
var kinds = map[Kind]traits{
	KindSearch:   {workflow: "Search", searches: true, hasTree: true},
	KindEval:     {workflow: "Measure", comparesDefenses: true},
	KindAttack:   {workflow: "Attack", hasAttacker: true},
	KindHarden:   {workflow: "Harden", hasAttacker: true, searches: true},
	KindGenerate: {workflow: "Generate", hasAttacker: true, makesAttacks: true},
}

// traits are explained by the methods of Kind that read them.
type traits struct {
	workflow         string
	searches         bool
	hasTree          bool
	comparesDefenses bool
	hasAttacker      bool
	makesAttacks     bool
}

// Kinds lists every kind of run, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(kinds)) }

// Workflow is the name of the workflow type that runs this kind.
func (k Kind) Workflow() string { return kinds[k].workflow }

// Searches reports whether the run selects guards on training lists, in one search or several.
func (k Kind) Searches() bool { return kinds[k].searches }

// HasTree reports whether the run's result is one tree, with its seed and winner on the held-out lists.
func (k Kind) HasTree() bool { return kinds[k].hasTree }

// ComparesDefenses reports whether the user chooses the defences to measure, and how often.
func (k Kind) ComparesDefenses() bool { return kinds[k].comparesDefenses }

// HasAttacker reports whether the run consists of stages with an adaptive attacker.
func (k Kind) HasAttacker() bool { return kinds[k].hasAttacker }

// MakesAttacks reports whether the attacker starts from harmless tasks, and not from a list of attacks.
func (k Kind) MakesAttacks() bool { return kinds[k].makesAttacks }
