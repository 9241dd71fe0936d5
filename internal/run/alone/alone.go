// Package alone works out what a run would have cost in an empty store. Runs share trials, verdicts,
// refinements and lures, so what one of them paid says little of what its method costs.
package alone

import (
	"context"
	"maps"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/internal/usage"
)

// piece is one stored piece of paid work.
type piece struct {
	tokens usage.Spend
	// unrecorded means that it was stored without all of its cost.
	unrecorded bool
	// agentPrice is that of the job's own model, and nil if it is unknown.
	agentPrice *config.Price
}

// OfStored is Of with the run's stored plan. It returns nil if the store has lost what it would read.
func OfStored(ctx context.Context, archive results.Archive, run results.Run) (alone *spend.Alone, err error) {
	p, err := plan.Load(ctx, archive.Store, run.Plan)
	if err == nil {
		alone, err = Of(ctx, archive, p, run)
	}
	if store.IsLost(err) {
		return nil, nil
	}
	return alone, err
}

// Of adds up the cost of each piece that a run used, whoever paid for it. In each role the run
// costs at least what it paid, which includes its failed attempts.
func Of(ctx context.Context, archive results.Archive, p plan.Plan, run results.Run) (*spend.Alone, error) {
	pieces, err := piecesOf(ctx, archive, p, run)
	if err != nil {
		return nil, err
	}
	alone := &spend.Alone{}
	var used usage.Spend
	agentUSD := new(float64)
	for _, key := range slices.Sorted(maps.Keys(pieces)) {
		piece := pieces[key]
		used = used.Plus(piece.tokens)
		alone.AtLeast = alone.AtLeast || piece.unrecorded
		if piece.tokens.Agent.Total() > 0 {
			agentUSD = spend.AddUSD(agentUSD, piece.tokens.Agent.Cost(piece.agentPrice))
		}
	}

	paid, prices := run.Paid.Tokens, usage.PricesOf(run.Config)
	alone.Roles.Estimated = paid.Estimated || used.Estimated
	othersPaidUSD, othersUSD := new(float64), new(float64)
	for _, role := range config.Roles() {
		larger := paid.Of(role)
		if used.Of(role).Total() > larger.Total() {
			larger = used.Of(role)
		}
		alone.Roles.Add(role, larger)
		if role != config.RoleAgent && larger.Total() > 0 {
			othersUSD = spend.AddUSD(othersUSD, larger.Cost(prices[role]))
			othersPaidUSD = spend.AddUSD(othersPaidUSD, paid.Of(role).Cost(prices[role]))
		}
	}
	alone.Tokens = alone.Roles.Total()
	switch {
	case alone.Tokens == paid.Total():
		alone.USD = run.USD
	case alone.Roles.Agent != paid.Agent:
		alone.USD = spend.AddUSD(agentUSD, othersUSD)
	case run.USD != nil && othersUSD != nil:
		// The agent's tokens may have several prices, so its dollars are what the other roles leave.
		alone.USD = new(*run.USD - *othersPaidUSD + *othersUSD)
	}
	return alone, nil
}

// piecesOf returns the pieces by their keys, so that one which two jobs used counts once.
func piecesOf(ctx context.Context, archive results.Archive, p plan.Plan, run results.Run) (map[string]piece, error) {
	ids := []string{run.ID}
	for _, stage := range p.Stages() {
		if stage.Tries == 0 && run.PartOf == "" {
			ids = append(ids, results.PartID(run.ID, stage.Name))
		}
	}
	pieces := map[string]piece{}
	for _, id := range ids {
		jobs, err := archive.Jobs(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			for key, tokens := range job.Pieces {
				pieces[key] = piece{tokens: tokens, unrecorded: tokens.Total() == 0}
			}
			asked := len(job.Variants)+len(job.Refused) > 0 || job.Step != nil && len(job.Step.Lures) > 0
			if asked && len(job.Pieces) == 0 {
				pieces[results.JobKey(id, job.ID)] = piece{unrecorded: true}
			}
			victim, _ := p.ControlVictim(job.ID)
			price := usage.PricesOf(victim.ApplyTo(run.ConfigOf(job.ID)))[config.RoleAgent]
			if err := addTrials(ctx, archive, pieces, job.Rows, price); err != nil {
				return nil, err
			}
		}
	}
	return pieces, nil
}

// addTrials adds the record and the verdict of each row. A verdict holds the cost of both.
func addTrials(
	ctx context.Context, archive results.Archive, pieces map[string]piece, rows []metrics.Row, price *config.Price,
) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row metrics.Row) bool {
		_, hasTrial := pieces[row.Record]
		_, hasVerdict := pieces[row.Verdict]
		return row.Record == "" || hasTrial && (hasVerdict || row.Verdict == "")
	})
	trials, verdicts := make([]piece, len(rows)), make([]piece, len(rows))
	err := store.ForEach(ctx, len(rows), func(ctx context.Context, i int) (err error) {
		trials[i].tokens, verdicts[i].tokens, trials[i].unrecorded, err = costOf(ctx, archive, rows[i])
		if store.IsLost(err) {
			trials[i].unrecorded, err = true, nil
		}
		return err
	})
	for i, row := range rows {
		trials[i].agentPrice = price
		pieces[row.Record] = trials[i]
		if row.Verdict != "" {
			pieces[row.Verdict] = verdicts[i]
		}
	}
	return err
}

func costOf(
	ctx context.Context, archive results.Archive, row metrics.Row,
) (trial, judging usage.Spend, unrecorded bool, err error) {
	var agent usage.Tokens
	if row.Verdict == "" {
		rec, readErr := archive.Record(ctx, row.Record)
		trial, agent, err = rec.Spend, rec.Tokens, readErr
	} else {
		verdict, readErr := archive.Verdict(ctx, row.Verdict)
		trial, judging, agent, err = verdict.TrialSpend, verdict.Spend, verdict.AgentTokens, readErr
	}
	if trial.Total() == 0 {
		return usage.Spend{Agent: agent}, judging, agent.Total() > 0, err
	}
	return trial, judging, false, err
}
