package workflows

import (
	"guardsmith/activities"
	"guardsmith/internal/run/results"
)

// trialCounts counts each trial once, as run or as reused, however often its job is started.
// The count goes on through resets, terminations and new limits, until the run is done.
type trialCounts struct {
	// Trials is what the jobs have reported since the workflow last started from the store.
	Trials results.Trials `json:"trials"`
	// RunBefore and ReusedBefore are the count at that moment.
	RunBefore    int `json:"run_before,omitempty"`
	ReusedBefore int `json:"reused_before,omitempty"`
	// TrialsBefore is how many trials the ledger held when the count began.
	TrialsBefore int `json:"trials_before,omitempty"`
	// Counted holds the trials already counted of each job that has not settled.
	Counted map[string]int `json:"counted,omitempty"`
}

// beginCount takes the stored count on, unless the run was done and has been started again.
func (c *trialCounts) beginCount(info activities.RunInfo, afterReset bool) {
	finishedTrials := info.Account.Paid.Trials
	earlier := info.Earlier
	if earlier.Unfinished || afterReset && info.Resumed {
		c.TrialsBefore = earlier.TrialsBefore
		c.RunBefore = earlier.Trials.Run
		c.ReusedBefore = earlier.Trials.Reused
		c.countLateTrials(finishedTrials)
		return
	}
	c.TrialsBefore = finishedTrials - c.RunBefore
}

// countLateTrials adds the trials in the ledger that no job has reported. No evaluation may have begun.
func (c *trialCounts) countLateTrials(finishedTrials int) {
	c.RunBefore = max(c.RunBefore, finishedTrials-c.TrialsBefore)
}

// count adds a child's trials to the run's. What an earlier child of the same job
// has counted, this one finds in the store, and that is not reuse.
func (c *trialCounts) count(job string, trials results.Trials, settled bool) {
	c.Trials.Run += trials.Run
	c.Trials.Reused += max(0, trials.Reused-c.Counted[job])
	if settled {
		delete(c.Counted, job)
		return
	}
	if c.Counted == nil {
		c.Counted = map[string]int{}
	}
	c.Counted[job] = max(c.Counted[job], trials.Reused) + trials.Run
}

func (c *trialCounts) tally() Tally {
	carried := results.Trials{Run: c.RunBefore, Reused: c.ReusedBefore}
	return Tally{InLedgerBefore: c.TrialsBefore, Carried: carried, Reported: c.Trials}
}

func (c *trialCounts) trials() results.Trials { return c.tally().Trials(0) }

// Tally holds the parts of a run's count of trials, so that a reader can add the work in progress.
type Tally struct {
	// InLedgerBefore is how many trials the ledger held when the count began.
	InLedgerBefore int `json:"in_ledger_before,omitempty"`
	// Carried is the count when the workflow last started from the store, and Reported what its jobs found since.
	Carried  results.Trials `json:"carried,omitzero"`
	Reported results.Trials `json:"reported,omitzero"`
}

// Trials returns the count, given the number of finished trials in the ledger. A job that
// is started again finds in the store the trials that were run for it, and that is not reuse.
func (t Tally) Trials(inLedger int) results.Trials {
	run := max(t.Carried.Run+t.Reported.Run, inLedger-t.InLedgerBefore)
	return results.Trials{Run: run, Reused: max(t.Carried.Reused, t.Reported.Run+t.Reported.Reused-run)}
}
