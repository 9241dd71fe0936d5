package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"guardsmith/activities"
	"guardsmith/internal/run/packed"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/search"
)

// Attack measures a guard against an attacker that rewrites each lure that failed. Like
// Harden and Generate, it answers to the same input, query, signals and update as Search.
func Attack(ctx workflow.Context, in Input) (Status, error) {
	return runStages(ctx, results.KindAttack, in)
}

// Harden alternates attack and search, and ends by attacking the seed and the winner
// on the held-out lists.
func Harden(ctx workflow.Context, in Input) (Status, error) {
	return runStages(ctx, results.KindHarden, in)
}

// Generate makes attacks of harmless tasks, and finds those that succeed against the undefended agent.
func Generate(ctx workflow.Context, in Input) (Status, error) {
	return runStages(ctx, results.KindGenerate, in)
}

// runStages does the stages that plan.Plan.Stages lists, one after the other.
func runStages(ctx workflow.Context, kind results.Kind, in Input) (Status, error) {
	s, err := start(ctx, kind, in)
	if err != nil {
		return Status{}, err
	}
	var workloads []workload
	for i, stage := range s.Info.Stages {
		if shared := (stageWork{s, stage, i}); stage.Tries > 0 {
			workloads = append(workloads, attackStage{shared})
		} else {
			workloads = append(workloads, searchStage{shared})
		}
	}
	return s.run(ctx, workloads...)
}

// stageProgress is how far the stages have come.
type stageProgress struct {
	// Index is the stage in progress, and Tries counts its finished tries.
	Index int `json:"index"`
	Tries int `json:"tries"`
	// Step is the result of the job that prepared the work in progress.
	Step *results.Step `json:"step,omitempty"`
	// Winner is the best guard of the latest search.
	Winner string `json:"winner,omitempty"`
}

// stageWork is what the workloads of both kinds of stage share.
type stageWork struct {
	*supervisor
	stage plan.Stage
	index int
}

func (w stageWork) inProgress() bool { return w.Stages.Index == w.index }

func (w stageWork) work(kind search.Kind, purpose string, try int) plan.Work {
	guard := w.Stages.Winner
	if guard == "" || w.stage.OnSeed {
		guard = w.Info.Guard
	}
	job := search.Job{ID: w.stage.JobID(purpose, try), Kind: kind, Guard: guard, Round: try, Purpose: purpose}
	return plan.Work{Job: job, Defense: w.stage.Defense, Stage: w.stage.Name}
}

// next moves on to the following stage, or to the held-out ones if the budget has ended the cycles.
func (w stageWork) next() {
	index := w.index + 1
	for w.WindingDown && index < len(w.Info.Stages) && w.Info.Stages[index].Training {
		index++
	}
	w.Tree, w.Stages = nil, stageProgress{Index: index, Winner: w.Stages.Winner}
}

// attackStage is the workload that, for each try, has the lures written and then runs them.
type attackStage struct{ stageWork }

func (a attackStage) outstanding() []plan.Work {
	if !a.inProgress() {
		return nil
	}
	try, step := a.Stages.Tries+1, a.Stages.Step
	if step == nil {
		return []plan.Work{a.work(plan.Step, plan.PurposeLures, try)}
	}
	work := a.work(search.Evaluate, plan.PurposeTry, try)
	// The first try has replicate 0, and so shares its trials with an evaluation.
	work.Overlay, work.Batches = step.Overlay, []search.Batch{{Replicate: try - 1, Instances: step.Trials}}
	return []plan.Work{work}
}

func (a attackStage) accept(work plan.Work, outcome activities.Outcome) error {
	if a.Stages.Step = outcome.Step; outcome.Step != nil && len(outcome.Step.Trials) > 0 {
		return nil
	}
	a.Measured = append(a.Measured, work.ID)
	if a.Stages.Step, a.Stages.Tries = nil, a.Stages.Tries+1; a.Stages.Tries == a.stage.Tries {
		a.next()
	}
	return nil
}

func (a attackStage) reservedTrials(*job) int {
	if a.stage.Training {
		return a.Info.Estimate.HeldOut
	}
	return 0
}

// onBudgetSpent ends a hardening's cycles, so that the held-out stages can use their reserve.
func (a attackStage) onBudgetSpent(*job) activities.Outcome {
	if a.stage.Training {
		a.WindingDown = true
		a.next()
	} else {
		a.halt(results.StopBudget)
	}
	return activities.Outcome{}
}

// searchStage is the workload that prepares the training lists, searches, and stores the tree.
type searchStage struct{ stageWork }

func (s searchStage) outstanding() []plan.Work {
	switch {
	case !s.inProgress():
		return nil
	case s.Tree == nil:
		return []plan.Work{s.work(plan.Step, plan.PurposeStartSearch, 0)}
	case !s.searching():
		end := s.work(plan.Step, plan.PurposeEndSearch, 0)
		if best, seedMeasured := s.Tree.Best(); seedMeasured {
			end.Guard, end.Node = best.Guard, best.ID
		}
		end.Overlay = s.Stages.Step.Overlay
		return []plan.Work{end}
	}
	work := treeSearch{s.supervisor}.outstanding()
	for i := range work {
		work[i].Stage, work[i].Overlay = s.stage.Name, s.Stages.Step.Overlay
	}
	return work
}

func (s searchStage) accept(work plan.Work, outcome activities.Outcome) error {
	switch {
	case !s.inProgress(): // A round that the search had dropped.
	case work.Purpose == plan.PurposeStartSearch:
		lists, err := outcome.Step.Lists.Unpack()
		if err != nil {
			return err
		}
		rules := s.Info.Search
		rules.UtilityFloor = outcome.Step.UtilityFloor
		s.Tree, s.Stages.Step = search.New(s.Info.SearchVersion, rules, s.Info.Seed, lists, work.Guard), &results.Step{Overlay: outcome.Step.Overlay}
		s.Restoring = s.Info.Resumed
	case work.Purpose == plan.PurposeEndSearch:
		s.Stages.Winner, s.Measured = work.Guard, append(s.Measured, work.ID)
		s.next()
	default:
		return treeSearch{s.supervisor}.accept(work, outcome)
	}
	return nil
}

func (s searchStage) reservedTrials(j *job) int {
	return max(s.Info.Estimate.HeldOut, treeSearch{s.supervisor}.reservedTrials(j))
}

// onBudgetSpent ends the cycles with the best guard so far.
func (s searchStage) onBudgetSpent(j *job) activities.Outcome {
	s.WindingDown = true
	return treeSearch{s.supervisor}.onBudgetSpent(j)
}

// step runs a job of the kind plan.Step. It needs only models, so the judge pool serves it.
func (s *supervisor) step(ctx workflow.Context, j *job) (_ activities.Outcome, err error) {
	in := activities.StepInput{Ref: s.refOf(j), Work: j.work}
	if j.work.Purpose == plan.PurposeEndSearch {
		in.Round, in.StopReason = s.Tree.Round(), s.Tree.StopReason()
		if in.Nodes, err = packed.Pack(s.Tree.Nodes()); err != nil {
			return activities.Outcome{}, err
		}
	}
	return s.runPaid(ctx, j, activities.PoolJudge, "Prepare "+j.work.ID, activity.Step, in)
}

func (s *supervisor) describeStage() string {
	if s.Stages.Index >= len(s.Info.Stages) {
		return ""
	}
	stage := s.Info.Stages[s.Stages.Index]
	if stage.Tries == 0 {
		return stage.Name
	}
	return fmt.Sprintf("%s, try %d of %d", stage.Name, s.Stages.Tries+1, stage.Tries)
}
