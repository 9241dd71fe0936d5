package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/search"
)

// maxMeasuring bounds how many lists are measured at once.
const maxMeasuring = 6

// scheduler is the part of the supervisor that knows which jobs are in progress.
type scheduler struct {
	workloads []workload
	jobs      []*job
	// notStored holds the ids of the jobs that the store lacked while the tree was being restored.
	notStored []string
	// loans counts the loans of slots so far.
	loans int
	// rerunJobs asks for the jobs in progress to be drained and started again.
	rerunJobs bool
	// fillingJob is the latest job that was given idle slots, and fillingFailed says that it met trouble.
	fillingJob    string
	fillingFailed bool
}

// nextWork returns the outstanding work of the first workload that has any.
func (s *supervisor) nextWork() (workload, []plan.Work) {
	if s.Halted != "" && !s.Restoring {
		return nil, nil
	}
	for _, source := range s.workloads {
		if work := source.outstanding(); len(work) > 0 {
			return source, work
		}
	}
	return nil, nil
}

// finishRestoring goes on to paid work once the store has given all that it holds.
func (s *supervisor) finishRestoring() {
	if !s.Restoring {
		return
	}
	mayBeStored := func(job search.Job) bool { return !slices.Contains(s.notStored, job.ID) }
	if len(s.Troubles) == 0 && slices.ContainsFunc(s.Tree.Ask(), mayBeStored) {
		return
	}
	s.Restoring, s.notStored, s.rerunJobs = false, nil, true
	s.applyHalt()
}

// schedule drains the jobs that must wait or are no longer needed, and starts those that may run.
func (s *supervisor) schedule(ctx workflow.Context, source workload, outstanding []plan.Work) {
	earlySource, early := s.workForIdleSlots(ctx, outstanding)
	needed := func(id string) bool {
		hasID := func(w plan.Work) bool { return w.ID == id }
		return slices.ContainsFunc(outstanding, hasID) || slices.ContainsFunc(early, hasID)
	}
	s.Troubles = slices.DeleteFunc(s.Troubles, func(t Trouble) bool { return !needed(t.Job) })
	mode := s.mode(ctx)
	drainAll := s.rerunJobs || mode == modePaused || mode == modeBlocked || mode == modeRestarting
	for _, j := range s.jobs {
		if drainAll || !needed(j.work.ID) {
			j.drain(ctx)
		}
	}
	s.rerunJobs = false
	if mode != modeWorking && mode != modeRestoring {
		return
	}
	s.startJobs(ctx, source, outstanding)
	s.startJobs(ctx, earlySource, early)
}

func (s *supervisor) startJobs(ctx workflow.Context, source workload, outstanding []plan.Work) {
	for _, work := range outstanding {
		if s.mayStart(work) {
			s.startJob(ctx, &job{work: work, source: source})
		}
	}
}

func (s *supervisor) mayStart(work plan.Work) bool {
	// Two jobs that share trials would both pay for them.
	overlaps := slices.ContainsFunc(s.jobs, func(j *job) bool {
		return j.work.ID == work.ID || slices.Contains(work.After, j.work.ID) || slices.Contains(j.work.After, work.ID)
	})
	troubled := slices.ContainsFunc(s.Troubles, func(t Trouble) bool { return t.Job == work.ID })
	tooMany := work.Purpose == plan.PurposeMeasure && len(s.jobs) >= maxMeasuring
	return !overlaps && !troubled && !tooMany && !slices.Contains(s.notStored, work.ID)
}

func (s *supervisor) startJob(ctx workflow.Context, j *job) {
	s.jobs = append(s.jobs, j)
	workflow.Go(ctx, func(ctx workflow.Context) {
		outcome, err := s.runJob(ctx, j)
		if err == nil && outcome.Settled {
			err = j.source.accept(j.work, outcome)
		}
		if err != nil && !interrupted(err) {
			s.Troubles = append(s.Troubles, troubleOf(j.work.ID, err))
		}
		s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
		s.changed = true
	})
}
