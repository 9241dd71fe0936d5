package forecast

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/run/results"
)

// storeReaders is how many trials are looked up at once.
const storeReaders = 32

// lookUpID names a trial with its verdict. Instances that differ only in how they are judged share a trial.
type lookUpID struct {
	trialID
	instanceHash string
}

// storedTrial says what need not be paid for again of a trial. It has a row if that has been read.
type storedTrial struct {
	recorded, judged bool
	row              metrics.Row
}

// lookUpTrials adds a job's trials to s.trials. It asks for them by key, so that its time
// follows the size of the run, and not that of the store.
func (s *stored) lookUpTrials(ctx context.Context, p plan.Plan, work plan.Work, trials []plan.Trial) error {
	if s.archive.Store == nil {
		return nil
	}
	id := func(t plan.Trial) lookUpID { return lookUpID{idOf(p, work, t), p.Instances[t.Instance].Hash} }
	unknown := slices.DeleteFunc(slices.Clone(trials), func(t plan.Trial) bool {
		_, known := s.trials[id(t)]
		return known
	})
	found := make([]storedTrial, len(unknown))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storeReaders)
	for i, t := range unknown {
		group.Go(func() (err error) {
			found[i], err = s.lookUpTrial(ctx, p, work, t)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, t := range unknown {
		s.trials[id(t)] = found[i]
	}
	return nil
}

// lookUpTrial finds the latest run of a trial.
func (s *stored) lookUpTrial(ctx context.Context, p plan.Plan, work plan.Work, t plan.Trial) (storedTrial, error) {
	latestVerdict := ""
	for ; ; t.Rerun++ {
		recordKey, verdictKey := p.Keys(work.Guard, work.Defense, t)
		recorded, err := s.archive.Store.Has(ctx, results.RecordKey(recordKey))
		if err != nil {
			return storedTrial{}, err
		}
		if !recorded {
			break
		}
		latestVerdict = verdictKey
	}
	row := s.rows[latestVerdict]
	// A trial that a fault spoiled will be run again.
	if latestVerdict == "" || row.SpoiledByFault() {
		return storedTrial{}, nil
	}
	judged, err := s.archive.Store.Has(ctx, results.VerdictKey(latestVerdict))
	return storedTrial{recorded: true, judged: judged, row: row}, err
}
