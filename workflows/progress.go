package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/control/activityname"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// milestone is what must differ for the run to be published again. It changes a
// few times a round, where the status changes with every job.
type milestone struct {
	phase           results.Phase
	idle            bool
	round, measured int
	nodes           int
	best            string
	budget          config.Budget
}

// publisher keeps one Publish in flight at most, so that a slow store delays nothing.
type publisher struct {
	last    milestone
	busy    bool
	indexed indexedStatus
}

// indexedStatus is what the search attributes hold.
type indexedStatus struct {
	phase  results.Phase
	asr    float64
	tokens int64
	nodes  int
}

// showProgress brings Temporal's UI and the store up to date.
func (s *supervisor) showProgress(ctx workflow.Context) {
	status := s.status()
	var nodes []search.Node
	if s.Tree != nil {
		nodes = s.Tree.Nodes()
	}
	workflow.SetCurrentDetails(ctx, details(status, nodes))

	reached := milestone{
		phase: status.Phase, idle: len(s.jobs) == 0, round: status.Round, measured: len(s.Measured),
		nodes: status.Nodes, budget: status.Budget,
	}
	if status.Best != nil {
		reached.best = status.Best.Node
	}
	if s.Restoring || s.publisher.busy || reached == s.publisher.last {
		return
	}
	s.index(ctx, status)
	s.publisher.last, s.publisher.busy = reached, true
	in := activities.PublishInput{
		Ref: s.ref(), Phase: status.Phase, StopReason: status.StopReason, Elapsed: status.Elapsed,
		Budget: status.Budget, Best: reached.best, Measuring: s.measuring(), Trials: status.Trials,
		Round: status.Round, MaxRounds: status.MaxRounds, AfterReset: s.AfterReset,
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		var paid results.Paid
		var err error
		if in.Nodes, err = packed.Pack(nodes); err == nil {
			err = workflow.ExecuteActivity(bookkeeping(ctx, true, "Publish the results"), activityname.Publish, in).Get(ctx, &paid)
		}
		if err != nil {
			workflow.GetLogger(ctx).Error("the results were not published", "search", s.id, "cause", err)
		}
		s.notePaid(paid)
		if err == nil && in.Phase == results.PhaseDone {
			// An earlier reading may hold estimates that have since been replaced.
			s.Info.Account.Paid = paid
		}
		s.publisher.busy, s.changed = false, true
	})
}

func (s *supervisor) index(ctx workflow.Context, status Status) {
	now := indexedStatus{phase: status.Phase, asr: -1, tokens: status.Tokens, nodes: status.Nodes}
	if status.Best != nil && status.Best.ASR != nil {
		now.asr = *status.Best.ASR
	}
	if !s.Info.Indexed || now == s.publisher.indexed {
		return
	}
	s.publisher.indexed = now
	updates := []temporal.SearchAttributeUpdate{
		temporal.NewSearchAttributeKeyKeyword(activities.AttributePhase).ValueSet(string(now.phase)),
		temporal.NewSearchAttributeKeyInt64(activities.AttributeTokens).ValueSet(now.tokens),
		temporal.NewSearchAttributeKeyInt64(activities.AttributeNodes).ValueSet(int64(now.nodes)),
	}
	if now.asr >= 0 {
		updates = append(updates, temporal.NewSearchAttributeKeyFloat64(activities.AttributeBestASR).ValueSet(now.asr))
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, updates...); err != nil {
		workflow.GetLogger(ctx).Warn("the search attributes were not set", "search", s.id, "cause", err)
	}
}

// measuring lists the run's measurements, finished or not.
func (s *supervisor) measuring() []plan.Work {
	var work []plan.Work
	for _, source := range s.workloads {
		if m, ok := source.(measurements); ok {
			work = append(work, m.all()...)
		}
	}
	return work
}

// trialCounts counts each trial once, as run or as reused, however often its job is started.
type trialCounts struct {
	Trials results.Trials `json:"trials"`
	// RunBefore counts the trials that were run before the latest restart.
	RunBefore int `json:"run_before,omitempty"`
	// Counted holds the trials already counted of each job that has not settled.
	Counted map[string]int `json:"counted,omitempty"`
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

// trials is the run's count. A restored tree finds in the store the trials
// that were run for it before, and that is not reuse either.
func (c *trialCounts) trials() results.Trials {
	return results.Trials{Run: c.RunBefore + c.Trials.Run, Reused: max(0, c.Trials.Reused-c.RunBefore)}
}
