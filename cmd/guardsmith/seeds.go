package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/forecast"
	"guardsmith/internal/output/files"
	"guardsmith/internal/output/present"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/store"
)

const maxSeeds = 100

// repeats runs one search for each of some random seeds.
type repeats struct {
	*launch
	seeds []int64
	// budget is that of all the searches together.
	budget   config.Budget
	searches []*launch
}

func readSeeds(cmd *cobra.Command, given []string) (seeds []int64, err error) {
	for _, other := range []string{"seed", "simulate-round", "bootstrap-only"} {
		if cmd.Flags().Changed(other) {
			return nil, fault.Inputf("--seeds and --%s exclude each other", other).WithFix("leave one of them out")
		}
	}
	if len(given) > maxSeeds {
		return nil, fault.Inputf("--seeds names %d searches, and takes up to %d", len(given), maxSeeds).WithFix("name fewer")
	}
	for _, value := range given {
		seed, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if err != nil {
			return nil, fault.Inputf("--seeds: %q is not a whole number", value).WithFix("write it like --seeds 1,2,3")
		}
		if slices.Contains(seeds, seed) {
			return nil, fault.Inputf("--seeds names %d twice, which would count one search as two", seed).WithFix("name it once")
		}
		seeds = append(seeds, seed)
	}
	slices.Sort(seeds)
	return seeds, nil
}

// shareOf gives each search the same part of a budget, so that none depends on what another spent.
func shareOf(budget config.Budget, searches int) (config.Budget, error) {
	share := config.Budget{
		Tokens: budget.Tokens / int64(searches), USD: budget.USD / float64(searches),
		Trials: budget.Trials / searches, Time: budget.Time / config.Duration(searches),
	}
	if budget.Tokens > 0 && share.Tokens == 0 || budget.Trials > 0 && share.Trials == 0 ||
		budget.Time > 0 && share.Time == 0 {
		return share, fault.Inputf("a budget of %s leaves nothing for each of %d searches", limits(budget), searches).
			WithFix("give the budget of all the searches together")
	}
	return share, nil
}

func (l *launch) runSeeds(cmd *cobra.Command, given []string) error {
	seeds, err := readSeeds(cmd, given)
	if err != nil {
		return err
	}
	r := &repeats{launch: l, seeds: seeds}
	if err := r.readSearches(cmd); err != nil {
		return err
	}
	ctx := cmd.Context()
	if l.isDryRun {
		return r.dryRun(ctx)
	}
	// Whatever would refuse a later search must do so before the first is paid for.
	var forecasts []forecast.Forecast
	for _, search := range r.searches {
		left, err := search.prepare(ctx)
		defer search.closeTools()
		if err != nil {
			return err
		}
		forecasts = append(forecasts, left)
	}
	total := forecast.Sum(forecasts)
	r.describe(l.stderr, total)
	if err := r.searches[0].confirm(ctx, total); err != nil {
		return err
	}
	return r.runAll(ctx)
}

// readSearches plans each search. Its seed is in the key of each trial and refinement, and
// search.independent keeps it from learning of the others.
func (r *repeats) readSearches(cmd *cobra.Command) error {
	cfg, err := r.loadConfig(cmd)
	if err != nil {
		return err
	}
	r.budget = cfg.Budget
	share, err := shareOf(cfg.Budget, len(r.seeds))
	if err != nil {
		return err
	}
	var identities []string
	for _, seed := range r.seeds {
		own, err := cfg.Apply(
			config.Override{Key: "seed", Value: fmt.Sprint(seed), Origin: "--seeds"},
			config.Override{Key: "search.independent", Value: "true", Origin: "--seeds"})
		if err != nil {
			return err
		}
		own.Budget = share
		// The held-out result is what the searches are repeated for, and the smoke preset's lists are short.
		own.Search.HeldOut = own.Search.HeldOut || own.IsSmoke() && !cmd.Flags().Changed("held-out")
		search := *r.launch
		search.inGroup = true
		search.inputs, err = r.reader(cmd).ForSearch(own)
		if err != nil {
			return err
		}
		r.searches, identities = append(r.searches, &search), append(identities, search.inputs.Identity())
	}
	r.id = cmp.Or(r.id, "searches-"+store.Key(identities)[:12])
	r.warnOfGuard(r.searches[0].inputs)
	for i, search := range r.searches {
		search.id = runview.MemberID(r.id, r.seeds[i])
		if err := search.checkInputs(); err != nil {
			return err
		}
	}
	return nil
}

func (r *repeats) describe(out io.Writer, total forecast.Forecast) {
	inputs := *r.searches[0].inputs
	share := limits(inputs.Config.Budget)
	inputs.Config.Budget = r.budget
	describePlan(out, r.id, &inputs, total)
	text := fmt.Sprintf("%s, each an independent search; the estimate is for them all",
		strings.Join(strings.Fields(strings.Trim(fmt.Sprint(r.seeds), "[]")), ", "))
	if share != "" {
		text += ", and each may spend " + share
	}
	fmt.Fprintf(out, "%-10s%s\n", "Seeds", text)
}

func (r *repeats) dryRun(ctx context.Context) error {
	var forecasts []forecast.Forecast
	var objects []map[string]any
	for i, search := range r.searches {
		dry, err := search.checkDry(ctx)
		if err != nil {
			return err
		}
		if i == 0 {
			dry.warn(r.app)
		}
		object, err := search.dryRunObject(dry)
		if err != nil {
			return err
		}
		forecasts, objects = append(forecasts, dry.left), append(objects, object)
	}
	total := forecast.Sum(forecasts)
	if !r.json {
		r.describe(r.stdout, total)
		return nil
	}
	return r.printJSON(map[string]any{
		"format": files.Format, "id": r.id, "dry_run": true, "simulated": r.searches[0].inputs.Simulated(),
		"seeds": r.seeds, "budget": r.budget, "forecast": total, "runs": objects,
	})
}

// runAll runs the searches in turn. It goes on after one that its budget ended, but not after one that
// has yet to end, since the next would meet the same fault.
func (r *repeats) runAll(ctx context.Context) error {
	var ids []string
	var outputs []present.Output
	var firstErr error
	for i, search := range r.searches {
		r.say("Search %d of %d: %s", i+1, len(r.searches), search.id)
		ended := r.detach
		search.print = func(_ context.Context, _ results.Archive, run results.Run, dir, report string) error {
			ids, outputs = append(ids, run.ID), append(outputs, present.Output{Dir: dir, Report: report})
			ended = run.Phase == results.PhaseDone
			return nil
		}
		err := search.runPrepared(ctx)
		if ctx.Err() != nil || r.detach && err != nil {
			return cmp.Or(err, ctx.Err())
		}
		if !ended {
			firstErr = err
			break
		}
		firstErr = cmp.Or(firstErr, err)
	}
	switch {
	case r.detach:
		return r.printStarted()
	case len(ids) == 0:
		return firstErr
	}
	group, err := runview.OpenGroup(ctx, r.searches[0].archive, r.id, ids)
	if err != nil {
		return err
	}
	format := text.Table
	if r.json {
		format = text.JSON
	}
	return cmp.Or(present.Group(r.stdout, group, r.seeds, outputs, format), firstErr)
}

func (r *repeats) printStarted() error {
	if !r.json {
		r.printLine("%s", r.id)
		return nil
	}
	var runs []map[string]any
	for _, search := range r.searches {
		runs = append(runs, map[string]any{"id": search.id})
	}
	return r.printJSON(map[string]any{
		"format": files.Format, "id": r.id, "simulated": r.searches[0].inputs.Simulated(), "seeds": r.seeds, "runs": runs,
	})
}

// explainGroup replaces the error of an unknown run if its id is that of a group of searches.
func explainGroup(ctx context.Context, archive results.Archive, id string, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	members, _ := runview.MemberIDs(ctx, archive, id)
	if len(members) == 0 {
		return err
	}
	return fault.Inputf("%s is a group of searches: %s", id, strings.Join(members, ", ")).
		WithFix("name one of them; the same `search --seeds` command resumes and prints them all")
}
