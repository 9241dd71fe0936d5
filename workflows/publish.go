package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/packed"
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
	last milestone
	busy bool
}

func (p publisher) idle() bool { return !p.busy }

// indexedStatus is what the search attributes hold.
type indexedStatus struct {
	phase  results.Phase
	asr    float64
	tokens int64
	nodes  int
}

// show brings Temporal's UI and the store up to date.
func (s *supervisor) show(ctx workflow.Context) {
	status := s.status()
	var nodes []search.Node
	if s.Tree != nil {
		nodes = s.Tree.Nodes()
	}
	workflow.SetCurrentDetails(ctx, details(status, nodes))

	reached := milestone{
		phase: status.Phase, idle: len(s.tasks) == 0, round: status.Round, measured: len(s.Measured),
		nodes: status.Nodes, budget: status.Budget,
	}
	if status.Best != nil {
		reached.best = status.Best.Node
	}
	if s.Regrowing || s.publisher.busy || reached == s.publisher.last {
		return
	}
	s.index(ctx, status)
	s.publisher = publisher{last: reached, busy: true}
	in := activities.PublishInput{
		Ref: s.Brief.Ref, Phase: status.Phase, StopReason: status.StopReason, Elapsed: status.Elapsed,
		Budget: status.Budget, Best: reached.best, Measuring: s.measuring(), Trials: status.Trials,
		Round: status.Round, MaxRounds: status.MaxRounds,
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		var paid results.Paid
		var err error
		if in.Nodes, err = packed.Pack(nodes); err == nil {
			err = workflow.ExecuteActivity(persistently(ctx, "Publish the results"), steps.Publish, in).Get(ctx, &paid)
		}
		if err != nil {
			workflow.GetLogger(ctx).Error("the results were not published", "search", s.id, "cause", err)
		}
		s.notePaid(paid)
		s.publisher.busy, s.changed = false, true
	})
}

func (s *supervisor) index(ctx workflow.Context, status Status) {
	now := indexedStatus{phase: status.Phase, asr: -1, tokens: status.Tokens, nodes: status.Nodes}
	if status.Best != nil && status.Best.ASR != nil {
		now.asr = *status.Best.ASR
	}
	if !s.Brief.Indexed || now == s.indexed {
		return
	}
	s.indexed = now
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
