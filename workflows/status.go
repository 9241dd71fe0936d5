package workflows

import (
	"time"

	"guardsmith/config"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
	"guardsmith/internal/workload"
)

// Status is the answer to the status query, and a finished run's result.
type Status struct {
	ID        string        `json:"id"`
	Kind      results.Kind  `json:"kind"`
	Phase     results.Phase `json:"phase"`
	Simulated bool          `json:"simulated"`
	// Plan is "" until the run has been prepared.
	Plan       string `json:"plan"`
	StopReason string `json:"stop_reason,omitempty"`

	// Paused holds even while the phase is another, such as waiting.
	Paused bool `json:"paused,omitempty"`

	// Stage is set in a run with an adaptive attacker, such as "attack1, try 2 of 3".
	Stage string `json:"stage,omitempty"`

	Round     int `json:"round"`
	MaxRounds int `json:"max_rounds"`
	Nodes     int `json:"nodes"`
	// Seed and Best hold training figures, and are nil until the seed is measured.
	Seed *Standing `json:"seed"`
	Best *Standing `json:"best"`

	Jobs     []JobStatus `json:"jobs"`
	Troubles []Trouble   `json:"troubles"`
	// Unserved lists the job queues that the run needs and that have no worker.
	Unserved []string `json:"queues_without_workers"`
	Skipped  []string `json:"skipped,omitempty"`
	// UnknownSkips holds the ids that a skip named and that the run does not have.
	UnknownSkips []string `json:"unknown_skips,omitempty"`
	// Notice says why the latest signal was ignored.
	Notice string `json:"notice,omitempty"`

	// Trials leaves out the evaluations in progress, which answer for their own.
	// Paid includes them as the ledger stood when it was last read.
	Trials   results.Trials    `json:"trials"`
	Tally    Tally             `json:"tally,omitzero"`
	Estimate workload.Estimate `json:"estimate"`
	Paid     spend.Paid        `json:"paid"`
	Tokens   int64             `json:"tokens"`
	USD      *float64          `json:"usd"`
	Elapsed  config.Duration   `json:"elapsed"`
	Budget   config.Budget     `json:"budget"`
	// Alone is what the run would have cost alone. It is nil until the run has ended.
	Alone *spend.Alone `json:"alone,omitempty"`
	// ElapsedAt is when Elapsed was read, and is zero while the run's clock stands still.
	ElapsedAt time.Time `json:"elapsed_at,omitzero"`
	// OverBudget is how far the requests in flight took the spend past the budget.
	OverBudget spend.Amount `json:"over_budget,omitzero"`
	// Published means that the store's copy of the run is as new as this status.
	Published bool `json:"published"`
}

// Standing is a node's result on the full training list.
type Standing struct {
	Node  string   `json:"node"`
	Guard string   `json:"guard"`
	ASR   *float64 `json:"asr"`
	// WorstCaseASR is the ASR's upper bound, on which the search selects.
	WorstCaseASR *float64 `json:"worst_case_asr"`
	Score        *float64 `json:"score"`
}

// ASRText writes the ASR, with its upper bound if that differs.
func (s Standing) ASRText() string { return rateUpTo(s.ASR, s.WorstCaseASR) }

// JobStatus is a job in progress.
type JobStatus struct {
	ID string `json:"id"`
	// Workflow is the id of an evaluation's child. A refinement has none.
	Workflow string `json:"workflow,omitempty"`
	// ChildPending means that the child has yet to start. Until then, its id may be that of an earlier one.
	ChildPending bool `json:"child_pending,omitempty"`
	// TrialsBefore counts the job's trials that are in the run's count already. Its child finds them in the store.
	TrialsBefore int `json:"trials_before,omitempty"`
}

func (d *driver) status() Status {
	status := Status{
		ID: d.id, Kind: d.kind, Phase: d.phase(), Jobs: []JobStatus{}, Troubles: append([]Trouble{}, d.troubles()...),
		Unserved: append([]string{}, d.Unserved...), Skipped: without(d.Skipped, d.UnknownSkips),
		UnknownSkips: d.UnknownSkips, Notice: d.Notice, Trials: d.trials(), Tally: d.tally(), Paused: d.Paused,
	}
	if d.Info == nil {
		return status
	}
	account := d.Info.Account
	account.Paid = d.spent()
	if d.clock.running {
		status.ElapsedAt = d.clock.chargedAt
	}
	status.Simulated = d.Info.Simulated
	status.Plan = d.Info.Plan
	status.Estimate = d.Info.Estimate
	status.Paid, status.Tokens = account.Paid, account.Paid.Tokens.Total()
	status.USD = account.Paid.Cost(account.Prices)
	status.Alone = d.publisher.alone
	status.Elapsed, status.Budget = config.Duration(account.Elapsed), account.Limit
	status.Published = !d.publisher.busy && !d.publisher.failed && !d.changed && !d.Restoring
	status.OverBudget = account.Overrun()
	for _, j := range d.jobs {
		job := JobStatus{ID: j.work.ID, TrialsBefore: d.Counted[j.work.ID]}
		if j.work.Kind == search.Evaluate {
			job.Workflow, job.ChildPending = d.childID(j), !j.childStarted
		}
		status.Jobs = append(status.Jobs, job)
	}
	progress := d.workload.Progress()
	status.Stage, status.StopReason = progress.Stage, progress.StopReason
	if progress.Tree != nil {
		nodes := progress.Tree.Nodes()
		status.Round, status.MaxRounds = progress.Tree.Round(), d.Info.Rules.Settings.MaxRounds
		status.Nodes = len(nodes)
		if best, ok := progress.Tree.Best(); ok {
			status.Seed, status.Best = StandingOf(nodes[0]), StandingOf(best)
		}
	}
	return status
}

// StandingOf sums up a fully evaluated node.
func StandingOf(node search.Node) *Standing {
	return &Standing{
		Node: node.ID, Guard: node.Guard,
		ASR: node.Full.ASR, WorstCaseASR: node.Full.WorstCaseASR, Score: node.Full.Score,
	}
}

func (d *driver) phase() results.Phase {
	if d.Info == nil && len(d.Troubles) > 0 {
		return results.PhaseWaiting
	}
	if d.Info == nil || d.restart != nil {
		return results.PhasePreparing
	}
	finished, idle := len(d.workload.Ask()) == 0 && d.publisher.trouble == nil, len(d.jobs) == 0
	switch {
	case d.Restoring:
		return results.PhasePreparing
	case finished && idle:
		return results.PhaseDone
	case finished:
		return results.PhaseStopping
	case idle && len(d.troubles()) > 0:
		return results.PhaseWaiting
	case d.Paused:
		return results.PhasePaused
	case d.searching():
		return results.PhaseSearching
	default:
		return results.PhaseMeasuring
	}
}
