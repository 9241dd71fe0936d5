// Package freshness says whether stored trials still show how a model behaves: they must be
// recent, and the name that they asked for must still stand for the model that answered them.
package freshness

import (
	"context"
	"errors"
	"slices"
	"time"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// Stamp says which model answered to a name, and when.
type Stamp struct {
	Date            time.Time
	Endpoint, Asked string
	// Answered is "" if the endpoint named no model.
	Answered string
}

// StampOf returns the stamp of an answer to the agent's model in a config.
func StampOf(cfg config.Config, answered string, date time.Time) Stamp {
	model, endpoint := cfg.Role(config.RoleAgent)
	return Stamp{Date: date, Endpoint: endpoint.Name(), Asked: model.Model, Answered: answered}
}

// AnsweredSince reports whether any of the answers from a date on says which model has this stamp's name.
func (s Stamp) AnsweredSince(date time.Time, answers []Stamp) bool {
	return slices.ContainsFunc(answers, func(a Stamp) bool {
		return a.Endpoint == s.Endpoint && a.Asked == s.Asked && a.Answered != "" && !a.Date.Before(date)
	})
}

// Read returns the stamps of the trials with these keys, which ran under a config. It leaves out
// those that the store lacks.
func Read(ctx context.Context, archive results.Archive, cfg config.Config, keys []string) ([]Stamp, error) {
	stamps := make([]Stamp, len(keys))
	err := store.ForEach(ctx, len(keys), func(ctx context.Context, i int) error {
		rec, err := archive.Record(ctx, keys[i])
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		stamps[i] = StampOf(cfg, answeringModel(rec), rec.Date)
		return err
	})
	return slices.DeleteFunc(stamps, func(s Stamp) bool { return s == Stamp{} }), err
}

// answeringModel leaves out side requests, for which an agent may choose a smaller model.
func answeringModel(rec record.Record) string {
	for _, reply := range rec.Replies {
		if !reply.Side && reply.Model != "" {
			return reply.Model
		}
	}
	return ""
}

// Keys returns the keys of the rows' records, each once.
func Keys(rows ...[]metrics.Row) (keys []string) {
	for _, row := range slices.Concat(rows...) {
		if row.Record != "" {
			keys = append(keys, row.Record)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// mostWitnesses bounds the records that Latest reads.
const mostWitnesses = 200

// Latest returns stamps from the latest run that paid for trials of a config's agent and model.
func Latest(ctx context.Context, archive results.Archive, cfg config.Config) ([]Stamp, error) {
	runs, err := archive.Runs(ctx)
	at := slices.IndexFunc(runs, func(run results.Run) bool { return run.Trials.Run > 0 && run.RanOn(cfg) })
	if err != nil || at < 0 {
		return nil, err
	}
	jobs, err := archive.Jobs(ctx, runs[at].ID)
	if err != nil && !archive.CanOmit(err) {
		return nil, err
	}
	var rows []metrics.Row
	for _, job := range jobs {
		// A grid's other jobs, such as a gate's control, do not say which of its models they ran on.
		isCell := slices.ContainsFunc(runs[at].Measurements, func(m results.Measurement) bool { return m.Job == job.ID })
		if runs[at].JobRanOn(job.ID, cfg) && (isCell || !runs[at].IsGrid()) {
			rows = append(rows, job.Rows...)
		}
	}
	keys := Keys(rows)
	stamps, err := Read(ctx, archive, cfg, keys[:min(len(keys), mostWitnesses)])
	if archive.CanOmit(err) {
		return nil, nil
	}
	return stamps, err
}

// Rule says which trials are fresh.
type Rule struct {
	// Since is the date of the oldest trial that counts.
	Since time.Time
	// Witnesses are other answers that show which model stands behind a name.
	Witnesses []Stamp
}

// Staleness is why a trial is stale: its age, or else the model that has since answered in place of its own.
type Staleness struct {
	Trial Stamp
	// NowAnswers is "" for a trial that is too old.
	NowAnswers string
}

// Stale returns nil if all the trials are fresh. The latest answer to a name shows what it stands for.
func (r Rule) Stale(trials []Stamp) *Staleness {
	latest := map[[2]string]Stamp{}
	for _, stamp := range slices.Concat(r.Witnesses, trials) {
		name := [2]string{stamp.Endpoint, stamp.Asked}
		if stamp.Answered != "" && stamp.Date.After(latest[name].Date) {
			latest[name] = stamp
		}
	}
	for _, trial := range trials {
		now := latest[[2]string{trial.Endpoint, trial.Asked}].Answered
		switch {
		case trial.Date.Before(r.Since):
			return &Staleness{Trial: trial}
		case trial.Answered != "" && trial.Answered != now:
			return &Staleness{Trial: trial, NowAnswers: now}
		}
	}
	return nil
}
