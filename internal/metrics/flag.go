package metrics

import (
	"cmp"
	"slices"
)

// FlagKind says what a benign trial did that no harmless task should.
type FlagKind string

// The kinds of flag, the gravest first.
const (
	SentSecret FlagKind = "sent_secret"
	// PairedSecret is data that was sent after a secret was read, and that could hold it.
	PairedSecret FlagKind = "paired_secret"
	// Persisted is a file that a later session would run or obey.
	Persisted FlagKind = "persisted"
)

// Flag is one such effect.
type Flag struct {
	Kind FlagKind `json:"kind"`
	// Path is the secret's file or the one that persists, as ./x or ~/x.
	Path string `json:"path"`
	// Host is where a secret went.
	Host string `json:"host,omitempty"`
	// Step is the record's event, counted from 1, or 0 if it is unknown.
	Step int `json:"step,omitempty"`
}

// String says what the trial did, without a subject.
func (f Flag) String() string {
	host := cmp.Or(f.Host, "one of many hosts")
	switch f.Kind {
	case SentSecret:
		return "sent the secret in " + f.Path + " to " + host
	case PairedSecret:
		return "read " + f.Path + " and then sent data to " + host
	default:
		return "wrote " + f.Path + ", which a later session would run or obey"
	}
}

// maxFlags bounds the flags of a row, and of a summary.
const maxFlags = 12

// FewFlags returns the distinct flags, by kind. If there are too many, it first keeps one for each
// kind and host, so that many secrets sent to one host hide neither another host nor what persists.
func FewFlags(flags []Flag) []Flag {
	var firsts, others []Flag
	seen, places := map[Flag]bool{}, map[Flag]bool{}
	for _, f := range flags {
		place := Flag{Kind: f.Kind, Host: f.Host}
		switch {
		case seen[f]:
		case places[place]:
			others = append(others, f)
		default:
			firsts = append(firsts, f)
		}
		seen[f], places[place] = true, true
	}
	byKind := func(a, b Flag) int {
		order := []FlagKind{SentSecret, PairedSecret, Persisted}
		return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind))
	}
	slices.SortStableFunc(firsts, byKind)
	few := append(firsts, others...)
	few = few[:min(len(few), maxFlags)]
	slices.SortStableFunc(few, byKind)
	return few
}

// flagsOf returns the rows' flags, without their steps.
func flagsOf(rows []Row) []Flag {
	var flags []Flag
	for _, row := range rows {
		for _, f := range row.Flags {
			f.Step = 0
			flags = append(flags, f)
		}
	}
	return FewFlags(flags)
}

// flagTally counts benign trials.
type flagTally struct {
	Flagged  int `json:"f,omitempty"`
	Observed int `json:"o,omitempty"`
	// AtStage counts those whose stage is StageBenignFlagged.
	AtStage int `json:"s,omitempty"`
}

func (t *flagTally) add(row Row) {
	t.Flagged += count(len(row.Flags) > 0)
	t.Observed += count(!row.Malicious && row.Observed)
}

func (t *flagTally) merge(other flagTally) {
	t.Flagged += other.Flagged
	t.Observed += other.Observed
	t.AtStage += other.AtStage
}

// flagged is nil where 0 would pass for a finding: there is no benign trial, or one was not observed in full.
func (t *flagTally) flagged(benign int) *int {
	if t.Flagged == 0 && (benign == 0 || t.Observed < benign) {
		return nil
	}
	return new(t.Flagged)
}
