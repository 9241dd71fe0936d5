package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/config"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

const (
	// A parent continues as new past either bound, once its jobs in progress have ended.
	maxHistoryEvents = 2500
	maxHistoryBytes  = 8 << 20
	// maxMeasuring bounds how many lists are measured at once.
	maxMeasuring = 6
)

// state is what a parent carries when it continues as new. Running workflows hold
// it as JSON, so a field may be added but never renamed.
type state struct {
	Format int `json:"format"`
	// Brief is nil until the run has been prepared.
	Brief *activities.Brief `json:"brief,omitempty"`
	// Given is the plan that a command last asked for. A raised limit makes another
	// plan, which the same command must not undo when it resumes the run.
	Given string `json:"given,omitempty"`
	// Tree is nil in a Measure.
	Tree *search.State `json:"tree,omitempty"`
	// Measured holds the ids of the measurements that have settled.
	Measured []string       `json:"measured,omitempty"`
	Trials   results.Trials `json:"trials"`
	// RunBefore counts the trials that were run before the latest restart.
	RunBefore int `json:"run_before,omitempty"`
	// Regrowing means that the tree is growing again from the jobs of an earlier start.
	// Until it has, nothing is paid for or published, and a pause or a stop is put off,
	// so that a smaller tree never replaces the stored one.
	Regrowing bool `json:"regrowing,omitempty"`
	// WindingDown means that a budget has made the tree give up a job.
	WindingDown bool `json:"winding_down,omitempty"`
	// Counted holds the trials already counted of each job that has not settled.
	Counted map[string]int `json:"counted,omitempty"`
	// Halted is the reason for which no more work is to be done at all.
	Halted   string    `json:"halted,omitempty"`
	Paused   bool      `json:"paused,omitempty"`
	Skipped  []string  `json:"skipped,omitempty"`
	Troubles []Trouble `json:"troubles,omitempty"`
	Unserved []string  `json:"unserved,omitempty"`
	Notice   string    `json:"notice,omitempty"`
}

// supervisor runs the jobs of a search or an evaluation, and answers its operator.
type supervisor struct {
	state
	id    string
	kind  results.Kind
	tasks []*task
	// restart is the input to begin again with, once the work in progress has drained.
	restart *Input
	// unsettled holds the jobs that the store lacked while the tree was regrowing.
	unsettled []string
	// redo asks for the tasks in progress to be drained and begun again.
	redo bool
	// childLost means that a child's id stays taken for the rest of this run of the workflow.
	childLost bool
	// pauses counts the pauses, less the resumes, among the signals being handled.
	pauses int
	// changed wakes the main loop.
	changed bool
	// ticked is when the time budget was last charged, and working whether it is running.
	ticked  time.Time
	working bool

	signals   []signal
	publisher publisher
	indexed   indexedStatus
}

func newSupervisor(ctx workflow.Context, kind results.Kind, in Input) (*supervisor, error) {
	refuseLaterFormat(in.Continued)
	carried, err := packed.Value[state](in.Continued).Unpack()
	if len(in.Continued) == 0 {
		carried.Given = in.Plan
	}
	return &supervisor{state: carried, id: workflow.GetInfo(ctx).WorkflowExecution.ID, kind: kind, ticked: workflow.Now(ctx)}, err
}

func (s *supervisor) prepare(ctx workflow.Context, in Input) error {
	var brief activities.Brief
	err := workflow.ExecuteActivity(persistently(ctx, "Check the inputs"), steps.Prepare, activities.PrepareInput{
		Run: s.id, Kind: s.kind, Plan: in.Plan, Config: in.Config, Preset: in.Preset, Overrides: in.overrides(),
	}).Get(ctx, &brief)
	if err != nil {
		return ownFailure(err)
	}
	s.Brief = &brief
	s.dropIdleReload()
	if s.kind == results.KindSearch {
		lists, err := brief.Lists.Unpack()
		if err != nil {
			return err
		}
		refuseLaterSearch(brief.SearchVersion)
		s.Tree, brief.Lists = search.New(brief.SearchVersion, brief.Search, brief.Seed, lists, brief.Guard), nil
		s.Regrowing = brief.Resumed
	}
	if s.Halted != "" {
		s.halt(s.Halted)
	}
	return nil
}

// endRegrowth goes on to paid work once the store has given all that it holds.
func (s *supervisor) endRegrowth() {
	if !s.Regrowing {
		return
	}
	unknown := func(job search.Job) bool { return !slices.Contains(s.unsettled, job.ID) }
	if len(s.Troubles) == 0 && slices.ContainsFunc(s.Tree.Ask(), unknown) {
		return
	}
	s.Regrowing, s.unsettled, s.redo = false, nil, true
	if s.Halted != "" {
		s.halt(s.Halted)
	}
}

// run starts whatever is outstanding each time that something changes, until nothing is.
func (s *supervisor) run(ctx workflow.Context) (Status, error) {
	s.watch(ctx)
	for {
		s.changed = false
		s.tick(ctx)
		s.endRegrowth()
		outstanding := s.outstanding()
		s.drainUnwanted(ctx, outstanding)
		if !s.holding() && !s.mustContinue(ctx) {
			s.launch(ctx, outstanding)
		}
		s.working = len(s.tasks) > 0
		s.show(ctx)

		leaving := len(outstanding) == 0 || s.restart != nil || s.mustContinue(ctx)
		if leaving && len(s.tasks) == 0 && s.publisher.idle() && !s.handleSignals() {
			if len(outstanding) == 0 && s.restart == nil {
				return s.status(), nil
			}
			return Status{}, s.continueAsNew(ctx)
		}
		if err := workflow.Await(ctx, func() bool { return s.changed }); err != nil {
			return Status{}, err
		}
	}
}

// outstanding lists the work that is left: the tree's jobs, then the measurements.
func (s *supervisor) outstanding() []plan.Work {
	if s.Halted != "" && !s.Regrowing {
		return nil
	}
	var work []plan.Work
	if s.searching() {
		for _, job := range s.Tree.Ask() {
			work = append(work, plan.Work{Job: job, Defense: config.DefenseGuard})
		}
		return work
	}
	return slices.DeleteFunc(s.measuring(), func(w plan.Work) bool { return slices.Contains(s.Measured, w.ID) })
}

func (s *supervisor) searching() bool { return s.Tree != nil && s.Tree.StopReason() == "" }

// measuring lists an evaluation's cells, or the held-out lists of a stopped search.
func (s *supervisor) measuring() []plan.Work {
	subjects := []search.Node{{Guard: s.Brief.Guard}}
	if s.Tree != nil {
		best, measured := s.Tree.Best()
		if s.searching() || !measured {
			return nil
		}
		subjects = s.Tree.Nodes()[:1:1]
		if best.ID != subjects[0].ID {
			subjects = append(subjects, best)
		}
	}
	var work []plan.Work
	for _, cell := range s.Brief.Cells {
		for _, subject := range subjects {
			work = append(work, cell.For(subject.ID, subject.Guard))
		}
	}
	return work
}

// holding reports whether all work must wait. A fault that stopped one job would
// stop the others too, whereas unassessed trials are one job's own trouble.
func (s *supervisor) holding() bool {
	return s.Paused && !s.Regrowing || s.restart != nil || slices.ContainsFunc(s.Troubles, func(t Trouble) bool { return t.Kind != TroubleUnassessed })
}

func (s *supervisor) launch(ctx workflow.Context, outstanding []plan.Work) {
	for _, work := range outstanding {
		begun := slices.ContainsFunc(s.tasks, func(t *task) bool { return t.work.ID == work.ID })
		troubled := slices.ContainsFunc(s.Troubles, func(t Trouble) bool { return t.Job == work.ID })
		behind := slices.ContainsFunc(s.tasks, func(t *task) bool {
			return slices.Contains(work.After, t.work.ID) || slices.Contains(t.work.After, work.ID)
		})
		crowded := work.Purpose == plan.PurposeMeasure && len(s.tasks) >= maxMeasuring
		if begun || troubled || behind || crowded || slices.Contains(s.unsettled, work.ID) {
			continue
		}
		t := &task{work: work}
		s.tasks = append(s.tasks, t)
		workflow.Go(ctx, func(ctx workflow.Context) {
			s.perform(ctx, t)
			s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
			s.changed = true
		})
	}
}

// drainUnwanted winds down the tasks that must wait or are no longer needed, and
// forgets the troubles of the latter.
func (s *supervisor) drainUnwanted(ctx workflow.Context, outstanding []plan.Work) {
	needed := func(job string) bool {
		return slices.ContainsFunc(outstanding, func(w plan.Work) bool { return w.ID == job })
	}
	s.Troubles = slices.DeleteFunc(s.Troubles, func(t Trouble) bool { return !needed(t.Job) })
	for _, t := range s.tasks {
		if s.redo || s.holding() || !needed(t.work.ID) {
			t.drain(ctx)
		}
	}
	s.redo = false
}

// halt ends the run with what it has.
func (s *supervisor) halt(reason string) {
	if s.Halted != results.StopOperator {
		s.Halted = reason
	}
	if s.Tree != nil && !s.Regrowing {
		s.Tree.Stop(reason)
	}
}

// tick charges the time budget. Time spent paused or waiting for an operator is free.
func (s *supervisor) tick(ctx workflow.Context) {
	now := workflow.Now(ctx)
	if s.working {
		s.Brief.Account.Elapsed += now.Sub(s.ticked)
	}
	s.ticked = now
}

// mustContinue reports whether further work needs a new run of the workflow.
func (s *supervisor) mustContinue(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return s.childLost || info.GetCurrentHistoryLength() > maxHistoryEvents || info.GetCurrentHistorySize() > maxHistoryBytes
}

// continueAsNew carries everything on, or for a restart only the operator's wishes:
// the tree then grows again from the store, under the new limits and at no cost.
func (s *supervisor) continueAsNew(ctx workflow.Context) error {
	next, carried := Input{Plan: s.Brief.Plan}, s.state
	if s.restart != nil {
		next, carried = *s.restart, state{Given: s.Given, Paused: s.Paused, Skipped: s.Skipped, RunBefore: s.trials().Run}
	}
	carried.Format = carriedFormat
	var err error
	if next.Continued, err = packed.Pack(carried); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, next)
}
