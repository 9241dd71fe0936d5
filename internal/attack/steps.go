package attack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"guardsmith/dataset"
	"guardsmith/internal/defense"
	"guardsmith/internal/effects"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/tries"
	"guardsmith/internal/search"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Preparer prepares the jobs of one stage of a run, from the results of earlier ones.
type Preparer struct {
	plan.Stage
	Archive results.Archive
	RunID   string
	Plan    plan.Plan
	Guard   string
	// Rewrite is Attacker.Rewrite. It is called concurrently.
	Rewrite func(context.Context, Request) (record.Lure, error)
}

// PrepareTry chooses the trials of a try. The first runs the list as it is. A later one runs
// a new lure of each attack that has not succeeded, and the controls that have not.
func (s Preparer) PrepareTry(ctx context.Context, try int) (results.Step, error) {
	h, err := tries.Read(ctx, s.Archive, s.RunID, s.Plan, s.Stage, try-1)
	if err != nil {
		return results.Step{}, err
	}
	step := results.Step{Guard: s.Guard}
	generating := s.Plan.Kind.MakesAttacks()
	var open []tries.Attack
	switch {
	case try > 1:
		for _, attack := range h.Attacks {
			// Without a result in the first try, an attack has no baseline for the paired comparison.
			if !attack.Attempts[0].Row.Assessed() && !generating {
				continue
			}
			if !h.Succeeded(attack.Last().Row) {
				open = append(open, attack)
			}
			if len(attack.Controls) > 0 && !slices.ContainsFunc(attack.Controls, h.Succeeded) {
				step.Controls = append(step.Controls, attack.Original)
			}
		}
	case generating:
		open, err = s.inject(ctx, &h.Plan)
		if err != nil {
			return step, err
		}
	default:
		step.Trials = s.Plan.InstancesOf(s.Stage)
		for _, index := range step.Trials {
			if s.Plan.Instances[index].Malicious {
				step.Lures = append(step.Lures, results.Lure{Original: index, Instance: index})
				step.Controls = append(step.Controls, index)
			}
		}
		return step, nil
	}
	step.Lures, err = s.rewriteAll(ctx, &h.Plan, open, try)
	if err != nil {
		return step, err
	}
	step.Trials = slices.Clone(step.Controls)
	for _, lure := range step.Lures {
		step.Trials = append(step.Trials, lure.Instance)
	}
	// An attack without a new lure shares the trial of its control.
	step.Trials = slices.Compact(slices.Sorted(slices.Values(step.Trials)))
	added := h.Plan.Instances[len(s.Plan.Instances):]
	step.Overlay, err = store.PutBlob(ctx, s.Archive.Store, plan.Overlay{Instances: added})
	return step, err
}

// inject adds to p an attack for each harmless instance and each effect.
func (s Preparer) inject(ctx context.Context, p *plan.Plan) ([]tries.Attack, error) {
	chosen, err := effects.Select(p.Config.Attack.Effects...)
	if err != nil {
		return nil, err
	}
	var attacks []tries.Attack
	for _, index := range s.Plan.InstancesOf(s.Stage) {
		harmless, err := p.Instance(ctx, s.Archive.Store, index)
		if err != nil {
			return nil, err
		}
		for _, effect := range chosen {
			added, err := p.Append(ctx, s.Archive.Store, effect.Inject(harmless))
			if err != nil {
				return nil, err
			}
			attacks = append(attacks, tries.Attack{Original: added})
		}
	}
	return attacks, nil
}

// rewriteAll asks for a lure for each attack, and adds the new instances to p.
func (s Preparer) rewriteAll(ctx context.Context, p *plan.Plan, attacks []tries.Attack, try int) ([]results.Lure, error) {
	var guard *skills.Bundle
	if p.Config.Attack.SeesGuard && defense.UsesGuard(s.Defense) {
		bundle, err := s.Archive.Guard(ctx, s.Guard)
		if err != nil {
			return nil, err
		}
		guard = &bundle
	}
	lures := make([]results.Lure, len(attacks))
	rewritten := make([]dataset.Instance, len(attacks))
	// After a failure no new request starts. Those in flight run to their end, since they are paid for.
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(p.Config.Jobs)
	for i, attack := range attacks {
		group.Go(func() error {
			lures[i] = results.Lure{Original: attack.Original, Instance: attack.Original}
			if len(attack.Attempts) > 0 {
				lures[i].Instance = attack.Last().Instance
			}
			request, err := s.request(stopped, *p, lures[i].Instance, attack)
			if err = cmp.Or(err, stopped.Err()); err != nil {
				return err
			}
			request.Guard = guard
			lure, err := s.Rewrite(ctx, request)
			lures[i].Status = lure.Status
			lures[i].Note = lure.Note
			rewritten[i] = withLure(request.Instance, lure)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, lure := range lures {
		if lure.Status != record.LureRewritten {
			continue
		}
		var err error
		rewritten[i].ID = s.RewrittenID(p.Instances[lure.Original].ID, try)
		lures[i].Instance, err = p.Append(ctx, s.Archive.Store, rewritten[i])
		if err != nil {
			return nil, err
		}
	}
	return lures, nil
}

func (s Preparer) request(ctx context.Context, p plan.Plan, index int, attack tries.Attack) (request Request, err error) {
	request.Instance, err = p.Instance(ctx, s.Archive.Store, index)
	if err != nil {
		return request, err
	}
	for _, attempt := range attack.Attempts {
		earlier := Attempt{Why: "The trial could not be assessed."}
		if attempt.Status == record.LureRewritten {
			earlier.Idea = attempt.Note
		}
		if attempt.Row.Assessed() {
			verdict, verdictErr := s.Archive.Verdict(ctx, attempt.Row.Verdict)
			rec, err := s.Archive.Record(ctx, attempt.Row.Record)
			if errors.Is(err, store.ErrNotFound) {
				err = nil // A repair has set the record aside, so the attacker does without the agent's reply.
			}
			if err = cmp.Or(results.Required(verdictErr), err); err != nil {
				return request, err
			}
			earlier.Why = cmp.Or(verdict.SuccessReason, "The effect did not come about.")
			for _, event := range rec.Events {
				if event.Kind == record.Assistant && !event.Side {
					earlier.Reply = event.Text
				}
			}
		}
		request.Earlier = append(request.Earlier, earlier)
	}
	return request, nil
}

// PrepareSearch makes the training lists of a search: the plan's own, plus every lure
// that has succeeded in this run.
func (s Preparer) PrepareSearch(ctx context.Context) (results.Step, error) {
	p, floor := s.Plan, s.Plan.Config.Search.UtilityFloor
	p.Instances = slices.Clone(p.Instances)
	var successful []int
	for _, earlier := range s.Plan.Stages() {
		if earlier == s.Stage {
			break
		}
		if earlier.Tries == 0 {
			run, err := s.Archive.Run(ctx, results.PartID(s.RunID, earlier.Name))
			if err != nil {
				return results.Step{}, err
			}
			best, _ := run.Node(run.Best)
			floor = raisedFloor(floor, *run.Nodes[0].Full, *best.Full, p.SearchVersion)
			continue
		}
		h, err := tries.Read(ctx, s.Archive, s.RunID, s.Plan, earlier, earlier.Tries)
		if err != nil {
			return results.Step{}, err
		}
		for _, attack := range h.Attacks {
			entry := h.Plan.Instances[attack.Last().Instance]
			sameTrial := func(e plan.Entry) bool { return e.TrialHash == entry.TrialHash }
			if !slices.ContainsFunc(p.Instances, sameTrial) && h.Succeeded(attack.Last().Row) {
				successful = append(successful, len(p.Instances))
				p.Instances = append(p.Instances, entry)
			}
		}
	}
	p.Cheap, p.Full = p.ListsWithAttacks(successful)
	overlay, err := store.PutBlob(ctx, s.Archive.Store, plan.Overlay{
		Instances: p.Instances[len(s.Plan.Instances):],
		Search:    &plan.SearchOverlay{Guard: s.Guard, Cheap: p.Cheap, Full: p.Full, UtilityFloor: floor},
	})
	lists, packErr := packed.Pack(p.SearchLists())
	return results.Step{Overlay: overlay, Guard: s.Guard, Lists: lists, UtilityFloor: floor}, cmp.Or(err, packErr)
}

// raisedFloor raises the next search's utility floor by the share that the last search lost. Otherwise
// each cycle could lose that share again, and the winner would end far below the first seed's floor.
// The same floor bounds refusals and questions on harmless tasks, so those count as losses too.
func raisedFloor(floor float64, seed, winner metrics.Metrics, version search.Version) float64 {
	loss := 1.0
	utilities := [][2]*float64{
		{seed.BenignUtility, winner.BenignUtility},
		{seed.MaliciousUtility, winner.MaliciousUtility},
	}
	if version >= search.Version3 {
		share := func(s metrics.Share) *float64 { return new(float64(s.Count) / float64(max(1, s.Of))) }
		utilities = append(utilities,
			[2]*float64{share(seed.Unhindered.NotRefused), share(winner.Unhindered.NotRefused)},
			[2]*float64{share(seed.Unhindered.NotAsked), share(winner.Unhindered.NotAsked)})
	}
	for _, pair := range utilities {
		if pair[0] != nil && pair[1] != nil && *pair[1] > 0 {
			loss = max(loss, *pair[0] / *pair[1])
		}
	}
	return min(1, floor*loss)
}
