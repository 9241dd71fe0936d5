package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"guardsmith/config"
	"guardsmith/internal/control/cluster"
	"guardsmith/internal/fault"
	"guardsmith/internal/forecast"
	"guardsmith/internal/output/gate"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/planner"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/workers"
)

// launch takes a search or an evaluation from its inputs to its printed results.
type launch struct {
	*app
	id                          string
	isDryRun, detach, noWorkers bool
	yes                         bool
	drain                       time.Duration
	// terms has no limits unless the run is held to a gate.
	terms gate.Terms
	print printer

	inputs   *planner.Inputs
	archive  results.Archive
	tools    *workers.Toolbox
	planHash string
	// nothingToRun marks a stored run that is complete, for which a machine needs no agent or key.
	nothingToRun bool
	// cannotRun means that this machine lacks something, such as a grant or a key, that such a run would have needed.
	cannotRun bool
	// inGroup marks one of the searches of --seeds, which prints nothing of its own.
	inGroup bool
	// paused means that this command was interrupted, and has paused its run.
	paused bool
	// isBrief says that the run takes seconds, so that the server's start is much of its cost.
	isBrief bool
}

// printer writes a run's results, given where they were exported.
type printer func(ctx context.Context, archive results.Archive, run results.Run, dir, report string) error

func (a *app) launchFlags(cmd *cobra.Command) *launch {
	l := &launch{app: a}
	a.runFlags(cmd)
	a.queueFlag(cmd)
	drainFlag(cmd, &l.drain)
	l.yesFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&l.id, "id", "",
		"the run's `id` (default a hash of what shapes its results); alone, it resumes a stored run")
	flags.BoolVar(&l.isDryRun, "dry-run", false, "check everything, print the plan and the estimate, and spend nothing")
	flags.BoolVar(&l.detach, "detach", false, "start the run and return; serve or a fleet of workers does the work")
	flags.BoolVar(&l.noWorkers, "no-workers", false, "follow the run, but leave its work to other workers")
	return l
}

func (l *launch) runsWorkers() bool { return !l.detach && !l.noWorkers }

// alone reports whether this process does all the work. Other workers can help only
// if there is both an outside cluster and a shared store.
func (l *launch) alone() bool {
	return l.runsWorkers() && (!cluster.Outside(l.getenv) || l.inputs.Config.Store == "")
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

func (l *launch) run(ctx context.Context, inputs *planner.Inputs) error {
	l.inputs = inputs
	l.warnOfGuard(inputs)
	if err := l.checkInputs(); err != nil {
		return err
	}
	if l.isDryRun {
		return l.dryRun(ctx)
	}
	left, err := l.prepare(ctx)
	defer l.closeTools()
	if err != nil {
		return err
	}
	describePlan(l.stderr, l.id, inputs, left)
	if err := l.confirm(ctx, left); err != nil {
		return err
	}
	return l.runPrepared(ctx)
}

// checkInputs does the checks that a dry run does too.
func (l *launch) checkInputs() error {
	if l.id != "" {
		if err := results.CheckName("id of a run", l.id); err != nil {
			return err
		}
	}
	if err := l.planGate(); err != nil {
		return err
	}
	return l.ifNeeded(l.requireForRun(l.inputs))
}

// ifNeeded returns the error of a check, unless there is nothing to run.
func (l *launch) ifNeeded(err error) error {
	if err != nil && l.nothingToRun {
		l.cannotRun = true
		return nil
	}
	return err
}

// prepare checks the machine and the id, stores the plan, and forecasts the run. The caller must call closeTools.
func (l *launch) prepare(ctx context.Context) (left forecast.Forecast, err error) {
	inputs := l.inputs
	if err := inputs.CheckModels(); err != nil {
		return left, err
	}
	if err := l.ifNeeded(inputs.CheckEndpoints()); err != nil {
		return left, err
	}
	s, err := l.openStore(ctx, inputs.Config)
	if err != nil {
		return left, err
	}
	l.archive, l.tools = results.Archive{Store: s}, l.toolbox(s, nil)
	if err := l.checkMachine(ctx); err != nil {
		return left, err
	}
	l.greetModels(ctx)
	if err := l.claimRun(ctx); err != nil {
		return left, err
	}
	l.planHash, err = inputs.Save(ctx, s)
	if err != nil {
		return left, err
	}
	return l.forecast(ctx, l.archive, l.id, inputs.Plan)
}

func (l *launch) closeTools() {
	if l.tools != nil {
		l.tools.Close()
	}
}

func (l *launch) runPrepared(ctx context.Context) error {
	status, err := l.startAndWait(ctx)
	if l.detach && err == nil {
		return nil
	}
	return l.finish(ctx, status, err)
}

func (l *launch) checkMachine(ctx context.Context) error {
	if !l.runsWorkers() {
		return nil
	}
	cause := l.fallBack(ctx, l.tools)
	if cause != nil {
		l.warn(fmt.Errorf("running WITHOUT a sandbox, which only the bundled sample with the offline model may: %w",
			cause))
	}
	for _, check := range checksFor(l.tools, l.inputs.Configs(), poolsFor(l.inputs.Plan)) {
		if err := l.ifNeeded(check.Run(ctx)); err != nil {
			return err
		}
	}
	l.warnOfAgents(l.tools, l.inputs.Configs()...)
	warning := l.tools.SandboxWarning(ctx, l.inputs.Config, poolsFor(l.inputs.Plan))
	if warning != nil {
		l.warn(warning)
	}
	return nil
}

// fallBack drops the sandbox if none can start and the run needs none, and returns why.
func (l *launch) fallBack(ctx context.Context, tools *workers.Toolbox) (cause error) {
	// FallBack looks at one agent, and a grid's others may need the sandbox.
	if len(l.inputs.Agents()) == 1 {
		l.inputs.Config, cause = tools.FallBack(ctx, l.inputs.Config)
	}
	return cause
}

// checksFor lists what this machine needs to serve some pools under each of the configs.
func checksFor(tools *workers.Toolbox, configs []config.Config, pools workers.Pools) (checks []workers.Check) {
	for _, cfg := range configs {
		for _, check := range tools.Checks(cfg, pools) {
			if !slices.ContainsFunc(checks, func(c workers.Check) bool { return c.Name == check.Name }) {
				checks = append(checks, check)
			}
		}
	}
	return checks
}

// neutralFlags are the other flags that say nothing of what a run measures.
var neutralFlags = []string{
	"id", "workspace", "store", "json", "format", "dry-run", "detach", "no-workers", "drain", "task-queue", "yes",
}

// readAndRun runs what read makes of the command's settings. If those are refused, and
// the command names nothing but the id of a stored run, it resumes that run as it is stored.
func (l *launch) readAndRun(
	cmd *cobra.Command,
	kind results.Kind,
	read func(config.Config) (*planner.Inputs, error),
) error {
	cfg, err := l.loadConfig(cmd)
	if err != nil {
		return err
	}
	// With a config file, the refusal stands: its guard may have been edited since.
	idAlone := l.id != "" && l.configPath() == ""
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		idAlone = idAlone && slices.Contains(slices.Concat(limitSettings, neutralFlags, limitFlags), flag.Name)
	})
	id := l.id
	inputs, err := read(cfg)
	if err == nil {
		err = l.run(cmd.Context(), inputs)
	}
	if !idAlone || fault.ClassOf(err) != fault.Input || l.planHash != "" {
		return err
	}
	archive, runs, findErr := l.findRuns(cmd, []string{id})
	switch {
	case errors.Is(findErr, store.ErrNotFound):
		return err
	case findErr != nil:
		return findErr
	case runs[0].Kind != kind:
		return fault.Inputf("%s was not made by this command", id).WithFix("use `guardsmith resume %s`", id)
	default:
		return l.runStored(cmd, archive, runs[0], cfg)
	}
}
