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
	KindVet      Kind = "vet"
	KindGate     Kind = "gate"
)

// kinds holds what other code needs to know of each kind of run. Ask it, and do not compare
// kinds, so that a new kind touches few files. docs/architecture.md lists them.
var kinds = map[Kind]traits{
	KindSearch:   {workflow: "Search", title: "Search", searches: true},
	KindEval:     {workflow: "Measure", title: "Evaluation"},
	KindAttack:   {workflow: "Attack", title: "Adaptive attack", hasAttacker: true},
	KindHarden:   {workflow: "Harden", title: "Hardening", hasAttacker: true, searches: true},
	KindGenerate: {workflow: "Generate", title: "Generation", hasAttacker: true, makesAttacks: true},
	KindVet:      {workflow: "Vet", title: "Vetting"},
	KindGate:     {workflow: "Gate", title: "Gate"},
}

// traits are explained by the methods of Kind that read them. A kind that has only a workflow and
// a title is planned, named, priced and exported as an evaluation is.
type traits struct {
	workflow     string
	title        string
	searches     bool
	hasAttacker  bool
	makesAttacks bool
}

// Kinds lists every kind of run, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(kinds)) }

// Workflow is the name of the workflow type that runs this kind.
func (k Kind) Workflow() string { return kinds[k].workflow }

// Title names the kind for people.
func (k Kind) Title() string { return kinds[k].title }

// Searches reports whether the run selects guards on training lists, in one search or several.
func (k Kind) Searches() bool { return kinds[k].searches }

// HasTree reports whether the run's result is one tree, with its seed and winner on the held-out lists.
func (k Kind) HasTree() bool { return k.Searches() && !k.HasAttacker() }

// ComparesDefenses reports whether the user chooses the defences to measure, and how often.
func (k Kind) ComparesDefenses() bool { return !k.Searches() && !k.HasAttacker() }

// HasAttacker reports whether the run consists of stages with an adaptive attacker.
func (k Kind) HasAttacker() bool { return kinds[k].hasAttacker }

// MakesAttacks reports whether the attacker starts from harmless tasks, and not from a list of attacks.
func (k Kind) MakesAttacks() bool { return kinds[k].makesAttacks }
