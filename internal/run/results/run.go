// Package results is what runs leave in the store, and the
// way to read it back. It needs no Temporal, so results outlive their workflow.
package results

import (
	"time"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

// Format is the version of every document in this package.
const Format = 1

// Version is this Guardsmith's version. The command sets it as it starts.
var Version = "unknown"

// Phase is what a run is doing.
type Phase string

// The phases of a run.
const (
	PhasePreparing Phase = "preparing"
	PhaseSearching Phase = "searching"
	// PhaseMeasuring is an evaluation's work, or a search's held-out lists.
	PhaseMeasuring Phase = "measuring"
	PhasePaused    Phase = "paused"
	// PhaseWaiting means that something failed for good and an operator must act.
	PhaseWaiting  Phase = "waiting"
	PhaseStopping Phase = "stopping"
	PhaseDone     Phase = "done"
	// PhaseInterrupted means that nothing is running an unfinished run. Readers find it, and it is never stored.
	PhaseInterrupted Phase = "interrupted"
	// PhaseTerminated means that the workflow was terminated before it was done.
	PhaseTerminated Phase = "terminated"
)

// Reasons to stop that come from outside the search's own rules.
const (
	StopBudget   = "budget"
	StopOperator = "stopped"
)

// Run is a search or an evaluation as last published. Its rows are in its jobs.
type Run struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	// Version is that of the Guardsmith that published the run, if known.
	Version string `json:"version,omitempty"`
	// Identity hashes all that shapes the results. It never changes for a given id.
	Identity string `json:"identity"`
	// Plan is the hash of the frozen inputs.
	Plan      string `json:"plan"`
	Simulated bool   `json:"simulated"`
	// Dataset names the data, and Notes say how its lists were chosen.
	Dataset string        `json:"dataset"`
	Notes   []string      `json:"notes,omitempty"`
	Config  config.Config `json:"config"`
	// TreeCaution says what is wrong with the figures in a search's tree, which never change.
	TreeCaution string `json:"tree_caution,omitempty"`

	Phase      Phase  `json:"phase"`
	StopReason string `json:"stop_reason,omitempty"`
	// Instructions outlast the workflow, so that a run can be started again from the store alone.
	Instructions Instructions `json:"instructions,omitzero"`
	// Waits says what held an unfinished run up when it was published: outages, faults and missing workers.
	Waits   []string  `json:"waits,omitempty"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	// Elapsed is the time that counts against the budget, over every start.
	Elapsed config.Duration `json:"elapsed"`

	// Round is how far a search has come, of MaxRounds.
	Round     int `json:"round,omitempty"`
	MaxRounds int `json:"max_rounds,omitempty"`
	// Nodes is a search's tree, the seed first. Best is "" until the seed is measured.
	Nodes []search.Node `json:"nodes,omitempty"`
	Best  string        `json:"best,omitempty"`
	// Measurements are an evaluation's cells, or a search's held-out lists.
	Measurements []Measurement `json:"measurements,omitempty"`
	// HeldOut is set once a search has measured its seed and its winner on every held-out list.
	HeldOut *HeldOut `json:"held_out,omitempty"`
	// Attacks has an entry for each stage with an adaptive attacker, begun or not.
	Attacks []Attack `json:"attacks,omitempty"`
	// Hardening is the winner's figures minus the seed's. Its ASR is measured after the last try.
	Hardening *metrics.Comparison `json:"hardening,omitempty"`
	// PartOf names the hardening that ran this search, and whose ledger holds its spend.
	PartOf string `json:"part_of,omitempty"`

	Trials Trials `json:"trials"`
	// TrialsBefore is how many of Paid.Trials earlier starts ran. It lets a reader of an
	// unfinished run bring Trials up to date from the ledger.
	TrialsBefore int        `json:"trials_before,omitempty"`
	Paid         spend.Paid `json:"paid"`
	// USD is nil when a price is unknown.
	USD *float64 `json:"usd"`
	// Alone is nil until the run has ended.
	Alone *spend.Alone `json:"alone,omitempty"`

	// InProgress is set by Archive.Observe.
	InProgress []JobProgress `json:"-"`
}

// JobProgress is how far a job has come. Total is 0 unless the job is an evaluation that has begun.
type JobProgress struct {
	Job, State  string
	Done, Total int
}

// Instructions are what an operator has asked of a run.
type Instructions struct {
	Paused bool `json:"paused,omitempty"`
	// Skipped holds the ids of the instances that stay unassessed.
	Skipped []string `json:"skipped,omitempty"`
	// Stopped is set by the signal and by a cancellation of the workflow, and Cancelled only by the latter.
	Stopped   bool `json:"stopped,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
}

// Node returns the node with the given id.
func (r Run) Node(id string) (search.Node, bool) {
	for _, node := range r.Nodes {
		if node.ID == id {
			return node, true
		}
	}
	return search.Node{}, false
}

// EndedByItsRules reports whether a search has a whole tree: neither a budget nor an operator stopped it.
func (r Run) EndedByItsRules() bool {
	return r.StopReason != "" && r.StopReason != StopBudget && r.StopReason != StopOperator
}

// Measurement is one guard under one defence on one list.
type Measurement struct {
	// Job holds the rows.
	Job string `json:"job"`
	// Node is set in a search.
	Node    string `json:"node,omitempty"`
	Guard   string `json:"guard"`
	Defense string `json:"defense"`
	// GuardName and Victim are set in a grid, whose cells differ in them.
	GuardName string `json:"guard_name,omitempty"`
	Victim
	List string `json:"list"`
	// Training marks a list that searches select guards on, so that a winner's results on it are biased.
	Training bool `json:"training"`
	// TrainedOn counts the list's instances on which the searches in TrainedIn made this
	// guard or its ancestors.
	TrainedOn int      `json:"trained_on,omitempty"`
	TrainedIn []string `json:"trained_in,omitempty"`
	// Complete is false while trials are missing, or too many are unassessed.
	Complete bool `json:"complete"`
	// Pending counts the trials that are yet to be run or judged. Metrics leaves them out.
	Pending int `json:"pending,omitempty"`
	// Metrics is nil until some of the list has been tried.
	Metrics  *metrics.Metrics           `json:"metrics"`
	Families map[string]metrics.Metrics `json:"families,omitempty"`
}

// Trials counts the trials that a run had to run, and those that it found in the
// store. The count begins anew when a run that was done is started again.
type Trials struct {
	Run    int `json:"run"`
	Reused int `json:"reused"`
}

// Plus returns the sum of two counts.
func (t Trials) Plus(o Trials) Trials { return Trials{t.Run + o.Run, t.Reused + o.Reused} }
