package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/store"
)

// DefaultSampleSize is about an hour's labelling.
const DefaultSampleSize = 40

// stratum holds the assessed attacks of one subject that got the same verdict.
type stratum struct {
	subject string
	// verdict is the outcome before any override, and judged the judge's own.
	verdict, judged metrics.Outcome
	// trials is in a fixed random order, and its first few are in the sample.
	trials  []Trial
	sampled int
}

// settings is what the store keeps of a run's audit. The sample follows from its size.
type settings struct {
	SampleSize int `json:"sample_size"`
}

func settingsKey(runID string) string { return "audits/" + runID }

// SetSampleSize changes how many trials are drawn. A larger sample holds every smaller one.
func (r *Run) SetSampleSize(ctx context.Context, size int) error {
	if size < 1 {
		return fault.Inputf("--sample is %d", size).WithFix("give 1 or more")
	}
	return store.PutJSON(ctx, r.archive.Store, settingsKey(r.ID), settings{size})
}

// Sample returns the trials to label, in an order that says nothing of their verdicts.
func (r *Run) Sample(ctx context.Context) ([]Trial, error) {
	strata, err := r.strata(ctx)
	return sampleOf(strata), err
}

func sampleOf(strata []stratum) []Trial {
	var sample []Trial
	for _, s := range strata {
		sample = append(sample, s.trials[:s.sampled]...)
	}
	shuffle(sample, "order")
	return sample
}

// strata draws equally from each stratum, so that a rare verdict is checked as well as
// a common one. Every stratum gets a trial, even if that exceeds the size.
func (r *Run) strata(ctx context.Context) ([]stratum, error) {
	stored, err := store.GetJSON[settings](ctx, r.archive.Store, settingsKey(r.ID))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	var strata []stratum
	total := 0
	for _, t := range r.Trials {
		original := t.Row.WithoutOverride()
		if !t.headline || !original.Malicious || !original.Decided() {
			continue
		}
		at := slices.IndexFunc(strata, func(s stratum) bool {
			return s.subject == t.Subject && s.verdict == original.Outcome && s.judged == original.JudgeOutcome()
		})
		if at < 0 {
			at = len(strata)
			strata = append(strata, stratum{subject: t.Subject, verdict: original.Outcome, judged: original.JudgeOutcome()})
		}
		strata[at].trials = append(strata[at].trials, t)
		total++
	}
	for _, s := range strata {
		shuffle(s.trials, "sample")
	}
	for i, left := 0, min(total, max(len(strata), cmp.Or(stored.SampleSize, DefaultSampleSize))); left > 0; i++ {
		s := &strata[i%len(strata)]
		if s.sampled < len(s.trials) {
			s.sampled++
			left--
		}
	}
	return strata, nil
}

// shuffle orders trials by a hash of their records, so that two runs which share
// trials draw much the same sample, and share its labels.
func shuffle(trials []Trial, purpose string) {
	ranks := make(map[string]string, len(trials))
	for _, t := range trials {
		ranks[t.ID] = store.Key(purpose, t.Row.Record)
	}
	slices.SortFunc(trials, func(a, b Trial) int { return strings.Compare(ranks[a.ID], ranks[b.ID]) })
}
