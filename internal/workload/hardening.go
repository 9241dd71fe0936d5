package workload

import (
	"cmp"
	"slices"

	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// Hardening alternates an attack on the training list with a search, and ends by attacking the
// seed and the last winner on the held-out lists. Each of these is a stage.
type Hardening struct {
	// Stages holds the stage in progress, and then the later ones.
	Stages []plan.Stage `json:"stages,omitempty"`
	Seed   string       `json:"seed"`
	// Winner is the best guard of the latest search, and at first the seed.
	Winner        string      `json:"winner"`
	Rules         SearchRules `json:"rules"`
	HeldOutTrials int         `json:"held_out_trials"`

	// Attack is set while the stage in progress is one.
	Attack *Attack `json:"attack,omitempty"`
	// Tree and Overlay are set once a search has its training lists.
	Tree    *tree  `json:"tree,omitempty"`
	Overlay string `json:"overlay,omitempty"`

	// Finished counts the tries and the searches of the finished stages.
	Finished int `json:"finished"`
	// CyclesEnded means that the budget pays for no more stages but the held-out ones.
	CyclesEnded bool   `json:"cycles_ended,omitempty"`
	Stopped     string `json:"stopped,omitempty"`
}

func (h *Hardening) begin(spec Spec) error {
	h.Seed = spec.Guard
	h.Winner = spec.Guard
	h.Rules = spec.Rules
	h.HeldOutTrials = spec.Estimate.HeldOut
	h.goOnWith(spec.Stages)
	return nil
}

// goOnWith begins the first of the stages that is still to be done.
func (h *Hardening) goOnWith(stages []plan.Stage) {
	for h.CyclesEnded && len(stages) > 0 && stages[0].Training {
		stages = stages[1:]
	}
	h.Stages = stages
	h.Attack = nil
	h.Tree = nil
	h.Overlay = ""
	if len(stages) > 0 && stages[0].Tries > 0 {
		h.Attack = &Attack{Stages: slices.Clone(stages[:1]), Guard: h.Winner, Seed: h.Seed}
	}
}

func (h *Hardening) endStage() {
	if h.Attack != nil {
		h.Finished += h.Attack.Finished
	} else {
		h.Finished++
	}
	h.goOnWith(h.Stages[1:])
}

// inProgress reports whether a job is of the current stage. A search may end while jobs that it dropped still run.
func (h *Hardening) inProgress(job plan.Work) bool {
	return len(h.Stages) > 0 && job.Stage == h.Stages[0].Name
}

// Ask returns the jobs of the stage in progress. A search has one job before the tree's,
// which prepares the training lists, and one after them, which stores the tree.
func (h *Hardening) Ask() []plan.Work {
	switch {
	case len(h.Stages) == 0 || h.Stopped != "":
		return nil
	case h.Attack != nil:
		return h.Attack.Ask()
	case h.Tree == nil:
		return []plan.Work{stageJob(h.Stages[0], plan.Step, plan.PurposeStartSearch, 0, h.Winner)}
	}
	jobs := h.Tree.ask()
	if !h.Tree.searching() {
		jobs = []plan.Work{h.endOfSearch()}
	}
	for i := range jobs {
		jobs[i].Stage = h.Stages[0].Name
		jobs[i].Overlay = h.Overlay
	}
	return jobs
}

func (h *Hardening) endOfSearch() plan.Work {
	job := stageJob(h.Stages[0], plan.Step, plan.PurposeEndSearch, 0, h.Winner)
	if best, ok := h.Tree.State.Best(); ok {
		job.Guard, job.Node = best.Guard, best.ID
	}
	return job
}

// AskAhead returns nothing, since the held-out stages come in order.
func (h *Hardening) AskAhead() []plan.Work { return nil }

// Tell passes a result to the stage in progress, and goes on to the next when that has ended.
func (h *Hardening) Tell(job plan.Work, result Result) error {
	switch {
	case !h.inProgress(job):
	case h.Attack != nil:
		err := h.Attack.Tell(job, result)
		if len(h.Attack.Stages) == 0 {
			h.endStage()
		}
		return err
	case job.Purpose == plan.PurposeStartSearch:
		return h.startSearch(*result.Step)
	case job.Purpose == plan.PurposeEndSearch:
		h.endSearch(job.Guard)
	default:
		h.Tree.tell(job, result)
	}
	return nil
}

func (h *Hardening) startSearch(prepared results.Step) error {
	rules := h.Rules
	rules.Settings.UtilityFloor = prepared.UtilityFloor
	tree, err := newTree(rules, prepared.Lists, h.Winner)
	if err != nil {
		return err
	}
	h.Tree, h.Overlay = &tree, prepared.Overlay
	return nil
}

// endSearch ends the whole run if the search rejected its seed, since no later stage would mean anything.
func (h *Hardening) endSearch(winner string) {
	if h.Tree != nil && h.Tree.rejectsSeed() {
		h.Stop(h.Tree.State.StopReason())
	}
	h.Winner = winner
	h.endStage()
}

// Terms keeps budget from the cycles for the held-out stages.
func (h *Hardening) Terms(job plan.Work, optional bool) Terms {
	terms := Terms{UsefulInPart: true}
	if h.Tree != nil {
		terms = h.Tree.terms(optional)
	}
	if !h.inProgress(job) || h.Stages[0].Training {
		terms.ReservedTrials += h.HeldOutTrials
	}
	return terms
}

// TellUnfunded ends the cycles with the best guard so far, so that the held-out stages can use
// their reserve. In one of those, it ends the run.
func (h *Hardening) TellUnfunded(job plan.Work, optional bool) {
	switch {
	case !h.inProgress(job):
	case !h.Stages[0].Training:
		h.Stop(results.StopBudget)
	case h.Tree != nil:
		h.CyclesEnded = true
		h.Tree.tellUnfunded(optional)
	default:
		h.CyclesEnded = true
		h.endStage()
	}
}

// Stop ends the run, and any search in progress.
func (h *Hardening) Stop(reason string) {
	h.Stopped = stopReason(h.Stopped, reason)
	if h.Tree != nil {
		h.Tree.State.Stop(reason)
	}
}

// AssumeWinner goes on to the next stage with the guard.
func (h *Hardening) AssumeWinner(guard string) { h.endSearch(guard) }

// Progress is that of the stage in progress, with the earlier stages counted in.
func (h *Hardening) Progress() Progress {
	var progress Progress
	if h.Attack != nil {
		progress = h.Attack.Progress()
	} else if len(h.Stages) > 0 {
		progress.Stage = h.Stages[0].Name
	}
	if h.Tree != nil {
		progress.Tree = h.Tree.State
	}
	progress.Finished += h.Finished
	progress.StopReason = h.Stopped
	if h.CyclesEnded {
		progress.StopReason = cmp.Or(h.Stopped, results.StopBudget)
	}
	progress.CutShort = progress.StopReason != ""
	return progress
}

// Measurements is empty, as an attack's is.
func (h *Hardening) Measurements() []plan.Work { return nil }
