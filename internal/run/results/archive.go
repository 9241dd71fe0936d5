package results

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Archive reads and writes results. Package contents lists all that the store holds.
type Archive struct {
	Store store.Store
	// OnDamage, if set, is called, perhaps concurrently, for each damaged object that a reader skips.
	OnDamage func(error)
	// Observe, if set, corrects an unfinished run by what its workflow is doing now. A run
	// that is killed or terminated cannot store that it was.
	Observe func(context.Context, *Run)
}

// RecordKey is where the record of a trial is stored.
func RecordKey(trialKey string) string { return "records/" + trialKey }

// VerdictKey is where a verdict is stored.
func VerdictKey(verdictKey string) string { return "verdicts/" + verdictKey }

// DraftKey is where an incomplete verdict is stored after a judge gave no readable
// answer. Unlike a verdict, a draft does not prevent judging the trial again.
func DraftKey(verdictKey string) string { return "drafts/" + verdictKey }

// JobKey is where a job of a run is stored.
func JobKey(runID, jobID string) string { return jobsPrefix(runID) + jobID }

// GuardKey is where a guard is stored.
func GuardKey(hash string) string { return "guards/" + hash }

// NoteKey is where a run keeps the refiner's note on a guard.
func NoteKey(runID, guard string) string { return "notes/" + runID + "/" + guard }

// DurationsKey is where a run keeps the seconds that each instance's trial took.
func DurationsKey(runID string) string { return "durations/" + runID }

const runsPrefix = "runs/"

// RunKey is where a run's document is stored.
func RunKey(id string) string { return runsPrefix + id }

func jobsPrefix(id string) string { return "jobs/" + id + "/" }

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// CheckName refuses an id or name that could not name a folder and a store key.
func CheckName(what, name string) error {
	if validID.MatchString(name) {
		return nil
	}
	return fault.Inputf("%q cannot be the %s", name, what).
		WithFix("use up to 100 letters, digits, dots, hyphens and underscores, starting with a letter or digit")
}

// Run returns a run. For an unknown id the error wraps store.ErrNotFound.
func (a Archive) Run(ctx context.Context, id string) (Run, error) {
	if err := CheckName("id of a run", id); err != nil {
		return Run{}, err
	}
	run, err := store.GetJSON[Run](ctx, a.Store, RunKey(id))
	if errors.Is(err, store.ErrNotFound) {
		return Run{}, fault.Inputf("no search or evaluation %q: %w", id, store.ErrNotFound).
			WithFix("see `guardsmith list`, with the --workspace or --store that the run used")
	}
	if err != nil {
		return Run{}, err
	}
	if err := store.CheckFormat("run "+id, run.Format, Format); err != nil {
		return run, err
	}
	if err := run.CheckNames(); err != nil {
		return Run{}, notOurs(RunKey(id), err)
	}
	return run, nil
}

// RunIDs returns the id of every run.
func (a Archive) RunIDs(ctx context.Context) ([]string, error) {
	ids, err := a.Store.List(ctx, runsPrefix)
	for i, key := range ids {
		ids[i] = path.Base(key)
	}
	return ids, err
}

// Runs returns every run that can be read, the latest to change first.
func (a Archive) Runs(ctx context.Context) ([]Run, error) {
	ids, err := a.RunIDs(ctx)
	if err != nil {
		return nil, err
	}
	runs := make([]Run, 0, len(ids))
	for _, id := range ids {
		run, err := a.Run(ctx, id)
		if err == nil {
			runs = append(runs, run)
		} else if !a.CanOmit(err) {
			return nil, err
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return b.Updated.Compare(a.Updated) })
	return runs, nil
}

// SaveRun replaces a run's document.
func (a Archive) SaveRun(ctx context.Context, run Run) error {
	run.Format = Format
	return store.PutJSON(ctx, a.Store, RunKey(run.ID), run)
}

// MarkTerminated records that a run's workflow was terminated, which the workflow itself cannot do.
func (a Archive) MarkTerminated(ctx context.Context, id string) error {
	run, err := a.Run(ctx, id)
	if err != nil || run.Phase == PhaseDone || run.Phase == PhaseTerminated {
		return err
	}
	run.Phase, run.Waits = PhaseTerminated, nil
	return a.SaveRun(ctx, run)
}

// Job returns one job of a run, or store.ErrNotFound.
func (a Archive) Job(ctx context.Context, runID, jobID string) (Job, error) {
	job, err := store.GetJSON[Job](ctx, a.Store, JobKey(runID, jobID))
	if err != nil {
		return Job{}, err
	}
	return job, store.CheckFormat("job "+jobID, job.Format, Format)
}

// Jobs returns every stored job of a run, ordered by id.
func (a Archive) Jobs(ctx context.Context, runID string) ([]Job, error) {
	keys, err := a.Store.List(ctx, jobsPrefix(runID))
	if err != nil {
		return nil, err
	}
	slices.Sort(keys)
	jobs := make([]Job, len(keys))
	for i, key := range keys {
		jobs[i], err = a.Job(ctx, runID, path.Base(key))
		if err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

// Rows returns the rows of some of a run's jobs, in the order given.
func (a Archive) Rows(ctx context.Context, runID string, jobIDs []string) ([]metrics.Row, error) {
	var rows []metrics.Row
	for _, id := range jobIDs {
		job, err := a.Job(ctx, runID, id)
		if err != nil {
			return nil, Required(err)
		}
		rows = append(rows, job.Rows...)
	}
	return rows, nil
}

// SaveDurations keeps how long each instance took in a run's first evaluation.
func (a Archive) SaveDurations(ctx context.Context, runID string, rows []metrics.Row) error {
	seconds := map[string]float64{}
	for _, row := range rows {
		seconds[row.Instance] = max(seconds[row.Instance], row.Seconds)
	}
	_, _, err := store.CreateJSON(ctx, a.Store, DurationsKey(runID), seconds)
	return err
}

// SaveJob replaces a job's document, and keeps each variant's note by its guard.
func (a Archive) SaveJob(ctx context.Context, runID string, job Job) error {
	for _, variant := range job.Variants {
		if _, _, err := store.CreateJSON(ctx, a.Store, NoteKey(runID, variant.Guard), variant.Note); err != nil {
			return err
		}
	}
	job.Format = Format
	return store.PutJSON(ctx, a.Store, JobKey(runID, job.ID), job)
}

// Note returns the refiner's note on a guard. The seed has none: store.ErrNotFound.
func (a Archive) Note(ctx context.Context, runID, guard string) (record.Note, error) {
	return store.GetJSON[record.Note](ctx, a.Store, NoteKey(runID, guard))
}

// Guard returns the guard with the given hash, verified against it.
func (a Archive) Guard(ctx context.Context, hash string) (skills.Bundle, error) {
	guard, err := store.GetJSON[skills.Bundle](ctx, a.Store, GuardKey(hash))
	if err != nil {
		return skills.Bundle{}, Required(err)
	}
	if guard.Hash() != hash {
		return skills.Bundle{}, store.Damaged(GuardKey(hash), "it does not match its hash")
	}
	if !filepath.IsLocal("./" + guard.Name) {
		return skills.Bundle{}, notOurs(GuardKey(hash), errors.New("its name leads out of its folder"))
	}
	return guard, nil
}

// SaveGuard stores a guard and returns its hash. It replaces a damaged copy.
func (a Archive) SaveGuard(ctx context.Context, guard skills.Bundle) (string, error) {
	hash := guard.Hash()
	stored, _, err := store.CreateJSON(ctx, a.Store, GuardKey(hash), guard)
	if errors.Is(err, store.ErrDamaged) || err == nil && stored.Hash() != hash {
		err = store.PutJSON(ctx, a.Store, GuardKey(hash), guard)
	}
	return hash, err
}

// Record returns the record that a row's Record names, or store.ErrNotFound.
func (a Archive) Record(ctx context.Context, trialKey string) (record.Record, error) {
	return store.GetJSON[record.Record](ctx, a.Store, RecordKey(trialKey))
}

// RecordWithGuard returns a record as a judge needs it, with the guard that it ran under.
func (a Archive) RecordWithGuard(ctx context.Context, trialKey, guardHash string) (record.Record, error) {
	rec, err := a.Record(ctx, trialKey)
	if err != nil || rec.GuardName == "" {
		return rec, err
	}
	guard, err := a.Guard(ctx, guardHash)
	rec.Guard = &guard
	return rec, err
}

// Verdict returns the verdict that a row's Verdict names, else its draft, else
// store.ErrNotFound.
func (a Archive) Verdict(ctx context.Context, verdictKey string) (record.Verdict, error) {
	verdict, err := store.GetJSON[record.Verdict](ctx, a.Store, VerdictKey(verdictKey))
	if errors.Is(err, store.ErrNotFound) {
		verdict, err = store.GetJSON[record.Verdict](ctx, a.Store, DraftKey(verdictKey))
	}
	if err != nil {
		return record.Verdict{}, err
	}
	return verdict, store.CheckFormat("verdict "+verdictKey, verdict.Format, Format)
}
