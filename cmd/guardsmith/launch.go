package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"guardsmith/internal/control/cluster"
	"guardsmith/internal/control/operator"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/workers"
	"guardsmith/workflows"
)

// launch takes a search or an evaluation from its draft to its end.
type launch struct {
	*app
	id                        string
	dryRun, detach, noWorkers bool
	drain                     time.Duration
	// print writes the results, given where they were exported.
	print func(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error

	draft   *plan.Draft
	archive results.Archive
	tools   *workers.Toolbox
	planned string
}

func (a *app) launchFlags(cmd *cobra.Command) *launch {
	l := &launch{app: a}
	a.runFlags(cmd)
	a.queueFlag(cmd)
	drainFlag(cmd, &l.drain)
	flags := cmd.Flags()
	flags.StringVar(&l.id, "id", "", "the run's `id` (default a hash of what shapes its results)")
	flags.BoolVar(&l.dryRun, "dry-run", false, "check everything, print the plan and the estimate, and spend nothing")
	flags.BoolVar(&l.detach, "detach", false, "start the run and return; serve or a fleet of workers does the work")
	flags.BoolVar(&l.noWorkers, "no-workers", false, "follow the run, but leave its work to other workers")
	return l
}

func (l *launch) runsWorkers() bool { return !l.detach && !l.noWorkers }

// alone reports whether this process does all the work, since there is no fleet:
// that takes both an outside cluster and a shared store.
func (l *launch) alone() bool {
	return l.runsWorkers() && (!cluster.Outside(l.getenv) || l.draft.Config.Store == "")
}

// poolsFor returns the pools that a plan needs.
func poolsFor(p plan.Plan) workers.Pools {
	pools := workers.AllPools(p.Config.Jobs)
	if !p.Refines() {
		pools.Refine = 0
	}
	if len(p.Imported) > 0 {
		pools.Trial, pools.Judge = 0, 0
	}
	return pools
}

func requireModels(p plan.Plan) error {
	if roles := p.Roles(); len(roles) > 0 {
		return p.Config.RequireModels(roles...)
	}
	return nil
}

func (l *launch) run(ctx context.Context, draft *plan.Draft) error {
	l.draft = draft
	if l.id != "" {
		if err := results.CheckName("id of a run", l.id); err != nil {
			return err
		}
	}
	if l.dryRun {
		return l.rehearse(ctx)
	}
	if err := requireModels(draft.Plan); err != nil {
		return err
	}
	s, err := l.openStore(ctx, draft.Config)
	if err != nil {
		return err
	}
	l.archive, l.tools = results.Archive{Store: s}, l.toolbox(s, nil)
	defer l.tools.Close()
	if err := l.checkMachine(ctx); err != nil {
		return err
	}
	l.id = cmp.Or(l.id, draft.DefaultID())
	if _, err := draft.Claim(ctx, l.archive, l.id); err != nil {
		return err
	}
	if l.planned, err = draft.Save(ctx, s); err != nil {
		return err
	}
	describePlan(l.stderr, l.id, draft.Plan)

	status, err := l.attend(ctx, true)
	for errors.Is(err, errServerLost) {
		l.say("The process that hosted Temporal has gone. Connecting again.")
		status, err = l.attend(ctx, false)
	}
	if l.detach && err == nil {
		return nil
	}
	return l.conclude(ctx, status, err)
}

func (l *launch) checkMachine(ctx context.Context) error {
	if !l.runsWorkers() {
		return nil
	}
	var cause error
	if l.draft.Config, cause = l.tools.FallBack(ctx, l.draft.Config); cause != nil {
		l.warn(fmt.Errorf("running WITHOUT a sandbox, which only the bundled sample with the offline model may: %w", cause))
	}
	for _, check := range l.tools.Checks(l.draft.Config, poolsFor(l.draft.Plan)) {
		if err := check.Run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// conclude exports and prints what there is, and says how to go on if it is not all.
func (l *launch) conclude(ctx context.Context, status workflows.Status, followErr error) error {
	interrupted := ctx.Err() != nil && followErr != nil
	if interrupted {
		l.say("Interrupted. Every finished trial is stored: run the same command to resume %s.", l.id)
		if !l.alone() {
			l.say("Other workers go on with it meanwhile; `guardsmith pause %s` holds them.", l.id)
		}
		return ctx.Err()
	}
	if followErr != nil && !errors.Is(followErr, operator.ErrNotRunning) {
		return followErr
	}
	ctx = context.WithoutCancel(ctx)
	shortfall := shortfallOf(status, followErr)
	run, err := l.archive.Run(ctx, l.id)
	if err != nil {
		return cmp.Or(shortfall, err)
	}
	dir, report, err := l.exportRun(ctx, l.archive, run)
	if err != nil {
		return err
	}
	if err := l.print(ctx, l.archive, run, dir, report); err != nil {
		return err
	}
	return cmp.Or(shortfall, unmeasured(run))
}
