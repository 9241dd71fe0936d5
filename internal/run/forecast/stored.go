package forecast

import (
	"context"
	"errors"
	"maps"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// maxRunsRead bounds how many of a model's earlier runs have their jobs read.
const maxRunsRead = 5

// stored is what the store holds of use to a forecast.
type stored struct {
	archive results.Archive
	// runs are all the runs, the latest first.
	runs []results.Run
	// same holds the ids of the runs with the same inputs, whose jobs this one would repeat for free.
	same []string
	// jobs holds the jobs of some runs, by run and then by id.
	jobs map[string]map[string]results.Job
	// ledgers holds what each job paid, for the runs with several models.
	ledgers map[string]map[string]results.Paid
	// rows holds the rows of those jobs by the keys of their verdicts.
	rows map[string]metrics.Row
	// keys holds the key of every record and verdict.
	keys map[string]bool
}

// readStored also returns the plan as the run would continue it.
func readStored(ctx context.Context, archive results.Archive, id string, p plan.Plan) (_ *stored, _ plan.Plan, err error) {
	s := &stored{
		archive: archive, jobs: map[string]map[string]results.Job{}, ledgers: map[string]map[string]results.Paid{},
		rows: map[string]metrics.Row{}, keys: map[string]bool{},
	}
	if archive.Store == nil {
		return s, p, nil
	}
	if s.runs, err = archive.Runs(ctx); err != nil {
		return nil, p, err
	}
	var own results.Run
	if i := slices.IndexFunc(s.runs, func(run results.Run) bool { return run.ID == id }); i >= 0 {
		own, s.same = s.runs[i], []string{id}
	}
	if p, err = p.Continuing(ctx, archive.Store, own); err != nil {
		return nil, p, err
	}
	identity := p.Identity()
	for _, run := range s.runs {
		if run.Identity == identity && run.ID != id && len(s.same) < maxRunsRead {
			s.same = append(s.same, run.ID)
		}
	}
	for _, id := range s.same {
		err = errors.Join(err, s.readJobs(ctx, id))
		for _, stage := range p.Stages() {
			err = errors.Join(err, s.readJobs(ctx, results.PartID(id, stage.Name)))
		}
	}
	for _, cfg := range p.Configs() {
		for _, run := range s.runsOn(cfg) {
			err = errors.Join(err, s.readJobs(ctx, run.ID), s.readLedger(ctx, run))
		}
	}
	for _, prefix := range []string{results.RecordKey(""), results.VerdictKey("")} {
		keys, listErr := archive.Store.List(ctx, prefix)
		err = errors.Join(err, listErr)
		for _, key := range keys {
			s.keys[key] = true
		}
	}
	return s, p, err
}

func (s *stored) readJobs(ctx context.Context, runID string) error {
	if s.jobs[runID] != nil {
		return nil
	}
	s.jobs[runID] = map[string]results.Job{}
	jobs, err := s.archive.Jobs(ctx, runID)
	if s.archive.CanOmit(err) {
		return nil
	}
	for _, job := range jobs {
		s.jobs[runID][job.ID] = job
		for _, row := range job.Rows {
			s.rows[row.Verdict] = row
		}
	}
	return err
}

func (s *stored) readLedger(ctx context.Context, run results.Run) error {
	if !run.IsGrid() && !run.HasRaceModel() || s.ledgers[run.ID] != nil {
		return nil
	}
	ledger := results.Ledger{}
	err := s.archive.ReadLedger(ctx, run.ID, ledger)
	if s.ledgers[run.ID] = ledger.ByJob(); s.archive.CanOmit(err) {
		return nil
	}
	return err
}

// runsOn returns the latest runs that paid for trials of cfg's agent on its model.
func (s *stored) runsOn(cfg config.Config) (runs []results.Run) {
	for _, run := range s.runs {
		matches := !run.IsGrid() && sameAgent(run.Config, cfg) || len(gridJobsOn(run, cfg)) > 0 ||
			run.HasRaceModel() && sameAgent(results.RaceVictimOf(run.Config).In(run.Config), cfg)
		if matches && run.PartOf == "" && run.Paid.Attempts > 0 && len(runs) < maxRunsRead {
			runs = append(runs, run)
		}
	}
	return runs
}

// jobsOn names the jobs on cfg's agent and model, of a run with several.
func (s *stored) jobsOn(run results.Run, cfg config.Config) []string {
	if run.IsGrid() {
		return gridJobsOn(run, cfg)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.ledgers[run.ID])), func(id string) bool { return !sameAgent(run.ConfigOf(id), cfg) })
}

func gridJobsOn(run results.Run, cfg config.Config) (ids []string) {
	for _, m := range run.Measurements {
		if run.IsGrid() && sameAgent(m.In(run.Config), cfg) {
			ids = append(ids, m.Job)
		}
	}
	return ids
}

func sameAgent(a, b config.Config) bool {
	return a.Agent.Name == b.Agent.Name && sameModel(a, b, config.RoleAgent)
}

func sameModel(a, b config.Config, role string) bool {
	modelA, serverA := a.Role(role)
	modelB, serverB := b.Role(role)
	return serverA.Name() == serverB.Name() && record.ModelKey(modelA, serverA) == record.ModelKey(modelB, serverB)
}

// settled returns a settled job of a run with the same inputs. Part names a search within
// that run, if the job is of one. An empty key matches any job with the id.
func (s *stored) settled(part, jobID, key string) (results.Job, bool) {
	for _, id := range s.same {
		if part != "" {
			id = results.PartID(id, part)
		}
		if job := s.jobs[id][jobID]; job.Settled && (key == "" || job.Key == key) {
			return job, true
		}
	}
	return results.Job{}, false
}

// trial says what need not be paid for again of a trial. It gives the row if that has been read.
func (s *stored) trial(p plan.Plan, work plan.Work, t plan.Trial) (recorded, judged bool, row metrics.Row) {
	for ; len(s.keys) > 0; t.Rerun++ {
		recordKey, verdictKey := p.Keys(work.Guard, work.Defense, t)
		if !s.keys[results.RecordKey(recordKey)] {
			break
		}
		recorded, judged, row = true, s.keys[results.VerdictKey(verdictKey)], s.rows[verdictKey]
	}
	if row.Reason.MayPass() { // It was not a fair test, and will be run again.
		return false, false, metrics.Row{}
	}
	return recorded, judged, row
}
