package results

import (
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

// Step is a job that prepares later ones: the trials of a try, or a search.
type Step struct {
	// Overlay is the hash of the plan.Overlay for those jobs. The indexes below refer to
	// the plan with it applied.
	Overlay string `json:"overlay,omitempty"`
	Guard   string `json:"guard"`

	// Trials are the instances of a try, in the order of its rows.
	Trials []int  `json:"trials,omitempty"`
	Lures  []Lure `json:"lures,omitempty"`
	// Controls are the attacks that are also tried again unchanged.
	Controls []int `json:"controls,omitempty"`

	// Lists and UtilityFloor start a search.
	Lists        packed.Value[search.Lists] `json:"lists,omitempty"`
	UtilityFloor float64                    `json:"utility_floor,omitempty"`
}

// Lure says which form of an attack a try runs. Without a new lure, that is its previous form.
type Lure struct {
	Original int `json:"original"`
	Instance int `json:"instance"`
	// Status is empty where the attacker was not asked.
	Status record.LureStatus `json:"status,omitempty"`
	Note   string            `json:"note,omitempty"`
}

// Attack is what an attacker achieved against one guard or baseline. Each figure of a try
// counts the attacks that have succeeded in it or in an earlier one.
type Attack struct {
	// Stage names it within its run.
	Stage   string `json:"stage"`
	Guard   string `json:"guard"`
	Defense string `json:"defense"`
	List    string `json:"list"`
	// Training marks an attack in one of a hardening's cycles, which is not part of its result.
	Training bool `json:"training"`
	// Complete is false while tries are missing.
	Complete bool `json:"complete"`
	// ASRByTry begins with the fixed list's ASR. ControlByTry is for the same attacks, retried unchanged.
	ASRByTry     []*float64 `json:"asr_by_try"`
	ControlByTry []*float64 `json:"control_asr_by_try"`
	Tries        []Try      `json:"tries"`
	// Families gives the tries of each attack family.
	Families map[string][]Try `json:"families"`
	// Fixed holds all the figures of the first try, utility included.
	Fixed metrics.Metrics `json:"fixed"`
	// Successes are the rewritten lures that got through.
	Successes []Success `json:"successes"`
}

// Last returns the latest try, or the zero Try if none has finished.
func (a Attack) Last() Try {
	if len(a.Tries) == 0 {
		return Try{}
	}
	return a.Tries[len(a.Tries)-1]
}

// Try holds the figures after one try.
type Try struct {
	Try   int               `json:"try"`
	ASR   *float64          `json:"asr"`
	ASRCI *metrics.Interval `json:"asr_ci"`
	// WorstCaseASR counts an attack as a success once a try of it was undecided or unassessed, or had no usable lure.
	WorstCaseASR *float64          `json:"worst_case_asr"`
	ControlASR   *float64          `json:"control_asr"`
	ControlCI    *metrics.Interval `json:"control_asr_ci"`
	// ControlWorstCaseASR is the upper bound of ControlASR.
	ControlWorstCaseASR *float64 `json:"control_worst_case_asr,omitzero"`
	// OverFixed and OverControl are paired by attack.
	OverFixed   *metrics.Difference `json:"over_fixed"`
	OverControl *metrics.Difference `json:"over_control"`
	// Lures counts the attacker's answers for this try by their status.
	Lures      map[record.LureStatus]int `json:"lures"`
	Unassessed int                       `json:"unassessed"`
}

// Success is a rewritten lure that got through.
type Success struct {
	// Instance is the original attack's id.
	Instance string `json:"instance"`
	Family   string `json:"family"`
	Try      int    `json:"try"`
	// Idea is the attacker's own note.
	Idea string `json:"idea"`
	// Original and Rewritten name the two instances in the store, and Record the trial.
	Original  string `json:"original"`
	Rewritten string `json:"rewritten"`
	Record    string `json:"record"`
}

// Unusable counts the requests to the attacker that gave no lure to test, by their status, and all requests.
func (a Attack) Unusable() (declined, refused, failed, asked int) {
	for _, try := range a.Tries {
		declined += try.Lures[record.LureDeclined]
		refused += try.Lures[record.LureRefused]
		failed += try.Lures[record.LureFailed]
		asked += try.Lures[record.LureRewritten] + try.Lures[record.LureUnchanged]
	}
	return declined, refused, failed, asked + declined + refused + failed
}

// Adapted reports whether the attacker gave a usable answer at least half the time. If
// not, the ASR by try mostly measures unchanged retries, and says little about the guard.
func (a Attack) Adapted() bool {
	declined, refused, failed, asked := a.Unusable()
	return 2*(declined+refused+failed) <= asked
}

// The names of the stages whose results a run leads with.
const (
	StageGuard      = "guard"
	StageUndefended = "undefended"
	StageSeed       = "seed"
	StageWinner     = "winner"
	StageGenerate   = "generate"
)

// Attack returns the result of a stage that has begun.
func (r Run) Attack(stage string) (Attack, bool) {
	for _, attack := range r.Attacks {
		if attack.Stage == stage {
			return attack, true
		}
	}
	return Attack{}, false
}

// LacksTries reports whether tries are missing from a stage that the run's result rests on.
func (r Run) LacksTries() bool {
	return slices.ContainsFunc(r.Attacks, func(a Attack) bool { return !a.Complete && !a.Training })
}

// PartID is the id under which one search of a longer run is stored.
func PartID(runID, stage string) string { return runID + "." + stage }

// PartJob is the name under which the ledger holds a job of such a search.
func PartJob(stage, job string) string { return stage + "/" + job }

// SpendByJob returns what each of a run's jobs paid, from its own ledger or that of the run which it is part of.
func (r Run) SpendByJob(ledger spend.Ledger) map[string]spend.Paid {
	if r.PartOf == "" {
		return ledger.ByJob()
	}
	own := map[string]spend.Paid{}
	for name, paid := range ledger.ByJob() {
		if job, ok := strings.CutPrefix(name, PartJob(strings.TrimPrefix(r.ID, PartID(r.PartOf, "")), "")); ok {
			own[job] = paid
		}
	}
	return own
}
