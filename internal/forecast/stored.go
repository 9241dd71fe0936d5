package forecast

import (
	"context"
	"errors"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/pastruns"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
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
	// ledgers holds what each job paid, for the runs whose jobs differ in their models.
	ledgers map[string]map[string]spend.Paid
	// rows holds the rows of those jobs by the keys of their verdicts.
	rows map[string]metrics.Row
	// trials holds the trials that have been looked up so far.
	trials map[lookUpID]storedTrial
}

// readStored also returns the plan as the run would continue it.
func readStored(ctx context.Context, archive results.Archive, id string, p plan.Plan) (*stored, plan.Plan, error) {
	var err error
	s := &stored{
		archive: archive, jobs: map[string]map[string]results.Job{}, ledgers: map[string]map[string]spend.Paid{},
		rows: map[string]metrics.Row{}, trials: map[lookUpID]storedTrial{},
	}
	if archive.Store == nil {
		p, err = pastruns.Continuing(ctx, nil, p, results.Run{})
		return s, p, err
	}
	s.runs, err = archive.Runs(ctx)
	if err != nil {
		return nil, p, err
	}
	var own results.Run
	i := slices.IndexFunc(s.runs, func(run results.Run) bool { return run.ID == id })
	if i >= 0 {
		own, s.same = s.runs[i], []string{id}
	}
	p, err = pastruns.Continuing(ctx, archive.Store, p, own)
	if err != nil {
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
			err = errors.Join(err, s.readJobs(ctx, run.ID))
			if run.IsGrid() || run.HasRaceModel() {
				err = errors.Join(err, s.readLedger(ctx, run.ID))
			}
		}
	}
	for _, run := range s.runsWith(p.Config, config.RoleMonitor) {
		err = errors.Join(err, s.readLedger(ctx, run.ID))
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

func (s *stored) readLedger(ctx context.Context, runID string) error {
	if s.ledgers[runID] != nil {
		return nil
	}
	ledger := spend.Ledger{}
	err := s.archive.ReadLedger(ctx, runID, ledger)
	s.ledgers[runID] = ledger.ByJob()
	if s.archive.CanOmit(err) {
		return nil
	}
	return err
}

// latest returns the latest runs that match and in which a role spent tokens.
func (s *stored) latest(role string, matches func(results.Run) bool) (runs []results.Run) {
	for _, run := range s.runs {
		// Some of a vetting's trials call no model, and would make the others look small.
		isTypical := run.PartOf == "" && run.Kind != results.KindVet
		if len(runs) < maxRunsRead && isTypical && run.Paid.Tokens.Of(role).Total() > 0 && matches(run) {
			runs = append(runs, run)
		}
	}
	return runs
}

// runsOn returns the latest runs that paid for trials of cfg's agent on its model.
func (s *stored) runsOn(cfg config.Config) []results.Run {
	return s.latest(config.RoleAgent, func(run results.Run) bool { return run.RanOn(cfg) })
}

// runsWith returns the latest runs that paid for the model that a role has in cfg.
func (s *stored) runsWith(cfg config.Config, role string) []results.Run {
	return s.latest(role, func(run results.Run) bool {
		return results.SameModel(run.Config, cfg, role) &&
			(role != config.RoleRefiner || run.Config.Refiner.Agent == cfg.Refiner.Agent)
	})
}

// settled returns a settled job of a run with the same inputs. Part names a search within
// that run, if the job is of one. An empty key matches any job with the id.
func (s *stored) settled(part, jobID, key string) (results.Job, bool) {
	for _, id := range s.same {
		if part != "" {
			id = results.PartID(id, part)
		}
		job := s.jobs[id][jobID]
		if job.Settled && (key == "" || job.Key == key) {
			return job, true
		}
	}
	return results.Job{}, false
}
